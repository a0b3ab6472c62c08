//! A warp's registers. GDB numbers them in this order: `x0` to `x31`, the pc, the other scalar registers, the vector
//! registers and the mask.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use gdbstub::arch::{Arch, RegId, Registers};
use ventus_exec::{MAX_LANES, REGISTERS, Warp};
use ventus_isa::SCALAR_NAMES;

const PC: usize = 32;
const FIRST_VECTOR: usize = REGISTERS + 1;
const MASK: usize = FIRST_VECTOR + REGISTERS;

pub enum Ventus {}

/// The standard RISC-V registers, which GDB reads all at once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Core(pub Vec<u8>);

#[derive(Debug, Clone, Copy)]
pub struct Register(usize);

/// The target description. It names no operating system, so GDB leaves stepping to us and need not know where Ventus's
/// branches lead.
static DESCRIPTION: LazyLock<String> = LazyLock::new(|| {
    let register = |name: String, bits: usize, kind: &str| format!(r#"<reg name="{name}" bitsize="{bits}" {kind}/>"#);
    let core: String = SCALAR_NAMES.iter().map(|name| register((*name).to_owned(), 32, r#"type="int""#)).collect();
    let scalars = (32..REGISTERS).map(|number| register(format!("x{number}"), 32, r#"type="int" group="extended""#));
    let vectors =
        (0..REGISTERS).map(|number| register(format!("v{number}"), 32 * MAX_LANES, r#"type="lanes" group="vector""#));
    let views =
        [("u", "uint32", 1), ("i", "int32", 1), ("f", "ieee_single", 1), ("h", "ieee_half", 2), ("b", "bfloat16", 2)];
    let arrays: String = views
        .map(|(name, ty, each)| format!(r#"<vector id="{name}s" type="{ty}" count="{}"/>"#, each * MAX_LANES))
        .concat();
    let fields: String = views.map(|(name, ..)| format!(r#"<field name="{name}" type="{name}s"/>"#)).concat();
    format!(
        r#"<?xml version="1.0"?><target version="1.0"><architecture>riscv:rv32</architecture><osabi>none</osabi>
        <feature name="org.gnu.gdb.riscv.cpu">{core}<reg name="pc" bitsize="32" type="code_ptr"/></feature>
        <feature name="ventus">{arrays}<union id="lanes">{fields}</union>{}{}</feature></target>"#,
        scalars.chain(vectors).collect::<String>(),
        register("mask".to_owned(), 32, r#"type="uint32" group="general""#)
    )
});

impl Arch for Ventus {
    type Usize = u32;
    type Registers = Core;
    type BreakpointKind = usize;
    type RegId = Register;

    fn target_description_xml() -> Option<&'static str> {
        Some(&DESCRIPTION)
    }
}

impl Registers for Core {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.0.last_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    fn gdb_serialize(&self, mut write_byte: impl FnMut(Option<u8>)) {
        for &byte in &self.0 {
            write_byte(Some(byte));
        }
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        self.0 = bytes.to_vec();
        Ok(())
    }
}

impl Core {
    pub fn of(warp: &Warp) -> Self {
        Self((0..=PC).flat_map(|number| Register(number).read(warp)).collect())
    }

    pub fn write(&self, warp: &mut Warp) {
        for (number, bytes) in (0..=PC).zip(self.0.chunks(4)) {
            Register(number).write(warp, bytes);
        }
    }
}

impl RegId for Register {
    fn from_raw_id(number: usize) -> Option<(Self, Option<NonZeroUsize>)> {
        let words = if (FIRST_VECTOR..MASK).contains(&number) { MAX_LANES } else { 1 };
        (number <= MASK).then_some((Self(number), NonZeroUsize::new(4 * words)))
    }
}

impl Register {
    pub fn read(self, warp: &Warp) -> Vec<u8> {
        let words = match self.0 {
            PC => &[warp.pc][..],
            MASK => &[warp.mask()],
            FIRST_VECTOR.. => &warp.v[self.0 - FIRST_VECTOR][..],
            number => &[warp.x[number - usize::from(number > PC)]],
        };
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// `x0` and the mask cannot be written.
    pub fn write(self, warp: &mut Warp, bytes: &[u8]) {
        let words = match self.0 {
            0 | MASK => &mut [][..],
            PC => std::slice::from_mut(&mut warp.pc),
            FIRST_VECTOR.. => &mut warp.v[self.0 - FIRST_VECTOR][..],
            number => std::slice::from_mut(&mut warp.x[number - usize::from(number > PC)]),
        };
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
    }
}
