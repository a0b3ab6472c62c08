//! While the SMs are full, the dispatcher tries the waiting groups in vain, round and round. Once it has been seen to
//! come round it can sleep, and later make up only the part of a round.

#[derive(Default)]
pub enum Rest<State> {
    #[default]
    Working,
    /// Brent's cycle finding: `state` was seen in cycle `at`, and gives way to a later one after `patience` cycles.
    Watching { state: State, at: u64, patience: u64 },
    /// Cycle `after` was the last to run.
    Asleep { after: u64, period: u64 },
}

/// It covers a round on the presets.
const FIRST_PATIENCE: u64 = 64;

impl<State: PartialEq> Rest<State> {
    /// Call it at like moments of a search. Returns whether the search repeats itself from the end of this cycle on.
    pub fn begins(&mut self, now: u64, seen: State) -> bool {
        *self = match *self {
            Self::Watching { ref state, at, .. } if *state == seen => Self::Asleep { after: now, period: now - at },
            Self::Watching { at, patience, .. } if now - at < patience => return false,
            Self::Watching { patience, .. } => Self::Watching { state: seen, at: now, patience: 2 * patience },
            _ => Self::Watching { state: seen, at: now, patience: FIRST_PATIENCE },
        };
        matches!(self, Self::Asleep { .. })
    }

    /// Returns the cycles of searching that must run before cycle `now` does.
    pub fn end(&mut self, now: u64) -> u64 {
        match std::mem::take(self) {
            Self::Asleep { after, period } => (now - after - 1) % period,
            _ => 0,
        }
    }
}
