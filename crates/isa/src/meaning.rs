//! What an instruction does, and where. `a`, `b` and `c` are a row's sources, in order.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// Applies an integer operation to each lane's sources. With a scalar destination, it is applied once for the warp.
    Int(IntOp),
    /// Applies a float operation in the same way.
    Float(FloatOp),
    /// Gives `a` where the lane's bit of v0 is set, and `b` elsewhere.
    Merge,
    /// Gives the value of `a` in the highest active lane.
    Extract,
    /// Gives the matrix product of `a` and the transpose of `b`, plus `c`.
    TileMultiply,
    /// Gives the matrix product of `a` and `b`, plus `c`. Each matrix lies in several registers: see [`super::Mma`].
    Mma,
    /// Gives each lane the value of `a` in the lane that `b` picks.
    Shuffle(ShuffleKind),
    /// Converts the 16-bit float in the low half of `a` to an f32.
    Widen(Format),
    /// Converts the f32 `a` to a 16-bit float in the low half, with zeros above it.
    Narrow(Format),
    /// Applies an operation to the 16-bit floats in both halves of the sources.
    Packed(Format, PackedOp),
    /// Applies an approximate function to `a`, or to both its halves if they are 16-bit floats.
    Approximate(Format, Function),
    /// Loads from the address that `a` and `b` give.
    Load(Addressing, Width),
    /// Stores `c` to the address that `a` and `b` give.
    Store(Addressing, Width),
    /// Returns the word at `a`, and replaces it by the operation on `c` and that word.
    Atomic(IntOp),
    LoadReserved,
    StoreConditional,
    /// Moves the pc by the offset `c` if the condition holds between `a` and `b`.
    Branch(Condition),
    /// Branches in each lane on its own, so that the warp may diverge.
    SimtBranch(Condition),
    /// Jumps to `a + b`, and gives the pc of the next instruction.
    Jump,
    /// Makes `a + b` the pc of the `join` at which the lanes of later vector branches meet again.
    SetReconvergence,
    /// Switches a diverged warp to the lanes that wait, or brings all its lanes back together.
    Join,
    /// Gives the old value of CSR number `b`, and changes that CSR by the value `a`.
    Csr(CsrOp),
    /// Gives each lane its value of CSR number `b`, whether the lane is active or not.
    VectorCsr,
    SetVectorLength,
    Prefix(PrefixKind),
    Fence,
    Barrier,
    SubgroupBarrier,
    End,
    Trap,
}

impl Meaning {
    pub fn accesses_memory(self) -> bool {
        self.width().is_some()
    }

    pub fn takes_floats(self) -> bool {
        use FloatOp::*;
        matches!(self, Self::Float(_) | Self::TileMultiply | Self::Narrow(_) | Self::Approximate(Format::F32, _))
            && !matches!(self, Self::Float(FromI32 | FromU32))
    }

    pub fn gives_floats(self) -> bool {
        use FloatOp::*;
        matches!(self, Self::Float(_) | Self::TileMultiply | Self::Widen(_) | Self::Approximate(Format::F32, _))
            && !matches!(self, Self::Float(Eq | Ne | Lt | Le | Class | ToI32 | ToU32 | TruncateI32 | TruncateU32))
    }

    pub fn is_private_access(self) -> bool {
        matches!(self, Self::Load(Addressing::Private, _) | Self::Store(Addressing::Private, _))
    }

    /// The size of each lane's access to memory.
    pub fn width(self) -> Option<Width> {
        match self {
            Self::Load(_, width) | Self::Store(_, width) => Some(width),
            Self::Atomic(_) | Self::LoadReserved | Self::StoreConditional => Some(Width::U32),
            _ => None,
        }
    }

    /// Whether the next instruction to run may be another than the next in memory, or may have to wait.
    pub fn steers(self) -> bool {
        use Meaning::*;
        matches!(self, Branch(_) | SimtBranch(_) | Jump | Join | Barrier | End | Trap)
    }
}

/// The execution units of the RTL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    ScalarAlu,
    VectorAlu,
    Multiplier,
    Fpu,
    Sfu,
    Tensor,
    Lsu,
    Csr,
    Simt,
    WarpScheduler,
    /// The instruction is a prefix, which the decoder absorbs before issue.
    Decoder,
}

/// Declares an enum whose variants the fast engine can turn into compile-time constants.
macro_rules! operations {
    ($name:ident: $($variant:ident)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            /// Every variant, indexed by its discriminant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn specialise<S: Specialise>(self, with: S) -> S::Output {
                match self {
                    $(Self::$variant => with.of::<{ Self::$variant as usize }>()),*
                }
            }
        }
    };
}

/// Receives an operation's discriminant as a constant.
pub trait Specialise {
    type Output;

    fn of<const INDEX: usize>(self) -> Self::Output;
}

operations! { IntOp:
    Copy Add Sub And Or Xor Andn Orn Nand Nor Xnor Sll Srl Sra Min Max Minu Maxu Eq Ne Lt Ge Ltu Geu
    Mul Mulh Mulhsu Mulhu MulAdd NegMulSub Div Divu Rem Remu
}

operations! { FloatOp:
    Add Sub Mul Div Sqrt Exp MulAdd MulSub NegMulAdd NegMulSub Min Max Sgnj Sgnjn Sgnjx Eq Ne Lt Le Class
    ToI32 ToU32 TruncateI32 TruncateU32 FromI32 FromU32
}

operations! { Condition: Eq Ne Lt Ge Ltu Geu }

operations! { Width: I8 U8 I16 U16 U32 }

impl Width {
    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 => 4,
        }
    }

    /// The bits of a register that a store writes.
    pub const fn mask(self) -> u32 {
        u32::MAX >> (32 - 8 * self.bytes())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// The address is `a + b`.
    Flat,
    /// The address is `a + 4 * lane`.
    Consecutive,
    /// The address is `a + b * lane`.
    Strided,
    /// The address is the offset `a + b` into the work-item's private memory.
    Private,
}

/// A kind of float. Two of 16 bits share a word, the first in its low half.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    F32,
    /// An f32 whose low 13 bits count as zeros.
    Tf32,
    F16,
    Bf16,
}

impl Format {
    pub const fn per_word(self) -> usize {
        match self {
            Self::F32 | Self::Tf32 => 1,
            Self::F16 | Self::Bf16 => 2,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PackedOp {
    Add,
    Mul,
    MulAdd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Exp2,
    Log2,
    Reciprocal,
    Sqrt,
    ReciprocalSqrt,
    Sin,
    Cos,
    Tanh,
    Gelu,
    Silu,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShuffleKind {
    Index,
    Up,
    Down,
    Butterfly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CsrOp {
    Write,
    Set,
    Clear,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PrefixKind {
    Registers,
    Immediate,
}
