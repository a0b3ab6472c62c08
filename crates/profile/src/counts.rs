//! The counts that are kept for each instruction and buffer, and add up to those of lines, functions and launches.

use std::ops::AddAssign;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::cause::Stalls;

/// Returns `None` where there is nothing to divide by.
pub fn ratio(above: u64, below: u64) -> Option<f64> {
    (below > 0).then(|| above as f64 / below as f64)
}

pub fn share(part: u64, whole: u64) -> f64 {
    ratio(part, whole).unwrap_or(0.0)
}

/// Declares counters that add up. In JSON they are followed by the results of the methods named after `derived`.
macro_rules! counters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* } derived { $($method:ident),* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u64,)*
        }

        impl $name {
            pub fn is_empty(&self) -> bool {
                *self == Self::default()
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut map = serializer.serialize_map(None)?;
                $(map.serialize_entry(stringify!($field), &self.$field)?;)*
                $(map.serialize_entry(stringify!($method), &self.$method())?;)*
                map.end()
            }
        }
    };
}

counters! {
    /// Loads and stores that go through the data cache. An access makes a request for each line that it touches.
    Global {
        accesses,
        requests,
        /// The accesses would need this many requests if their lanes' addresses were consecutive and aligned.
        fewest_requests,
        /// The bytes are those that the lanes asked for, and not whole lines.
        read_bytes,
        written_bytes,
        served_by_l1,
        served_by_l2,
        served_by_dram,
    } derived { requests_per_access, l1_hit_rate }
}

impl Global {
    pub fn requests_per_access(&self) -> Option<f64> {
        ratio(self.requests, self.accesses)
    }

    pub fn l1_hit_rate(&self) -> Option<f64> {
        ratio(self.served_by_l1, self.served_by_l1 + self.served_by_l2 + self.served_by_dram)
    }
}

counters! {
    /// Loads and stores of local memory, which serves them in passes.
    Local { accesses, passes, fewest_passes, } derived { bank_conflicts, passes_per_access }
}

impl Local {
    pub fn bank_conflicts(&self) -> u64 {
        self.passes.saturating_sub(self.fewest_passes)
    }

    pub fn passes_per_access(&self) -> Option<f64> {
        ratio(self.passes, self.accesses)
    }
}

counters! {
    /// Vector branches.
    Branching {
        executed,
        divergent,
        /// These are the lanes that the branches switched off, summed over the instructions that ran without them.
        idle_lanes,
    } derived { divergence }
}

impl Branching {
    pub fn divergence(&self) -> Option<f64> {
        ratio(self.divergent, self.executed)
    }
}

counters! {
    /// The traffic of L2 and DRAM.
    L2AndDram { l2_hits, l2_misses, dram_read_bytes, dram_written_bytes, } derived { l2_hit_rate }
}

impl L2AndDram {
    pub fn l2_hit_rate(&self) -> Option<f64> {
        ratio(self.l2_hits, self.l2_hits + self.l2_misses)
    }

    pub fn dram_bytes(&self) -> u64 {
        self.dram_read_bytes + self.dram_written_bytes
    }
}

/// A whole launch's use of memory.
#[derive(Debug, Clone, Serialize)]
pub struct Memory {
    #[serde(flatten)]
    pub global: Global,
    #[serde(flatten)]
    pub l2_and_dram: L2AndDram,
    pub local: Local,
    pub fetches: u64,
    /// These fetches found their warp's buffer full, and were made again.
    pub refused_fetches: u64,
    /// A warp that misses asks again every few cycles, so each line from L2 counts as one miss.
    pub l1i_hit_rate: Option<f64>,
    pub code_lines_from_l2: u64,
    pub flushes: u64,
    pub flush_cycles: u64,
}

/// The counts of one instruction, or their sum over several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub executed: u64,
    pub thread_instructions: u64,
    /// Warps spent these cycles at the instruction.
    #[serde(serialize_with = "Stalls::serialize_sparse")]
    pub stalls: Stalls,
    /// This is like `stalls`, but a wait for a result or a unit counts at the instruction that caused the wait.
    #[serde(serialize_with = "Stalls::serialize_sparse")]
    pub cost: Stalls,
    #[serde(skip_serializing_if = "Global::is_empty")]
    pub global: Global,
    #[serde(skip_serializing_if = "Local::is_empty")]
    pub local: Local,
    #[serde(skip_serializing_if = "Branching::is_empty")]
    pub branch: Branching,
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.executed += other.executed;
        self.thread_instructions += other.thread_instructions;
        self.stalls += other.stalls;
        self.cost += other.cost;
        self.global += other.global;
        self.local += other.local;
        self.branch += other.branch;
    }
}

impl<'a> std::iter::Sum<&'a Self> for Tally {
    fn sum<I: Iterator<Item = &'a Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        for tally in tallies {
            sum += tally;
        }
        sum
    }
}
