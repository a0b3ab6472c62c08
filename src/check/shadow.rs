//! What is known of each word of memory. It is kept by small pages, made when they are first touched.

use super::history::Marks;
use crate::exec::{LOCAL_WINDOW, Lanes};

const PAGE_BYTES: u32 = 1024;
const LINE_BYTES: u32 = 128;
const ALL_BYTES: u8 = 0xf;

#[derive(Clone, Copy, Default)]
struct Cell {
    marks: Marks,
    /// The low four bits are the undefined bytes. The rest numbers, from 1, the marks of a word that is used in parts.
    state: u32,
}

struct Page {
    cells: [Cell; PAGE_BYTES as usize / 4],
    /// For each cache line, the latest group to write to it, from 1.
    writers: [u32; (PAGE_BYTES / LINE_BYTES) as usize],
}

pub struct Shadow {
    base: u32,
    /// For each page of addresses, its position in `pages`, from 1.
    table: Vec<u32>,
    /// Each with its place in the table.
    pages: Vec<(usize, Box<Page>)>,
    parts: Vec<[Marks; 4]>,
    untouched: Cell,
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

    /// Forgets all. `contents` are defined, each from its address.
    pub fn restart(&mut self, contents: &[(u32, Vec<u8>)]) {
        self.pages.drain(..).for_each(|(entry, _)| self.table[entry] = 0);
        self.parts.clear();
        for (base, bytes) in contents {
            (*base..LOCAL_WINDOW.end)
                .take(bytes.len())
                .for_each(|address| self.set_undefined(address, bytes_of(address, 1), 0));
        }
    }

    #[inline(always)]
    fn page(&mut self, address: u32) -> &mut Page {
        let entry = ((address - self.base) / PAGE_BYTES) as usize;
        if self.table[entry] == 0 {
            self.add_page(entry);
        }
        &mut self.pages[self.table[entry] as usize - 1].1
    }

    #[cold]
    fn add_page(&mut self, entry: usize) {
        self.pages.push((entry, Box::new(Page { cells: [self.untouched; _], writers: [0; _] })));
        self.table[entry] = self.pages.len() as u32;
    }

    #[inline(always)]
    fn cell(&mut self, address: u32) -> &mut Cell {
        &mut self.page(address).cells[(address % PAGE_BYTES / 4) as usize]
    }

    pub fn undefined(&mut self, address: u32) -> u8 {
        self.cell(address).state as u8 & ALL_BYTES
    }

    /// Of the `written` bytes of the word.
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
        parts.iter_mut().zip(0..).filter(|(_, byte)| bytes >> byte & 1 == 1).for_each(|(marks, _)| visit(marks));
        state as u8 & ALL_BYTES
    }

    /// Notes a group's write to a cache line. Returns whether another group wrote to it last.
    #[inline(always)]
    pub fn shares_line(&mut self, address: u32, group: u32) -> bool {
        let writer = &mut self.page(address).writers[(address % PAGE_BYTES / LINE_BYTES) as usize];
        ![0, group + 1].contains(&std::mem::replace(writer, group + 1))
    }
}

/// The words of global memory that another load would tell nothing about. Most loads are of inputs that many groups
/// read, and a bit for each word keeps those within the host's caches.
pub struct Settled(Box<[u32; 1 << 25]>);

impl Settled {
    pub fn new() -> Self {
        Self(vec![0; 1 << 25].try_into().expect("it has that length"))
    }

    /// The lanes whose addresses are settled.
    #[inline(always)]
    pub fn among(&self, addresses: &Lanes) -> u32 {
        let bit = |address: u32| self.0[address as usize / 128] >> (address / 4 % 32) & 1;
        let first = addresses[0];
        let has_stride = |stride: u32| {
            let is_off = |lane: usize| addresses[lane] != first.wrapping_add(stride * lane as u32);
            !is_off(1) && !Lanes::any(is_off)
        };
        if has_stride(0) {
            bit(first).wrapping_neg()
        } else if has_stride(4) {
            let [low, high] = [first, first.wrapping_add(128)].map(|at| u64::from(self.0[at as usize / 128]));
            ((high << 32 | low) >> (first / 4 % 32)) as u32
        } else {
            addresses.iter().rfold(0, |lanes, &address| lanes << 1 | bit(address))
        }
    }

    #[inline(always)]
    pub fn set(&mut self, address: u32, is_settled: bool) {
        let (bits, bit) = (&mut self.0[address as usize / 128], 1 << (address / 4 % 32));
        if (*bits & bit != 0) != is_settled {
            *bits ^= bit;
        }
    }
}
