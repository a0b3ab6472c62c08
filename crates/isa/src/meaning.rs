//! What an instruction does, and where. `a`, `b` and `c` are a row's sources, in order.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// A function of one lane's sources. A scalar destination makes it one evaluation for the warp.
    Int(IntOp),
    Float(FloatOp),
    /// `a` where the lane's bit of v0 is set, else `b`.
    Merge,
    /// The highest active lane of `a`.
    Extract,
    /// The matrix product of `a` and the transpose of `b`, plus `c`.
    TileMultiply,
    /// The matrix product of `a` and `b`, plus `c`, each in several registers: see [`super::Mma`].
    Mma,
    /// `a` of the lane that `b` picks.
    Shuffle(ShuffleKind),
    /// The low half of `a` as an f32.
    Widen(Format),
    /// The f32 `a` in the low half, with zeros above.
    Narrow(Format),
    /// On both halves of the sources.
    Packed(Format, PackedOp),
    /// Of `a`, or of both its halves.
    Approximate(Format, Function),
    /// From the address that `a` and `b` give.
    Load(Addressing, Width),
    /// `c` to the address that `a` and `b` give.
    Store(Addressing, Width),
    /// Returns the word at `a`, and replaces it by the operation on `c` and that word.
    Atomic(IntOp),
    LoadReserved,
    StoreConditional,
    /// By the offset `c`, if the condition holds between `a` and `b`.
    Branch(Condition),
    SimtBranch(Condition),
    /// To `a + b`, returning the next pc.
    Jump,
    SetReconvergence,
    Join,
    /// On register number `b`, with the value `a`.
    Csr(CsrOp),
    /// Each lane's value of register number `b`, whether the lane is active or not.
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
    /// Absorbed before issue.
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
            /// Indexed by discriminant.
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
    /// `a + b`
    Flat,
    /// `a + 4 * lane`
    Consecutive,
    /// `a + b * lane`
    Strided,
    /// The offset `a + b` into the work-item's private memory.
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
