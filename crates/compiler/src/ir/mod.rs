//! Our own form of a function: one work-item's code in SSA form, on 32-bit words, with Ventus's operations.

mod assembly;
mod builder;
mod counters;
pub mod cycles;
mod edit;
mod graph;
mod optimise;
mod print;
mod verify;

pub use assembly::{Assembly, AssemblyOperand, Piece, Register};
pub use builder::{Builder, opposite};
pub use graph::{Graph, reverse_postorder};

use ventus_isa::{Condition, FloatOp, IntOp, Meaning, ROWS, Width};

pub type Value = usize;
/// The entry is block 0, and no edge leads to it.
pub type BlockId = usize;
/// From the first block to the second.
pub type Edge = (BlockId, BlockId);
/// Lowest first.
pub type Words = Vec<Operand>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Value(Value),
    Constant(u32),
    Undefined,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Int(IntOp),
    Float(FloatOp),
    /// A copy into a vector register.
    Spread,
    Lane,
    WarpWidth,
    Csr(u32),
    /// It writes `v0` of every lane, active or not, so it stands only at the start of a kernel.
    LaneCsr(u32),
    /// What this scalar register holds when the function starts.
    Register(u8),
    /// Of this variable in the program's data.
    Address(usize),
    /// From the sum of its two operands.
    Load(Access),
    /// Its third operand, to the sum of the others.
    Store(Access),
    Atomic(IntOp),
    LoadReserved,
    StoreConditional,
    Barrier,
    Fence,
    Trap,
    Call(usize),
    /// A row of the instruction tables, with its sources as the operands.
    Row(usize),
    /// Likewise, with an operand for each register of A, B and C, and a result for each of D.
    Mma(usize),
    /// This one of the function's statements of inline assembly.
    Assembly(usize),
    /// Parts the lanes by the low bits of its first operand that an alignment of its second leaves free. After
    /// selection, by whether each operand equals the first.
    StartTurns,
    EndTurns,
    /// Stands alone in a block that ends a round of one of the source's loops. A loop's number is higher than that of
    /// any loop inside it.
    EndRound(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub width: Width,
    /// Of the address, up to 4.
    pub alignment: u32,
    pub is_volatile: bool,
    pub object: Object,
}

/// What an address is known to point into.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Object {
    #[default]
    Unknown,
    /// A kernel's buffer, which its other parameters may point to as well.
    Shared,
    /// A variable, or what a `restrict` parameter points to. Each has its own number.
    Exclusive(u32),
    Constant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// The arguments and the metadata block, which never change and can always be read.
    Launch,
    Global,
    Local,
    /// Private memory, by the offset that `vlw.v` takes.
    Interleaved,
    /// Private memory, by an ordinary address.
    Private,
    Generic,
}

/// A place in a source. Line 0 is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Line {
    pub file: usize,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub op: Op,
    pub results: Vec<Value>,
    pub operands: Vec<Operand>,
    pub line: Line,
}

#[derive(Debug, Clone)]
pub struct Phi {
    pub result: Value,
    pub inputs: Vec<(BlockId, Operand)>,
}

#[derive(Debug, Clone)]
pub enum Exit {
    Jump(BlockId),
    /// To the first target if the condition holds. The two differ.
    Branch {
        condition: Condition,
        operands: [Operand; 2],
        targets: [BlockId; 2],
    },
    /// One block of a function has this.
    Return(Words),
}

#[derive(Debug, Clone)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub body: Vec<Instruction>,
    pub exit: Exit,
    /// Of the exit.
    pub line: Line,
}

#[derive(Debug, Clone, Default)]
pub struct Function {
    pub parameters: Vec<Value>,
    pub blocks: Vec<Block>,
    pub value_count: usize,
    pub assembly: Vec<Assembly>,
    pub is_kernel: bool,
    /// Whether its lines go into the debug information. Those of our own library do not.
    pub has_lines: bool,
    pub line: Line,
}

impl Operand {
    pub fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl From<u32> for Operand {
    fn from(constant: u32) -> Self {
        Self::Constant(constant)
    }
}

impl Op {
    /// Whether it can be run early, or once for two, with no other effect.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Int(_) | Float(_) | Spread | Lane | WarpWidth | Csr(_) | LaneCsr(_) | Register(_) | Address(_))
            || matches!(self, Load(access) if access.space == Space::Launch)
            || matches!(self, Row(row) if matches!(ROWS[row].meaning, Meaning::Widen(_) | Meaning::Narrow(_) | Meaning::Packed(..) | Meaning::Approximate(..)))
    }

    /// Whether what it does can depend on which lanes run it together. Lanes exchange values by volatile accesses.
    pub fn is_convergent(self) -> bool {
        match self {
            Self::Load(access) | Self::Store(access) => access.is_volatile,
            Self::Trap | Self::EndRound(_) => false,
            _ => !self.is_pure(),
        }
    }

    /// Whether it is needed even if its result is not.
    pub fn has_effect(self) -> bool {
        !self.is_pure() && !matches!(self, Self::Load(access) if !access.is_volatile)
    }
}

impl Access {
    pub fn word(space: Space) -> Self {
        Self { space, width: Width::U32, alignment: 4, is_volatile: false, object: Object::Unknown }
    }

    pub fn may_overlap(self, other: Self) -> bool {
        match (self.object, other.object) {
            (Object::Constant, _) | (_, Object::Constant) => return false,
            (Object::Unknown, _) | (_, Object::Unknown) => {}
            (own, theirs) if own != theirs => return false,
            _ => {}
        }
        match (self.space, other.space) {
            (Space::Generic, space) | (space, Space::Generic) => space != Space::Interleaved,
            (own, other) => own == other,
        }
    }
}

impl Exit {
    pub fn targets(&self) -> &[BlockId] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch { targets, .. } => targets,
            Self::Return(_) => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [BlockId] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch { targets, .. } => targets,
            Self::Return(_) => &mut [],
        }
    }

    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch { operands, .. } => operands,
            Self::Return(words) => words,
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Operand] {
        match self {
            Self::Jump(_) => &mut [],
            Self::Branch { operands, .. } => operands,
            Self::Return(words) => words,
        }
    }
}

impl Block {
    pub fn is_empty(&self) -> bool {
        self.phis.is_empty() && self.body.is_empty()
    }

    pub fn is_convergent(&self) -> bool {
        self.body.iter().any(|instruction| instruction.op.is_convergent())
    }

    pub fn defined(&self) -> impl Iterator<Item = Value> {
        let results = self.body.iter().flat_map(|instruction| instruction.results.iter().copied());
        self.phis.iter().map(|phi| phi.result).chain(results)
    }
}

impl Phi {
    pub fn input_from(&self, block: BlockId) -> Operand {
        self.inputs.iter().find(|input| input.0 == block).map_or(Operand::Undefined, |input| input.1)
    }
}

impl Function {
    pub fn new_value(&mut self) -> Value {
        self.value_count += 1;
        self.value_count - 1
    }

    pub fn new_block(&mut self, exit: Exit, line: Line) -> BlockId {
        self.blocks.push(Block { phis: Vec::new(), body: Vec::new(), exit, line });
        self.blocks.len() - 1
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.body)
    }

    pub fn callees(&self) -> impl Iterator<Item = (usize, Line)> {
        self.instructions().filter_map(|call| if let Op::Call(id) = call.op { Some((id, call.line)) } else { None })
    }

    pub fn return_block(&self) -> Option<BlockId> {
        self.blocks.iter().position(|block| matches!(block.exit, Exit::Return(_)))
    }

    /// The block that defines each value.
    pub fn homes(&self) -> Vec<BlockId> {
        let mut homes = vec![0; self.value_count];
        for (id, block) in self.blocks.iter().enumerate() {
            block.defined().for_each(|value| homes[value] = id);
        }
        homes
    }

    /// Visits every operand with the block that uses it. A phi uses its input at the end of where that comes from.
    pub fn each_use(&mut self, mut visit: impl FnMut(BlockId, &mut Operand)) {
        for (id, block) in self.blocks.iter_mut().enumerate() {
            block.phis.iter_mut().flat_map(|phi| &mut phi.inputs).for_each(|(from, input)| visit(*from, input));
            let operands = block.body.iter_mut().flat_map(|instruction| &mut instruction.operands);
            operands.chain(block.exit.operands_mut()).for_each(|operand| visit(id, operand));
        }
    }
}
