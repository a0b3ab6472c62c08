//! Which branch is to blame for each lane that sits an instruction out.

use crate::sites::{SiteId, Sites};

/// Counts the idle lanes of one warp.
#[derive(Clone, Default)]
pub struct DivergenceCounter {
    /// These branches have split the warp and not yet joined. The outermost is first, and each has the mask before it.
    open: Vec<(SiteId, u32)>,
    mask: u32,
    /// The warp has run this many instructions since its mask last changed.
    instructions: u64,
}

impl DivergenceCounter {
    pub fn new(mask: u32) -> Self {
        Self { mask, ..Self::default() }
    }

    #[inline(always)]
    pub fn add_instructions(&mut self, site: SiteId, instructions: u32, next_mask: u32, sites: &mut Sites) {
        self.instructions += u64::from(instructions);
        if self.mask != next_mask {
            self.change_mask(site, self.mask, next_mask, sites);
        }
    }

    /// Charges the lanes that were idle in the instructions so far to the branches that switched them off.
    pub fn charge(&mut self, sites: &mut Sites) {
        let instructions = std::mem::take(&mut self.instructions);
        let mut inner = self.mask;
        for &(branch, outer) in self.open.iter().rev() {
            sites[branch].tally.branch.idle_lanes += instructions * u64::from((outer & !inner).count_ones());
            inner = outer;
        }
    }

    fn change_mask(&mut self, site: SiteId, mask: u32, next_mask: u32, sites: &mut Sites) {
        self.charge(sites);
        self.mask = next_mask;
        // A branch keeps some of the lanes. A join goes on with the others, or with all.
        if next_mask & !mask == 0 {
            sites[site].tally.branch.divergent += 1;
            self.open.push((site, mask));
        } else {
            self.open.pop_if(|(_, outer)| *outer == next_mask);
        }
    }
}
