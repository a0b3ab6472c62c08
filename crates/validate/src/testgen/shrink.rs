//! Cuts a failing case down until no single cut keeps it failing.

use std::collections::BTreeSet;

use ventus_base::Error;

use super::case::Case;
use super::program::{flatten, remove};

impl Case {
    /// Shrinks the case. `still_fails` is asked about each smaller one, and the last that still fails is returned.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Self) -> Result<bool, Error>) -> Result<Self, Error> {
        let mut attempt = |case: &mut Self, smaller: Self| {
            // A cut changes later values, and must not trade the failure for a known one.
            let is_kept = smaller.trial_run()?.1.is_empty() && still_fails(&smaller)?;
            if is_kept {
                *case = smaller;
            }
            Ok::<_, Error>(is_kept)
        };
        let mut chunk = self.node_ids().len();
        // Fewer warps make every later try quicker, so they come first as well as last.
        self.shrink_shape(&mut attempt)?;
        loop {
            chunk = chunk.div_ceil(2).max(1);
            let (mut end, mut has_cut) = (self.node_ids().len(), false);
            // Cuts start from the end, since nothing that comes after a failure can matter to it.
            while end > 0 {
                let start = end.saturating_sub(chunk);
                let mut smaller = self.clone();
                remove(&mut smaller.body, &self.node_ids()[start..end].iter().copied().collect::<BTreeSet<_>>());
                has_cut |= attempt(&mut self, smaller)?;
                end = start;
            }
            if chunk == 1 && !has_cut && !self.shrink_shape(&mut attempt)? {
                return Ok(self);
            }
        }
    }

    fn node_ids(&self) -> Vec<u32> {
        flatten(&self.body).iter().map(|node| node.id).collect()
    }

    /// Tries fewer groups and warps. Returns whether the case got smaller.
    fn shrink_shape(
        &mut self,
        attempt: &mut impl FnMut(&mut Self, Self) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let before = (self.frame.groups, self.frame.warps);
        if self.frame.groups != [1; 3] {
            let mut smaller = self.clone();
            smaller.frame.groups = [1; 3];
            attempt(self, smaller)?;
        }
        for warps in [1, 2, 4].into_iter().filter(|&warps| warps < before.1) {
            let mut smaller = self.clone();
            smaller.frame.warps = warps;
            let need_more = flatten(&self.body).into_iter().filter(|node| node.warps_needed > warps);
            remove(&mut smaller.body, &need_more.map(|node| node.id).collect());
            if attempt(self, smaller)? {
                break;
            }
        }
        Ok(before != (self.frame.groups, self.frame.warps))
    }
}
