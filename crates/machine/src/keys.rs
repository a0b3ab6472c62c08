//! Every key, declared once: its field in [`Machine`], its meaning and its values.

use serde::{Serialize, Serializer};

use crate::domain::Domain::{self, Choice, PowerOfTwo, Range, Switch};

pub struct Key {
    pub name: &'static str,
    pub section: &'static str,
    /// The key's description, with one string for each line.
    pub meaning: &'static [&'static str],
    pub domain: Domain,
    /// What the value `"auto"` gives, if the key takes it. Upstream derives these parameters from others too.
    pub(super) auto: Option<fn(&Machine) -> u32>,
    pub(super) get: fn(&Machine) -> u32,
    pub(super) set: fn(&mut Machine, u32),
}

impl Key {
    pub fn value(&self, machine: &Machine) -> toml::Value {
        self.domain.show((self.get)(machine))
    }

    /// Describes in words the values that the key takes.
    pub fn values(&self) -> String {
        format!("{}{}", self.domain, if self.auto.is_some() { ", or auto" } else { "" })
    }
}

impl Serialize for Machine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(KEYS.iter().map(|key| (key.name, key.value(self))))
    }
}

trait FromCode {
    fn from_code(code: u32) -> Self;
}

impl FromCode for u32 {
    fn from_code(code: u32) -> Self {
        code
    }
}

impl FromCode for bool {
    fn from_code(code: u32) -> Self {
        code != 0
    }
}

macro_rules! choices {
    ($($name:ident { $($variant:ident = $text:literal),* })*) => {$(
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            $($variant),*
        }

        impl $name {
            const DOMAIN: Domain = Choice(&[$($text),*]);
        }

        impl FromCode for $name {
            fn from_code(code: u32) -> Self {
                [$(Self::$variant),*][code as usize]
            }
        }
    )*};
}

choices! {
    Revision { Ventus2025 = "ventus-2025", Ventus2026 = "ventus-2026" }
    FetchPolicy { LowestFirst = "lowest-first", RoundRobin = "round-robin" }
    WarpScheduler { RoundRobin = "round-robin", LowestFirst = "lowest-first", GreedyThenOldest = "greedy-then-oldest" }
    DataCacheDesign { Stalling = "stalling", Replaying = "replaying" }
    L1Replacement { MirroredLru = "mirrored-lru", Lru = "lru" }
    L2Replacement { Random = "random", Lru = "lru" }
}

macro_rules! keys {
    (@auto) => { None };
    (@auto $rule:expr) => { Some($rule) };
    ($($section:literal { $($(#[doc = $line:literal])+ $name:ident: $type:ty = $domain:expr $(, auto $rule:expr)?;)* })*) => {
        /// A machine with every key resolved and within its domain. [`super::MachineSpec`] makes one.
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Machine {
            $($($(#[doc = $line])+ pub $name: $type,)*)*
        }

        impl Machine {
            /// A machine with every key at zero, for the first preset to fill in.
            pub(super) fn blank() -> Self {
                Self { $($($name: FromCode::from_code(0),)*)* }
            }
        }

        pub static KEYS: &[Key] = &[$($(Key {
            name: stringify!($name),
            section: $section,
            meaning: &[$($line.trim_ascii()),+],
            domain: $domain,
            auto: keys!(@auto $($rule)?),
            get: |machine| machine.$name as u32,
            set: |machine, code| machine.$name = FromCode::from_code(code),
        },)*)*];
    };
}

keys! {
    "Shape" {
        /// Which instructions there are, and which commit's faults the report warns of. It changes no cycle.
        revision: Revision = Revision::DOMAIN;
        /// The number of streaming multiprocessors (SMs), which are the GPU's cores.
        sms: u32 = Range(1, 64);
        /// Warps that an SM holds at once.
        warps_per_sm: u32 = Range(1, 64);
        /// Work-items in a warp.
        lanes: u32 = Range(4, 32);
        /// Work-groups that an SM holds at once.
        groups_per_sm: u32 = Range(1, 64);
        /// Vector registers in an SM. Auto is 128 for each warp.
        vector_registers: u32 = Range(1, 1 << 20), auto |machine| 128 * machine.warps_per_sm;
        /// Scalar registers in an SM. Auto is 256 for each warp.
        scalar_registers: u32 = Range(1, 1 << 20), auto |machine| 256 * machine.warps_per_sm;
        /// Bytes of local memory in an SM, which its resident work-groups share.
        local_memory_bytes: u32 = Range(0, 1 << 28);
        /// The clock in MHz, which turns cycles into the times that an OpenCL program measures. It changes no cycle.
        clock_mhz: u32 = Range(1, 10_000);
    }
    "Dispatch" {
        /// Work-groups that wait in the dispatcher and are tried in turn.
        pending_groups: u32 = Range(1, 64);
        /// Work-item ids that the dispatcher computes in a cycle before it starts a warp. With 0 it computes none.
        thread_ids_per_cycle: u32 = Range(0, 32);
        /// Private memory belongs to an SM's group slot, not to the work-group, so later groups reuse its lines.
        private_memory_by_slot: bool = Switch;
        /// Cycles between two launches, in which the caches finish their flushes. They count for neither launch.
        launch_gap: u32 = Range(0, 1_000_000);
    }
    "Pipeline" {
        /// Instructions in one aligned fetch.
        fetch_width: u32 = PowerOfTwo(1, 4);
        /// Which warp fetches. With lowest-first, a warp that misses starves those above it.
        fetch_policy: FetchPolicy = FetchPolicy::DOMAIN;
        /// Fetches that each warp can queue, besides the one that it issues from.
        instruction_buffer: u32 = Range(1, 16);
        /// Which ready warp issues, on each of the scalar and vector paths.
        warp_scheduler: WarpScheduler = WarpScheduler::DOMAIN;
        /// Instructions that can gather operands at once. Auto is one for each warp, up to 32.
        operand_collectors: u32 = Range(1, 32), auto |machine| machine.warps_per_sm.min(32);
        /// Banks in each of the two register files. A bank serves one read in a cycle.
        register_banks: u32 = PowerOfTwo(1, 16);
        /// Lanes that divide or take a root at once. Auto is a quarter of the lanes.
        sfu_lanes: u32 = Range(1, 32), auto |machine| machine.lanes / 4;
        /// Loads and stores in flight in an SM. Auto is one for each warp.
        lsu_entries: u32 = Range(1, 64), auto |machine| machine.warps_per_sm;
        /// Loads and stores in flight for one warp.
        lsu_entries_per_warp: u32 = Range(1, 64);
        /// Banks of local memory. A bank serves one lane in a cycle. Auto is one for each lane.
        local_memory_banks: u32 = PowerOfTwo(1, 64), auto |machine| machine.lanes.next_power_of_two();
    }
    "Estimates for instructions that the RTL lacks" {
        /// Cycles from a shuffle entering its unit to its writeback.
        shuffle_latency: u32 = Range(1, 1000);
        /// Cycles from a conversion between f32 and a 16-bit float entering its unit to its writeback.
        convert_latency: u32 = Range(1, 1000);
        /// Cycles from packed f16x2 or bf16x2 arithmetic entering its unit to its writeback.
        packed_latency: u32 = Range(1, 1000);
        /// Cycles from an approximate function's last pass to its writeback. A pass does sfu_lanes lanes in a cycle.
        approximate_latency: u32 = Range(1, 1000);
        /// Cycles from the last multiply-adds of an mma to the writeback of its first register.
        mma_latency: u32 = Range(1, 1000);
        /// Multiply-adds of mma that an SM starts in a cycle.
        mma_multiply_adds: u32 = Range(1, 4096);
    }
    "Instruction cache" {
        /// Bytes in a line of every cache, which is also the unit of transfer from memory.
        line_bytes: u32 = PowerOfTwo(16, 1024);
        /// Sets of each SM's instruction cache.
        l1i_sets: u32 = PowerOfTwo(2, 4096);
        /// Ways in each set of the instruction cache.
        l1i_ways: u32 = Range(1, 16);
        /// Lines that the instruction cache can await at once.
        l1i_mshrs: u32 = Range(1, 32);
        /// Fetches recorded for each awaited line. A fill takes a cycle for each.
        l1i_mshr_targets: u32 = Range(1, 16);
    }
    "Data cache" {
        /// A request that cannot be served stalls those behind it (f585380), or steps aside to be replayed (4aa6893).
        l1d_design: DataCacheDesign = DataCacheDesign::DOMAIN;
        /// Sets of each SM's data cache.
        l1d_sets: u32 = PowerOfTwo(1, 4096);
        /// Ways in each set of the data cache.
        l1d_ways: u32 = Range(1, 16);
        /// The RTL finds the least recently used way, then evicts its mirror image: of two ways, the most recent.
        l1d_replacement: L1Replacement = L1Replacement::DOMAIN;
        /// Lines that the data cache can await at once.
        l1d_mshrs: u32 = Range(1, 32);
        /// Requests that can wait for one line.
        l1d_mshr_targets: u32 = Range(1, 16);
        /// Writes that the data cache can have sent without L2 having acknowledged them.
        l1d_write_entries: u32 = Range(1, 32);
        /// Requests that can wait to be replayed, in the replaying design.
        l1d_replay_entries: u32 = Range(1, 32);
    }
    "L2 and memory" {
        /// Sets of L2, which all SMs share.
        l2_sets: u32 = PowerOfTwo(2, 16384);
        /// Ways in each set of L2.
        l2_ways: u32 = PowerOfTwo(1, 32);
        /// The RTL evicts a pseudo-random way, even if another is empty.
        l2_replacement: L2Replacement = L2Replacement::DOMAIN;
        /// Misses that L2 can hold, whether they are to one line or to many.
        l2_mshrs: u32 = Range(1, 64);
        /// Writes whose data L2 can hold.
        l2_write_entries: u32 = Range(1, 64);
        /// Writes in flight that the atomic unit before L2 can track. With 0 there is no such unit.
        l2_tracked_writes: u32 = Range(0, 64);
        /// L2's one-entry result buffer can empty and fill in the same cycle.
        l2_pipelined_results: bool = Switch;
        /// Cycles from memory taking a request to its answer. The wires to L2 and back add 4.
        memory_latency: u32 = Range(1, 10_000);
        /// Requests that memory works on at once.
        memory_slots: u32 = Range(1, 64);
        /// The fewest cycles between two lines that memory takes. This sets its bandwidth.
        memory_interval: u32 = Range(1, 1000);
    }
    "Quirks of the RTL" {
        /// The end of every work-group empties its SM's data cache and sweeps L2. Otherwise only a launch's end does.
        flush_at_group_end: bool = Switch;
        /// The stalling data cache asks for a second sweep when the first is answered.
        l1d_repeats_flush: bool = Switch;
        /// L2's sweep counter has a bit too many, so that every sweep but the first takes twice as long.
        l2_sweep_overrun: bool = Switch;
        /// The instruction cache fills only its first way.
        l1i_fills_one_way: bool = Switch;
        /// The first launch starts while the caches still clear themselves after reset, a set in each cycle.
        reset_wait: bool = Switch;
        /// The atomic unit frees its first entry whichever write is acknowledged, so it soon admits only two at a time.
        l2_tracked_writes_leak: bool = Switch;
        /// The dispatcher sees a work-group's register totals modulo 512.
        register_totals_wrap: bool = Switch;
    }
}
