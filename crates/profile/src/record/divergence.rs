//! Which branch is to blame for each lane that sits an instruction out.

use super::sites::{SiteId, Sites};

/// One warp's branches that have split it and have yet to join, outermost first.
#[derive(Clone, Default)]
pub struct Splits {
    /// Each with the mask before it.
    open: Vec<(SiteId, u32)>,
    /// The mask, and the instructions since it last changed.
    mask: u32,
    instructions: u64,
}

impl Splits {
    pub fn new(mask: u32) -> Self {
        Self { mask, ..Self::default() }
    }

    #[inline(always)]
    pub fn run(&mut self, site: SiteId, instructions: u32, next_mask: u32, sites: &mut Sites) {
        self.instructions += u64::from(instructions);
        if self.mask != next_mask {
            self.change_mask(site, self.mask, next_mask, sites);
        }
    }

    /// Charges the instructions so far. Only a warp that is cut short ends with any to charge.
    pub fn settle(&mut self, sites: &mut Sites) {
        let instructions = std::mem::take(&mut self.instructions);
        let mut inner = self.mask;
        for &(branch, outer) in self.open.iter().rev() {
            sites[branch].tally.branch.idle_lanes += instructions * u64::from((outer & !inner).count_ones());
            inner = outer;
        }
    }

    fn change_mask(&mut self, site: SiteId, mask: u32, next_mask: u32, sites: &mut Sites) {
        self.settle(sites);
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
