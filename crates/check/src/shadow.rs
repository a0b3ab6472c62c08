//! Shadow memory, which holds what is known of each word. It has small pages that are made when they are first touched.

use ventus_exec::{LOCAL_WINDOW, Lanes, MAX_LANES};

use crate::history::Marks;

const PAGE_BYTES: u32 = 1024;
pub const LINE_BYTES: u32 = 128;
const ALL_BYTES: u8 = 0xf;

#[derive(Clone, Copy, Default)]
struct Cell {
    marks: Marks,
    /// The low four bits say which bytes are undefined. If the word is accessed in parts, the other bits hold the
    /// position of its marks in `Shadow::parts`, counted from 1.
    state: u32,
}

/// A cache line, which is also a word for each lane of a warp.
struct Line {
    /// While only whole warps have used the line, with each lane on its own word, lane 0's cell stands for all the
    /// cells.
    first: Cell,
    cells: Option<Box<[Cell; MAX_LANES]>>,
    /// The index of the latest group to write to the line, plus 1. It is 0 if none has.
    writer: u32,
}

type Page = [Line; (PAGE_BYTES / LINE_BYTES) as usize];

pub struct Shadow {
    base: u32,
    /// For each page of addresses, its position in `pages`, from 1.
    table: Vec<u32>,
    /// The pages, each with its index in `table`.
    pages: Vec<(usize, Box<Page>)>,
    parts: Vec<[Marks; 4]>,
    untouched: Cell,
}

impl Cell {
    #[cold]
    fn for_each_lane(self) -> Box<[Self; MAX_LANES]> {
        Box::new(std::array::from_fn(|lane| Self { marks: self.marks.of_lane(lane as u32), ..self }))
    }
}

/// The bytes of a word that an access covers.
#[inline(always)]
pub fn bytes_of(address: u32, size: u32) -> u8 {
    (((1 << size) - 1) << (address % 4)) as u8 & ALL_BYTES
}

impl Shadow {
    pub fn for_global() -> Self {
        Self::new(0, 1 << 32, 0)
    }

    pub fn for_local() -> Self {
        Self::new(LOCAL_WINDOW.start, LOCAL_WINDOW.len() as u64, ALL_BYTES)
    }

    /// The table is zeros, which cost the host nothing until they are written.
    fn new(base: u32, size: u64, undefined: u8) -> Self {
        let (table, untouched) =
            (vec![0; (size / u64::from(PAGE_BYTES)) as usize], Cell { state: undefined.into(), ..Cell::default() });
        Self { base, table, pages: Vec::new(), parts: Vec::new(), untouched }
    }

    /// Forgets everything, and then marks each of `contents` as defined from its address on.
    pub fn restart(&mut self, contents: &[(u32, Vec<u8>)]) {
        for (entry, _) in self.pages.drain(..) {
            self.table[entry] = 0;
        }
        self.parts.clear();
        for (base, bytes) in contents {
            for address in (*base..LOCAL_WINDOW.end).take(bytes.len()) {
                self.set_undefined(address, bytes_of(address, 1), 0);
            }
        }
    }

    #[inline(always)]
    fn line(&mut self, address: u32) -> &mut Line {
        let entry = ((address - self.base) / PAGE_BYTES) as usize;
        if self.table[entry] == 0 {
            self.add_page(entry);
        }
        &mut self.pages[self.table[entry] as usize - 1].1[(address % PAGE_BYTES / LINE_BYTES) as usize]
    }

    #[cold]
    fn add_page(&mut self, entry: usize) {
        let untouched = |_| Line { first: self.untouched, cells: None, writer: 0 };
        self.pages.push((entry, Box::new(std::array::from_fn(untouched))));
        self.table[entry] = self.pages.len() as u32;
    }

    #[inline(always)]
    fn cell(&mut self, address: u32) -> &mut Cell {
        let Line { first, cells, .. } = self.line(address);
        &mut cells.get_or_insert_with(|| first.for_each_lane())[(address % LINE_BYTES / 4) as usize]
    }

    /// Handles a whole warp's access to a whole line, while one cell stands for that line. `group` is given if the
    /// line's writer is to be recorded. `act` updates the marks, and returns whether there is nothing to report. If the
    /// lanes must be taken one by one, this changes nothing and returns false.
    #[inline(always)]
    pub fn visit_line(
        &mut self,
        address: u32,
        stores: bool,
        group: Option<u32>,
        act: impl FnOnce(&mut Marks) -> bool,
    ) -> bool {
        let line = self.line(address);
        let (mut marks, writer) = (line.first.marks, group.map_or(line.writer, |group| group + 1));
        let is_plain = line.cells.is_none() && (stores || line.first.state == 0) && [0, writer].contains(&line.writer);
        if !is_plain || !act(&mut marks) {
            return false;
        }
        (line.first, line.writer) = (Cell { marks, state: 0 }, writer);
        true
    }

    pub fn undefined(&mut self, address: u32) -> u8 {
        self.cell(address).state as u8 & ALL_BYTES
    }

    /// Sets which of the `written` bytes of a word are undefined.
    #[inline(always)]
    pub fn set_undefined(&mut self, address: u32, written: u8, undefined: u8) {
        let cell = self.cell(address);
        cell.state = cell.state & !u32::from(written) | u32::from(written & undefined);
    }

    /// Visits the marks of the word, or of each of these bytes. Returns which bytes of the word are undefined.
    #[inline(always)]
    pub fn visit(&mut self, address: u32, bytes: u8, mut visit: impl FnMut(&mut Marks)) -> u8 {
        let next = self.parts.len() as u32 + 1;
        let cell = self.cell(address);
        let Cell { state, .. } = *cell;
        if state >> 4 == 0 && bytes == ALL_BYTES {
            visit(&mut cell.marks);
            return state as u8;
        }
        if state >> 4 == 0 {
            cell.state |= next << 4;
            let whole = cell.marks;
            self.parts.push([whole; 4]);
        }
        let parts = &mut self.parts[if state >> 4 == 0 { next } else { state >> 4 } as usize - 1];
        for (byte, marks) in parts.iter_mut().enumerate() {
            if bytes >> byte & 1 == 1 {
                visit(marks);
            }
        }
        state as u8 & ALL_BYTES
    }

    /// Notes a group's write to a cache line. Returns whether another group wrote to it last.
    #[inline(always)]
    pub fn shares_line(&mut self, address: u32, group: u32) -> bool {
        let previous = std::mem::replace(&mut self.line(address).writer, group + 1);
        previous != 0 && previous != group + 1
    }
}

/// The words of global memory that several groups have read and none has written, so that a further load need not be
/// recorded. Most loads are of such inputs, and a single bit for each word keeps them within the host's caches.
pub struct ReadShared(Box<[u32; 1 << 25]>);

impl ReadShared {
    pub fn new() -> Self {
        Self(vec![0; 1 << 25].try_into().expect("it has that length"))
    }

    /// Clears every bit. A bit can be set only where `global` has a page.
    pub fn forget(&mut self, global: &Shadow) {
        for &(entry, _) in &global.pages {
            for line in (0..PAGE_BYTES).step_by(LINE_BYTES as usize) {
                self.set_line(entry as u32 * PAGE_BYTES + line, false);
            }
        }
    }

    /// Returns the lanes whose addresses are read-shared.
    #[inline(always)]
    pub fn among(&self, addresses: &Lanes) -> u32 {
        let bit = |address: u32| self.0[address as usize / 128] >> (address / 4 % 32) & 1;
        let first = addresses[0];
        if addresses.has_stride(0) {
            bit(first).wrapping_neg()
        } else if addresses.has_stride(4) {
            let [low, high] = [first, first.wrapping_add(128)].map(|at| u64::from(self.0[at as usize / 128]));
            ((high << 32 | low) >> (first / 4 % 32)) as u32
        } else {
            addresses.iter().rfold(0, |lanes, &address| lanes << 1 | bit(address))
        }
    }

    pub fn set_line(&mut self, address: u32, is_read_shared: bool) {
        let (bits, wanted) = (&mut self.0[address as usize / 128], u32::from(is_read_shared).wrapping_neg());
        // A write, even of the same bits, would cost the host a page.
        if *bits != wanted {
            *bits = wanted;
        }
    }

    #[inline(always)]
    pub fn set(&mut self, address: u32, is_read_shared: bool) {
        let (bits, bit) = (&mut self.0[address as usize / 128], 1 << (address / 4 % 32));
        if (*bits & bit != 0) != is_read_shared {
            *bits ^= bit;
        }
    }
}
