//! Disassembly, in the syntax that `build` assembles. Registers are shown with their prefix applied.

use super::{Argument, Field, Instruction, Operand, csr};

pub const SCALAR_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

pub const ROUNDING_NAMES: [&str; 5] = ["rne", "rtz", "rdn", "rup", "rmm"];

impl Instruction {
    /// The text of this instruction when it lies at `pc`.
    pub fn disassemble(&self, pc: u32) -> String {
        let arguments: Vec<_> = self.row.syntax.iter().filter_map(|argument| self.argument(argument, pc)).collect();
        let order = if self.row.has(Field::Order) { Field::Order.extract(self.word) } else { 0 };
        let suffix = ["", ".rl", ".aq", ".aqrl"][order as usize];
        format!("{}{suffix} {}", self.row.name, arguments.join(", ")).trim_end().to_owned()
    }

    /// Where a branch or a `jal` at `pc` goes.
    pub fn target(&self, pc: u32) -> Option<u32> {
        let field = [Field::Branch, Field::Jump].into_iter().find(|&field| self.row.has(field))?;
        Some(pc.wrapping_add(field.extract(self.word)))
    }

    fn argument(&self, argument: &Argument, pc: u32) -> Option<String> {
        match *argument {
            Argument::Plain(field) => self.field(field, pc),
            Argument::Address { offset, base } => {
                Some(format!("{}({})", self.field(offset, pc).unwrap_or_default(), self.field(base, pc)?))
            }
        }
    }

    fn field(&self, field: Field, pc: u32) -> Option<String> {
        let operand = self.operand(field);
        let Operand::Immediate(value) = operand else { return operand.register_name() };
        Some(match field {
            Field::Order => return None,
            Field::Vm => self.masked.then_some("v0.t")?.to_owned(),
            Field::Rm => name_or_number(ROUNDING_NAMES.get(self.static_rounding()? as usize).copied(), value),
            Field::Csr => name_or_number(csr::name(value), value),
            Field::Branch | Field::Jump => format!("{:#010x}", self.target(pc)?),
            Field::Upper => format!("{:#x}", value >> 12),
            Field::Vtype10 | Field::Vtype11 => vector_type(value).unwrap_or_else(|| format!("{value:#x}")),
            Field::Predecessors | Field::Successors => fence_set(value),
            _ => (value as i32).to_string(),
        })
    }
}

fn name_or_number(name: Option<&str>, number: u32) -> String {
    name.map_or_else(|| format!("{number:#x}"), str::to_owned)
}

fn vector_type(bits: u32) -> Option<String> {
    let element = ["e8", "e16", "e32", "e64"].get(bits as usize >> 3 & 7)?;
    let grouping = ["m1", "m2", "m4", "m8", "", "mf8", "mf4", "mf2"][bits as usize & 7];
    let (tail, mask) = (["tu", "ta"][bits as usize >> 6 & 1], ["mu", "ma"][bits as usize >> 7 & 1]);
    (bits >> 8 == 0 && !grouping.is_empty()).then(|| format!("{element}, {grouping}, {tail}, {mask}"))
}

fn fence_set(bits: u32) -> String {
    let set: String = "iorw".chars().zip([8, 4, 2, 1]).filter(|&(_, bit)| bits & bit != 0).map(|pair| pair.0).collect();
    if set.is_empty() { "0".to_owned() } else { set }
}

impl Operand {
    /// A register's name in assembly. Other operands have none.
    pub fn register_name(self) -> Option<String> {
        match self {
            Self::Scalar(number @ 0..32) => Some(SCALAR_NAMES[usize::from(number)].to_owned()),
            Self::Scalar(number) => Some(format!("x{number}")),
            Self::Vector(number) => Some(format!("v{number}")),
            Self::None | Self::Immediate(_) | Self::Pc | Self::Lane => None,
        }
    }

    /// The register with this name in assembly, or with this number after an `x`.
    pub fn register_named(name: &str) -> Option<Self> {
        let scalar = SCALAR_NAMES.iter().position(|known| *known == name).map(|number| number as u8);
        let number_after = |letter| name.strip_prefix(letter)?.parse().ok();
        scalar.or_else(|| number_after('x')).map(Self::Scalar).or_else(|| number_after('v').map(Self::Vector))
    }
}
