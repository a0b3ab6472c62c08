//! Launch dumps, as upstream's PoCL writes them for the RTL's test bench: `NAME.metadata` and `NAME.data`.

use std::io::{self, Write};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use ventus_base::{Error, files};
use ventus_exec::{IMAGE, LOCAL_WINDOW, Launch, MAX_LANES, Memory, Role};
use ventus_isa::metadata;

use crate::grid::check_size;
use crate::hex;
use crate::layout::{MAX_GROUP_ITEMS, MAX_WORK_ITEMS};
use crate::start_up::Generation;
use crate::survey::Survey;

const MAX_DATA_BYTES: u64 = 1 << 30;
const MAX_BUFFERS: u32 = 1024;
pub const DESCRIPTOR_VALUES: usize = 12;
const MIN_LANES: u32 = 4;
const LINE_BYTES: usize = "00000000\n".len();

const HEADER: [&str; 14] = [
    "the start address",
    "the kernel id",
    "the number of groups in x",
    "the number of groups in y",
    "the number of groups in z",
    "the number of lanes",
    "the number of warps in a group",
    "the metadata block's address",
    "the local memory size",
    "the private memory size",
    "the number of scalar registers",
    "the number of vector registers",
    "the private memory's address",
    "the number of buffers",
];

#[derive(Debug, Clone)]
pub struct Dump {
    pub path: PathBuf,
    pub launch: Launch,
    pub buffers: Vec<DumpedBuffer>,
    /// Of the code that it holds itself.
    pub survey: Survey,
    data: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct DumpedBuffer {
    pub name: String,
    pub role: Role,
    pub base: u32,
    pub reserved: u64,
    /// The part of the `.data` file that fills its start.
    pub held: Range<usize>,
}

impl Dump {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let values = hex::read(path, files::MAX_TEXT_BYTES)?;
        let (launch, buffers) =
            parse_metadata(&values, kernel_name(path)).map_err(|error| error.within(path.display()))?;
        let data_path = Self::data_path(path);
        let data = hex::read(&data_path, MAX_DATA_BYTES)?;
        let declared = buffers.last().map_or(0, |buffer| buffer.held.end);
        if data.len() != declared {
            let (held, declared, path) = (data.len() / 4, declared / 4, path.display());
            return Err(Error::in_file(data_path, format!("holds {held} words, but {path} declares {declared}")));
        }
        let mut dump = Self { path: path.to_owned(), launch, buffers, survey: Survey::default(), data };
        dump.allocate(&mut Memory::default()).map_err(|error| error.within(path.display()))?;
        dump.name_buffers();
        let mut launch = dump.launch.clone();
        apply_local_size(&mut launch, |address| dump.word(address));
        dump.launch = launch;
        let local = dump.buffers.iter().filter(|buffer| LOCAL_WINDOW.contains(&buffer.base));
        dump.launch.local_contents = local.map(|buffer| (buffer.base, dump.bytes(buffer).to_vec())).collect();
        dump.survey = Survey::of(dump.launch.start_pc, dump.kernel_address().into_iter(), |pc| dump.word(pc));
        Ok(dump)
    }

    /// The `.data` file that goes with a `.metadata` file.
    pub fn data_path(path: &Path) -> PathBuf {
        let upper_case = path.extension().is_some_and(|extension| extension == "METADATA");
        path.with_extension(if upper_case { "DATA" } else { "data" })
    }

    /// As [`Self::read`], but it refuses code that is not emulated.
    pub fn read_to_run(path: &Path) -> Result<Self, Error> {
        let dump = Self::read(path)?;
        dump.survey.refusal(dump.generation()).map_or(Ok(dump), |why| Err(Error::in_file(path, why)))
    }

    /// Each word from the start on, with its address.
    pub fn code(&self) -> impl Iterator<Item = (u32, u32)> {
        (self.launch.start_pc..=u32::MAX).step_by(4).map_while(|pc| Some((pc, self.word(pc)?)))
    }

    pub fn generation(&self) -> Generation {
        if self.survey.is_g0 { Generation::G0 } else { Generation::of_start_up(self.code().map(|(_, word)| word)) }
    }

    /// A dump of `launch` that has no buffers yet.
    pub fn new(launch: Launch) -> Self {
        Self { path: PathBuf::new(), launch, buffers: Vec::new(), survey: Survey::default(), data: Vec::new() }
    }

    /// Adds a buffer that starts with `contents`. Both sizes are rounded up to whole words.
    pub fn push(&mut self, role: Role, name: &str, base: u32, reserved: u64, contents: &[u8]) -> Result<(), Error> {
        let held = self.data.len()..self.data.len() + contents.len().next_multiple_of(4);
        if (held.end / 4 * LINE_BYTES) as u64 > MAX_DATA_BYTES || self.buffers.len() >= MAX_BUFFERS as usize {
            let limit = MAX_DATA_BYTES >> 20;
            return Err(Error::new(format!(
                "{name} does not fit: a dump is limited to {MAX_BUFFERS} buffers and {limit} MiB of text"
            )));
        }
        self.data.extend_from_slice(contents);
        self.data.resize(held.end, 0);
        let reserved = reserved.next_multiple_of(4).max(held.len() as u64);
        self.buffers.push(DumpedBuffer { name: name.to_owned(), role, base, reserved, held });
        Ok(())
    }

    pub fn write_metadata(&self, file: &mut dyn Write) -> io::Result<()> {
        let launch = &self.launch;
        let [x, y, z] = launch.groups;
        let header: [u32; HEADER.len()] = [
            launch.start_pc,
            0,
            x,
            y,
            z,
            launch.lanes,
            launch.warps_per_group,
            launch.metadata,
            launch.local_bytes,
            launch.private_bytes,
            launch.scalar_registers,
            launch.vector_registers,
            launch.private_base,
            self.buffers.len() as u32,
        ];
        let columns: [fn(&DumpedBuffer) -> u64; 3] =
            [|buffer| buffer.base.into(), |buffer| buffer.held.len() as u64, |buffer| buffer.reserved];
        let table = columns.into_iter().flat_map(|column| self.buffers.iter().map(column));
        let mut values = header.into_iter().map(u64::from).chain(table);
        values.try_for_each(|value| writeln!(file, "{:08x}\n{:08x}", value as u32, value >> 32))
    }

    pub fn write_data(&self, file: &mut dyn Write) -> io::Result<()> {
        hex::write(&self.data, file)
    }

    pub fn bytes(&self, buffer: &DumpedBuffer) -> &[u8] {
        &self.data[buffer.held.clone()]
    }

    /// A word that the dump itself holds. Of buffers that overlap, the last wins.
    pub fn word(&self, address: u32) -> Option<u32> {
        let word =
            |buffer: &DumpedBuffer| self.bytes(buffer).get(address.checked_sub(buffer.base)? as usize..)?.first_chunk();
        self.buffers.iter().rev().find_map(word).map(|word| u32::from_le_bytes(*word))
    }

    pub fn metadata_word(&self, offset: u32) -> Option<u32> {
        self.word(self.launch.metadata.checked_add(offset)?)
    }

    pub fn kernel_address(&self) -> Option<u32> {
        self.metadata_word(metadata::ENTRY)
    }

    /// The word at this index of the argument buffer.
    pub fn argument_word(&self, index: u32) -> Option<u32> {
        self.word(self.metadata_word(metadata::ARGUMENTS)?.checked_add(index.checked_mul(4)?)?)
    }

    pub fn allocate(&self, memory: &mut Memory) -> Result<(), Error> {
        self.global_buffers()
            .try_for_each(|buffer| memory.allocate(buffer.role, &buffer.name, buffer.base, buffer.reserved))
    }

    /// Writes what the dump holds and clears nothing, because a dump relies on what earlier launches left.
    pub fn load(&self, memory: &mut Memory) -> Result<(), Error> {
        self.allocate(memory)?;
        self.global_buffers().try_for_each(|buffer| memory.write(buffer.base, self.bytes(buffer)))
    }

    pub fn global_buffers(&self) -> impl Iterator<Item = &DumpedBuffer> {
        self.buffers.iter().filter(|buffer| !LOCAL_WINDOW.contains(&buffer.base))
    }

    fn name_buffers(&mut self) {
        let known = [
            (Some(self.launch.start_pc), Role::Program),
            (Some(self.launch.metadata), Role::Metadata),
            (Some(self.launch.private_base), Role::Private),
            (self.metadata_word(metadata::ARGUMENTS), Role::Arguments),
        ];
        for buffer in &mut self.buffers {
            if let Some(&(_, role)) = known.iter().find(|(base, _)| *base == Some(buffer.base)) {
                (buffer.role, buffer.name) = (role, role.name().to_owned());
            }
        }
    }
}

/// PoCL names a dump after its kernel and the launch's number.
fn kernel_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match stem.rsplit_once('_') {
        Some((kernel, number)) if !kernel.is_empty() && number.parse::<u32>().is_ok() => kernel.to_owned(),
        _ => stem.into_owned(),
    }
}

fn parse_metadata(bytes: &[u8], kernel: String) -> Result<(Launch, Vec<DumpedBuffer>), Error> {
    let (values, []) = bytes.as_chunks() else {
        return Err(Error::new(format!("has {} words, but each value takes two", bytes.len() / 4)));
    };
    let mut values: Vec<u64> = values.iter().map(|value| u64::from_le_bytes(*value)).collect();
    // Older dumps have no start address, and begin with a kernel id of 0.
    let omitted = usize::from(values.first() == Some(&0));
    values.splice(0..0, std::iter::repeat_n(IMAGE.start, omitted));

    let field = |index: usize, allowed: RangeInclusive<u32>| {
        let name = HEADER.get(index).copied().unwrap_or("a buffer's address or size");
        let value = *values.get(index).ok_or_else(|| Error::new(format!("ends before {name}")))?;
        within(name, value, allowed).map_err(|error| error.within(format_args!("word {}", 2 * (index - omitted) + 1)))
    };
    let any = |index| field(index, 0..=u32::MAX);
    let count = field(13, 1..=MAX_BUFFERS)? as usize;
    if values.len() != HEADER.len() + 3 * count {
        let (held, needed) = (values.len() - omitted, HEADER.len() + 3 * count - omitted);
        return Err(Error::new(format!("holds {held} values, but its {count} buffers call for {needed}")));
    }
    let launch = launch_of(kernel, field)?;

    let mut buffers: Vec<DumpedBuffer> = Vec::new();
    for index in 0..count {
        let [base, size, reserved] = [0, 1, 2].map(|column| any(HEADER.len() + column * count + index));
        let [size, reserved] = [size?, reserved?].map(|bytes| u64::from(bytes).next_multiple_of(4));
        let start = buffers.last().map_or(0, |buffer| buffer.held.end);
        let held = start..start + size as usize;
        buffers.push(DumpedBuffer {
            name: format!("buffer {index}"),
            role: Role::Data,
            base: base?,
            reserved: reserved.max(size),
            held,
        });
    }
    Ok((launch, buffers))
}

/// The launch that a driver's descriptor gives. Its values are those of a dump's header, from the kernel id on.
pub fn described_launch(kernel: String, start_pc: u32, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<Launch, Error> {
    launch_of(kernel, |index, allowed| {
        let value = index.checked_sub(1).map_or(start_pc.into(), |index| descriptor[index]);
        within(HEADER[index], value, allowed)
    })
}

fn within(name: &str, value: u64, allowed: RangeInclusive<u32>) -> Result<u32, Error> {
    let (least, most) = (allowed.start(), allowed.end());
    let fitting = u32::try_from(value).ok().filter(|value| allowed.contains(value));
    fitting.ok_or_else(|| Error::new(format!("{name} is {value}, but must be from {least} to {most}")))
}

/// `field` gives the header's value at an index, if it is in a range.
fn launch_of(
    kernel: String,
    field: impl Fn(usize, RangeInclusive<u32>) -> Result<u32, Error>,
) -> Result<Launch, Error> {
    let any = |index| field(index, 0..=u32::MAX);
    let groups = [field(2, 1..=u32::MAX)?, field(3, 1..=u32::MAX)?, field(4, 1..=u32::MAX)?];
    let (lanes, warps_per_group) = (field(5, MIN_LANES..=MAX_LANES as u32)?, field(6, 1..=u32::MAX)?);
    check_size(&[lanes, warps_per_group], MAX_GROUP_ITEMS, "a work-group")?;
    check_size(&[groups[0], groups[1], groups[2], lanes, warps_per_group], MAX_WORK_ITEMS, "a launch")?;
    Ok(Launch {
        kernel,
        start_pc: any(0)?,
        metadata: any(7)?,
        groups,
        local_size: [lanes * warps_per_group, 1, 1],
        global_offset: [0; 3],
        lanes,
        warps_per_group,
        local_bytes: any(8)?,
        private_bytes: any(9)?,
        scalar_registers: any(10)?,
        vector_registers: any(11)?,
        private_base: any(12)?,
        private_slots: None,
        local_contents: Vec::new(),
    })
}

/// The local size and offset stand only in the metadata block. Without a size there, every lane runs.
pub fn apply_local_size(launch: &mut Launch, word_at: impl Fn(u32) -> Option<u32>) {
    let [size, offset] = [metadata::LOCAL_SIZE, metadata::GLOBAL_OFFSET]
        .map(|field| [0, 4, 8].map(|axis| launch.metadata.checked_add(field + axis).and_then(&word_at).unwrap_or(0)));
    launch.global_offset = offset;
    let items = size.iter().fold(1u32, |items, &extent| items.saturating_mul(extent));
    if (1..=launch.items_per_group()).contains(&items) {
        launch.local_size = size;
        launch.warps_per_group = items.div_ceil(launch.lanes);
    }
}
