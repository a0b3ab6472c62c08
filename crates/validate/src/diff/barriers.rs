//! Checks that no warp leaves a barrier before the rest of its group has reached it.

use std::collections::BTreeMap;

/// The barriers that some warps have yet to pass. The key is the group's index and how many barriers it has passed.
#[derive(Default)]
pub struct Barriers(BTreeMap<(u32, u64), Crossing>);

/// The warp and line of the last arrival and of the first departure so far.
#[derive(Default)]
pub struct Crossing {
    pub last_in: Option<(u32, u64)>,
    pub first_out: Option<(u32, u64)>,
    departures: u32,
}

impl Barriers {
    /// Takes a warp's lines at a barrier and just after it. Returns the crossing if it is now seen to be out of order.
    pub fn cross(
        &mut self,
        key: (u32, u64),
        warp: u32,
        [arrival, departure]: [u64; 2],
        warps: u32,
    ) -> Option<Crossing> {
        let mut crossing = self.0.remove(&key).unwrap_or_default();
        crossing.last_in = crossing.last_in.filter(|&(_, line)| line > arrival).or(Some((warp, arrival)));
        crossing.first_out = crossing.first_out.filter(|&(_, line)| line < departure).or(Some((warp, departure)));
        crossing.departures += 1;
        if crossing.first_out?.1 < crossing.last_in?.1 {
            return Some(crossing);
        }
        if crossing.departures < warps {
            self.0.insert(key, crossing);
        }
        None
    }
}
