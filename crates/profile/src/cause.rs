//! What a resident warp can spend a cycle on.

use std::collections::HashMap;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $key:literal $label:literal)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            /// Each variant is at the index of its discriminant.
            pub const ALL: [Self; [$($key),*].len()] = [$(Self::$variant),*];

            /// The name that JSON reports use.
            pub fn key(self) -> &'static str {
                [$($key),*][self as usize]
            }

            pub fn label(self) -> &'static str {
                [$($label),*][self as usize]
            }
        }
    };
}

named! {
    /// The reason for one cycle of one warp. `docs/profiling.md` defines each.
    Cause {
        Issued "issued" "issued"
        Collector "collector" "operand collector"
        NotChosen "not_chosen" "not chosen"
        Fetch "fetch" "instruction fetch"
        Branch "branch" "branch"
        Alu "dependence_alu" "result from the ALU"
        Multiplier "dependence_multiplier" "result from the multiplier"
        Fpu "dependence_fpu" "result from the FPU"
        Sfu "dependence_sfu" "result from the SFU"
        Tensor "dependence_tensor" "result from the tensor core"
        LocalMemory "dependence_local_memory" "data from local memory"
        L1 "dependence_l1" "data from L1"
        L2 "dependence_l2" "data from L2"
        Dram "dependence_dram" "data from DRAM"
        BusyLsu "busy_lsu" "LSU busy"
        BusySfu "busy_sfu" "SFU busy"
        BusyOther "busy_other" "another unit or the path busy"
        Barrier "barrier" "barrier"
        Flush "flush" "cache flush"
    }
}

named! {
    /// Causes that share a colour.
    Family {
        Issued "issued" "issued"
        Collector "collector" "operand collector"
        NotChosen "not_chosen" "not chosen"
        Control "control" "fetch and branch"
        Arithmetic "arithmetic" "arithmetic result"
        Memory "memory" "memory data"
        Busy "busy" "unit busy"
        Barrier "barrier" "barrier"
        Flush "flush" "cache flush"
    }
}

impl Cause {
    #[inline]
    pub fn family(self) -> Family {
        match self {
            Self::Issued => Family::Issued,
            Self::Collector => Family::Collector,
            Self::NotChosen => Family::NotChosen,
            Self::Fetch | Self::Branch => Family::Control,
            Self::Alu | Self::Multiplier | Self::Fpu | Self::Sfu | Self::Tensor => Family::Arithmetic,
            Self::LocalMemory | Self::L1 | Self::L2 | Self::Dram => Family::Memory,
            Self::BusyLsu | Self::BusySfu | Self::BusyOther => Family::Busy,
            Self::Barrier => Family::Barrier,
            Self::Flush => Family::Flush,
        }
    }
}

/// Warp cycles by cause.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stalls([u64; Cause::ALL.len()]);

impl Stalls {
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub fn sum(&self, causes: &[Cause]) -> u64 {
        causes.iter().map(|&cause| self[cause]).sum()
    }

    /// The causes that have any cycles, most first.
    pub fn ranked(&self) -> Vec<(Cause, u64)> {
        let mut ranked: Vec<_> = Cause::ALL.into_iter().zip(self.0).filter(|&(_, cycles)| cycles > 0).collect();
        ranked.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        ranked
    }

    /// Leaves out the causes that have no cycles, since the many rows of a table would otherwise be mostly zeros.
    pub fn serialize_sparse<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shown = Cause::ALL.into_iter().filter(|&cause| self[cause] > 0 || cause == Cause::Issued);
        serializer.collect_map(shown.map(|cause| (cause.key(), self[cause])))
    }
}

impl<'de> Deserialize<'de> for Stalls {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_key = HashMap::<String, u64>::deserialize(deserializer)?;
        Ok(Self(Cause::ALL.map(|cause| by_key.get(cause.key()).copied().unwrap_or(0))))
    }
}

impl Serialize for Stalls {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Cause::ALL.map(|cause| (cause.key(), self[cause])))
    }
}

impl Index<Cause> for Stalls {
    type Output = u64;

    fn index(&self, cause: Cause) -> &u64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<Cause> for Stalls {
    fn index_mut(&mut self, cause: Cause) -> &mut u64 {
        &mut self.0[cause as usize]
    }
}

impl AddAssign for Stalls {
    fn add_assign(&mut self, other: Self) {
        for (sum, cycles) in self.0.iter_mut().zip(other.0) {
            *sum += cycles;
        }
    }
}
