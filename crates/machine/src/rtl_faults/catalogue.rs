//! Every known fault of the RTL, declared once. The tables in `docs/isa.md` are made from these entries.
//!
//! Whether the RTL decodes an instruction at all is a flag of that instruction's row in `isa/`. The entries here say
//! what each flag means for a launch.

use super::description::Description;
use super::description::Detection::{self, Check, Diff, Nothing, Run};
use super::description::FaultKind::{self, Differs, Doubtful, Hangs, Lacks};
use crate::keys::Revision;

const BOTH: &[Revision] = &[Revision::Ventus2025, Revision::Ventus2026];
const ONLY_2025: &[Revision] = &[Revision::Ventus2025];
const ONLY_2026: &[Revision] = &[Revision::Ventus2026];

const DROPS_DESTINATION_PREFIX: &str =
    "the RTL's unit drops the prefix from its destination, and a later reader of that register hangs";
const KEEP_GROUPS_APART: &str =
    "give each group whole lines of 128 bytes, and hand data over from one launch to the next";
const SPREAD_BUFFERS: &str = "place buffers so that they do not evict each other, which makes it rare";
const NO_REMEDY: &str = "no way round it is known";

macro_rules! catalogue {
    ($($fault:ident { $($fields:tt)* })*) => {
        /// A known fault of upstream's RTL: something that it lacks, gets wrong or hangs on.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum RtlFault {
            $($fault),*
        }

        impl RtlFault {
            /// Every fault, in the order of the manual.
            pub const ALL: &[Self] = &[$(Self::$fault),*];

            /// It is always inlined, so that a detector's question about one fault costs a single comparison.
            #[inline(always)]
            const fn description(self) -> Description {
                match self {
                    $(Self::$fault => Description { $($fields)* }),*
                }
            }
        }
    };
}

impl RtlFault {
    /// The name by which the manual lists the fault.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    pub fn kind(self) -> FaultKind {
        self.description().kind
    }

    /// Whether this revision of the RTL has the fault.
    #[inline(always)]
    pub fn affects(self, revision: Revision) -> bool {
        self.description().revisions.contains(&revision)
    }

    pub fn detection(self) -> Detection {
        self.description().detection
    }

    /// What in a kernel or a launch meets the fault, in Markdown.
    pub fn cause(self) -> &'static str {
        self.description().cause
    }

    /// What the RTL does then, as a clause for a message.
    pub fn text(self) -> &'static str {
        self.description().text
    }

    /// How a kernel or a launch can avoid the fault.
    pub fn remedy(self) -> &'static str {
        self.description().remedy
    }
}

catalogue! {
    // Instructions that the RTL cannot run.
    NotDecoded {
        name: "not-decoded", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "atomics, `flw`, `fsw`, `fmv` and unordered indexed accesses",
        text: "the RTL does not decode this instruction",
        remedy: "use `lw`, `sw`, `mv` and ordered accesses; atomics have no substitute",
    }
    NotYetBuilt {
        name: "not-yet-built", kind: Lacks, revisions: ONLY_2026, detection: Run,
        cause: "the 2026 instructions other than `csrr.v`",
        text: "the RTL has no shuffles, 16-bit floats, approximate functions or mma, so their latencies are machine \
               keys",
        remedy: "compute in f32, and exchange values through local memory",
    }
    InstructionHangs {
        name: "instruction-hangs", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "`vmerge`, `vmv.x.s` and `vfmv.f.s`",
        text: "the RTL hangs on this instruction",
        remedy: "select by arithmetic, and pass a lane's value through memory",
    }
    MaskedInstruction {
        name: "masked-instruction", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "masking with `v0.t`",
        text: "the RTL hangs on an instruction masked by v0",
        remedy: "use a vector branch",
    }
    FpuDropsPrefix {
        name: "fpu-drops-prefix", kind: Lacks, revisions: ONLY_2025, detection: Run,
        cause: "a destination register above 31 for the FPU",
        text: DROPS_DESTINATION_PREFIX,
        remedy: "write to one of the first 32 registers",
    }
    TensorDropsPrefix {
        name: "tensor-drops-prefix", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "a destination register above 31 for `vftta`",
        text: DROPS_DESTINATION_PREFIX,
        remedy: "write to one of the first 32 registers",
    }
    NoExponential {
        name: "no-exponential", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "`vfexp`",
        text: "the RTL has no exponential, and returns NaN",
        remedy: "compute it with a polynomial",
    }
    BarrierAfterEnd {
        name: "barrier-after-end", kind: Lacks, revisions: BOTH, detection: Run,
        cause: "a barrier that is reached after another warp of the group has ended",
        text: "a warp of the group ended without reaching this barrier; here it counts as arrived, but the RTL waits \
               for ever",
        remedy: "let every warp reach each barrier",
    }

    // Instructions that it gets wrong whatever their values are.
    WrongResult {
        name: "wrong-result", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`mulhsu`, `vmulhsu`, `vmsgt.vx` and `vmsgtu.vx`",
        text: "the RTL gives a wrong result for this instruction",
        remedy: "correct an unsigned product, and compare two vectors",
    }
    SubgroupBarrier {
        name: "subgroup-barrier", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`barriersub`",
        text: "the RTL makes this a barrier of the whole work-group",
        remedy: "leave it out, since the lanes of a warp run together",
    }
    TileRounding {
        name: "tile-rounding", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`vftta`",
        text: "the RTL rounds each product, adds them as a tree and zeroes the other lanes",
        remedy: "allow for the rounding, and use only the result's lanes",
    }
    AddendDropsPrefix {
        name: "addend-drops-prefix", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a scalar float addend in a register above 31",
        text: "the RTL drops the prefix from a scalar addend",
        remedy: "keep the addend in one of the first 32 registers",
    }
    ZeroRegisterRead {
        name: "zero-register-read", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`x0` as a store's data, a float addend or the base of `jalr`",
        text: "the RTL reads x0 from its register file here, which need not hold zero",
        remedy: "put the zero in another register",
    }
    VectorLengthFromZero {
        name: "vector-length-from-zero", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`vsetvli` with `x0` as its length",
        text: "the RTL returns 0 when rs1 is x0",
        remedy: "give the length in another register",
    }
    NoFloatFlags {
        name: "no-float-flags", kind: Differs, revisions: BOTH, detection: Run,
        cause: "an access to `fflags` or `fcsr`",
        text: "the RTL raises no float flags and ignores writes to fcsr",
        remedy: "set the rounding mode through `frm`",
    }
    UniformCsrIntoLanes {
        name: "uniform-csr-into-lanes", kind: Differs, revisions: ONLY_2026, detection: Run,
        cause: "`csrr.v` of a CSR that is not an id",
        text: "for a CSR that is no work-item id, the RTL writes the scalar register of the same number",
        remedy: "read it with `csrr`, and then `vmv.v.x`",
    }
    IdReadAwaitsScalar {
        name: "id-read-awaits-scalar", kind: Differs, revisions: ONLY_2026, detection: Run,
        cause: "`csrr.v` into any register but `v0`",
        text: "the RTL awaits a result for the scalar register of the same number, so a later use of that hangs",
        remedy: "read ids into `v0`",
    }
    WideImmediate {
        name: "wide-immediate", kind: Doubtful, revisions: BOTH, detection: Run,
        cause: "a negative immediate of `vadd12.vi` or `vsub12.vi`",
        text: "the hardware sign-extends this immediate, but upstream's compiler takes it as unsigned",
        remedy: "use only immediates from 0 to 2047",
    }

    // Instructions that it gets wrong for some values.
    ScalarSfuLane {
        name: "scalar-sfu-lane", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a scalar divide or root under divergence",
        text: "the RTL computes a scalar divide or root on operands of 1 while lane 0 is inactive",
        remedy: "use the vector instruction",
    }
    StaticRounding {
        name: "static-rounding", kind: Differs, revisions: BOTH, detection: Run,
        cause: "an instruction whose own rounding mode differs from `frm`",
        text: "the RTL ignores this instruction's rounding mode and uses frm",
        remedy: "write the mode to `frm` first",
    }
    MinMaxNan {
        name: "min-max-nan", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a float minimum or maximum of a NaN",
        text: "the RTL's minimum and maximum mishandle a NaN",
        remedy: "compare and select",
    }
    MinMaxZeros {
        name: "min-max-zeros", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a float minimum or maximum of zeros with both signs",
        text: "the RTL's minimum and maximum take -0 and +0 for equal",
        remedy: "compare the bits if the sign matters",
    }
    SignallingNotEqual {
        name: "signalling-not-equal", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a signalling NaN in `vmfne`",
        text: "the RTL gives 0 for a signalling NaN",
        remedy: "invert the result of `vmfeq`",
    }
    LongDivision {
        name: "long-division", kind: Differs, revisions: BOTH, detection: Run,
        cause: "an integer division or remainder by 1",
        text: "the RTL miscounts its steps when it divides a magnitude of 2^31 or more by 1",
        remedy: "treat a divisor of 1 apart",
    }
    RemainderOverflow {
        name: "remainder-overflow", kind: Differs, revisions: BOTH, detection: Run,
        cause: "the remainder of -2^31 by -1",
        text: "the RTL's remainder of -2^31 by -1 is -2^31 if its last quotient was 0",
        remedy: "treat a divisor of -1 apart",
    }
    NarrowLocalStore {
        name: "narrow-local-store", kind: Differs, revisions: BOTH, detection: Run,
        cause: "a byte or half that is stored past the start of a word of local memory",
        text: "the RTL stores a byte or half to local memory rightly only at the start of a word",
        remedy: "repeat the value in every part of its register",
    }
    StoresToOneWord {
        name: "stores-to-one-word", kind: Differs, revisions: ONLY_2025, detection: Run,
        cause: "lanes of one instruction that store to one word of global memory",
        text: "lanes store to one word, and the RTL's data cache may mix their values or lose a byte",
        remedy: "let the lanes that share a word take turns",
    }
    GlobalOffsetCut {
        name: "global-offset-cut", kind: Differs, revisions: ONLY_2026, detection: Run,
        cause: "a read of a global id CSR with an offset of 2^16 or more",
        text: "the RTL keeps only 16 bits of the global offset",
        remedy: "compute the id from the local id",
    }
    LinearIdCut {
        name: "linear-id-cut", kind: Differs, revisions: ONLY_2026, detection: Run,
        cause: "a read of `CSR_GLL_ID` with rows or planes of 2^11 work-items or more",
        text: "the RTL keeps only 11 bits of the size of a row or a plane in the linear id",
        remedy: "compute the id from the local ids",
    }

    // Launches that it gets wrong whatever their code does.
    SurplusLanes {
        name: "surplus-lanes", kind: Differs, revisions: ONLY_2025, detection: Run,
        cause: "a local size that is not a multiple of the lanes",
        text: "the last warp is partial, and the RTL runs its surplus lanes too",
        remedy: "use our start-up code, which switches those lanes off",
    }
    LocalMemoryAliases {
        name: "local-memory-aliases", kind: Differs, revisions: ONLY_2025, detection: Run,
        cause: "over 32 KiB of local memory",
        text: "the RTL's local memory repeats every 32 KiB",
        remedy: "use less local memory",
    }
    SharedLocalArguments {
        name: "shared-local-arguments", kind: Differs, revisions: BOTH, detection: Run,
        cause: "`__local` arguments in a launch of several groups",
        text: "local buffers lie outside the RTL's local memory, so there all groups share them",
        remedy: "build the kernel with our compiler",
    }

    // The caches of its SMs are not coherent.
    IncoherentCaches {
        name: "incoherent-caches", kind: Differs, revisions: BOTH, detection: Check,
        cause: "a group that reads what another stored in the same launch",
        text: "the RTL's SMs do not see each other's stores during a launch",
        remedy: KEEP_GROUPS_APART,
    }
    SharedCacheLine {
        name: "shared-cache-line", kind: Differs, revisions: ONLY_2026, detection: Check,
        cause: "two groups that store to one cache line",
        text: "on the RTL one SM can undo the other's",
        remedy: KEEP_GROUPS_APART,
    }

    // A run does not watch for these, since that would slow every float kernel.
    FusedNotFinite {
        name: "fused-not-finite", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "a fused multiply-add with an infinity, a NaN or a product that overflows",
        text: "the RTL's fused multiply-add is wrong if an operand or the product is not finite",
        remedy: "keep the operands and the product finite",
    }
    QuotientOverflow {
        name: "quotient-overflow", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "a float division that overflows",
        text: "the RTL's quotient is wrong when it overflows",
        remedy: "scale the operands",
    }
    TinyQuotient {
        name: "tiny-quotient", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "a float division with a quotient just above the subnormals",
        text: "the RTL can lose the exponent of a quotient between 2^-126 and 2^-125",
        remedy: "scale the operands",
    }
    RootOfNegativeZero {
        name: "root-of-negative-zero", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "the square root of -0",
        text: "the RTL's root of -0 is +0",
        remedy: "copy the operand's sign to the result",
    }
    DividerRoundingMode {
        name: "divider-rounding-mode", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "a float division or root while the warps of an SM have different values in `frm`",
        text: "the RTL's divider rounds by the frm of whichever warp is at issue when it starts a pass",
        remedy: "set one mode in all warps, and then wait at a barrier",
    }

    // These show only in a log of the RTL.
    FixedLanes {
        name: "fixed-lanes", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "a launch with fewer lanes than the hardware has",
        text: "the RTL runs all the lanes that it was built with, whatever the launch asks for",
        remedy: "launch with the hardware's number of lanes",
    }
    UndeclaredLocalMemory {
        name: "undeclared-local-memory", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "several groups that use more local memory than they declare",
        text: "this is outside the local memory that the launch declares, so on the RTL groups overwrite it for each \
               other",
        remedy: "declare more local memory",
    }
    PrivateBaseStepped {
        name: "private-base-stepped", kind: Differs, revisions: BOTH, detection: Diff,
        cause: "several warps in a group that use much of their private memory",
        text: "the RTL also steps the private base from warp to warp, so a well-filled private memory overlaps the \
               next",
        remedy: "declare the private memory that is used times the warps of a group",
    }
    LostStoreHit {
        name: "lost-store-hit", kind: Differs, revisions: ONLY_2025, detection: Diff,
        cause: "a store that hits in the data cache during a fill",
        text: "the RTL's data cache can lose a store that hits while a line is filled",
        remedy: SPREAD_BUFFERS,
    }
    HitGetsMissOffsets {
        name: "hit-gets-miss-offsets", kind: Differs, revisions: ONLY_2025, detection: Diff,
        cause: "a load that hits while a miss returns and a store's answer holds the hit up",
        text: "the RTL's data cache can give a hit the offsets of a miss",
        remedy: SPREAD_BUFFERS,
    }

    // These depend on timing, and nothing detects them.
    IdReadUntracked {
        name: "id-read-untracked", kind: Differs, revisions: ONLY_2026, detection: Nothing,
        cause: "`csrr.v` close to another use of its register",
        text: "the RTL's scoreboard does not track csrr.v, so it waits for no earlier write and no later reader \
               waits for it",
        remedy: "read the register just before `csrr.v`, and any scalar CSR just after it",
    }
    LocalAnswerQueue {
        name: "local-answer-queue", kind: Hangs, revisions: BOTH, detection: Nothing,
        cause: "many warps with bank conflicts in local memory",
        text: "the queue of answers of the RTL's local memory overflows, and the access never ends",
        remedy: "spread the lanes over the banks",
    }
    EndlessInvalidation {
        name: "endless-invalidation", kind: Hangs, revisions: ONLY_2025, detection: Nothing,
        cause: "several groups that end together",
        text: "the RTL sends invalidations for ever",
        remedy: NO_REMEDY,
    }
    FillDeadlock {
        name: "fill-deadlock", kind: Hangs, revisions: BOTH, detection: Nothing,
        cause: "a fill that waits for room that only L2's next answer can make",
        text: "the RTL's data cache deadlocks",
        remedy: NO_REMEDY,
    }
    LostSecondMiss {
        name: "lost-second-miss", kind: Hangs, revisions: ONLY_2025, detection: Nothing,
        cause: "a second miss that stalls until its line has come and gone",
        text: "the RTL's data cache loses the miss",
        remedy: NO_REMEDY,
    }
    ReplayOverflow {
        name: "replay-overflow", kind: Hangs, revisions: ONLY_2026, detection: Nothing,
        cause: "more requests to replay than the data cache has entries for",
        text: "the replay table of the RTL's data cache overflows",
        remedy: NO_REMEDY,
    }
    DirtyEviction {
        name: "dirty-eviction", kind: Differs, revisions: BOTH, detection: Nothing,
        cause: "a dirty line that is evicted while the data cache's queue to L2 is full",
        text: "the RTL's data cache drops the line or sends it to the wrong place",
        remedy: NO_REMEDY,
    }
    L2DropsEviction {
        name: "l2-drops-eviction", kind: Differs, revisions: BOTH, detection: Nothing,
        cause: "an eviction while L2's result buffer is full",
        text: "the RTL's L2 drops the eviction",
        remedy: NO_REMEDY,
    }
    L2DropsFlushAnswer {
        name: "l2-drops-flush-answer", kind: Hangs, revisions: BOTH, detection: Nothing,
        cause: "the end of a flush while L2's result buffer is full",
        text: "the RTL's L2 drops its answer to the flush",
        remedy: NO_REMEDY,
    }
    L2SweepAddress {
        name: "l2-sweep-address", kind: Differs, revisions: BOTH, detection: Nothing,
        cause: "a sweep of L2",
        text: "the RTL's L2 can write a swept line to the wrong address, and answer a miss with another line's data",
        remedy: NO_REMEDY,
    }
}
