//! While the SMs are full, the dispatcher tries the same waiting groups again and again. Once its state is seen to
//! repeat, it can sleep. When it wakes, it has to catch up on only the part of a round that is left over.

#[derive(Default)]
pub enum SearchLoop<State> {
    #[default]
    Working,
    /// Brent's algorithm looks for a repeat of `state`, which was seen in cycle `at`. A later state replaces it after
    /// `window` cycles.
    Watching { state: State, at: u64, window: u64 },
    /// The search repeats every `period` cycles, and cycle `after` was the last to run.
    Asleep { after: u64, period: u64 },
}

/// This is long enough for one round of the search on the presets.
const FIRST_WINDOW: u64 = 64;

impl<State: PartialEq> SearchLoop<State> {
    /// Takes the search's state, always at the same step of trying a group. Returns whether the search has begun to
    /// repeat, so that the dispatcher can sleep after this cycle.
    pub fn sleeps_after(&mut self, now: u64, seen: State) -> bool {
        *self = match *self {
            Self::Watching { ref state, at, .. } if *state == seen => Self::Asleep { after: now, period: now - at },
            Self::Watching { at, window, .. } if now - at < window => return false,
            Self::Watching { window, .. } => Self::Watching { state: seen, at: now, window: 2 * window },
            _ => Self::Watching { state: seen, at: now, window: FIRST_WINDOW },
        };
        matches!(self, Self::Asleep { .. })
    }

    /// Ends any sleep. Returns how many cycles of searching must be caught up before cycle `now` runs.
    pub fn wake(&mut self, now: u64) -> u64 {
        match std::mem::take(self) {
            Self::Asleep { after, period } => (now - after - 1) % period,
            _ => 0,
        }
    }
}
