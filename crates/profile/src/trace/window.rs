//! The part of a launch that its timeline and traces show.

use std::ops::Range;
use std::str::FromStr;

use ventus_base::Error;
use ventus_machine::Machine;
use ventus_timing::{bit, members};

/// The cycles, SMs and warp slots to trace. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// The cycles count from each launch's start.
    pub cycles: Option<CycleRange>,
    pub sms: Option<Selection>,
    pub slots: Option<Selection>,
}

/// A range that is written `FROM:TO`, and does not include cycle TO. Either end may be left out.
#[derive(Debug, Clone)]
pub struct CycleRange(Range<u64>);

/// A set of numbers below 64, which is written like `0,4-7`.
#[derive(Debug, Clone, Copy)]
pub struct Selection(u64);

/// A window on one launch of one machine.
#[derive(Debug, Clone)]
pub struct View {
    /// The cycles of a view count from reset.
    pub launch_start: u64,
    pub cycles: Range<u64>,
    pub sms: u64,
    pub slots: u64,
}

impl Window {
    pub fn view(&self, machine: &Machine, launch_start: u64) -> Result<View, Error> {
        let select = |selection: Option<Selection>, flag: &str, key: &str, count: u32| {
            let all = u64::MAX >> (u64::BITS - count);
            match selection.and_then(|Selection(set)| members(set & !all).next()) {
                Some(beyond) => {
                    Err(Error::new(format!("{flag} {beyond}: they count from 0, and the machine has {key} = {count}")))
                }
                None => Ok(selection.map_or(all, |Selection(set)| set)),
            }
        };
        let cycles = self.cycles.as_ref().map_or(0..u64::MAX, |range| range.0.clone());
        Ok(View {
            launch_start,
            cycles: launch_start.saturating_add(cycles.start)..launch_start.saturating_add(cycles.end),
            sms: select(self.sms, "--sm", "sms", machine.sms)?,
            slots: select(self.slots, "--warp", "warps_per_sm", machine.warps_per_sm)?,
        })
    }
}

impl View {
    #[inline]
    pub fn has_sm(&self, sm: u8) -> bool {
        self.sms & bit(sm.into()) != 0
    }

    #[inline]
    pub fn has_warp(&self, sm: u8, slot: usize) -> bool {
        self.has_sm(sm) && self.slots & bit(slot) != 0
    }

    /// Returns the part of `cycles` that is in the view, if any is.
    #[inline]
    pub fn clip(&self, cycles: Range<u64>) -> Option<Range<u64>> {
        Some(cycles.start.max(self.cycles.start)..cycles.end.min(self.cycles.end)).filter(|part| !part.is_empty())
    }
}

impl FromStr for CycleRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected FROM:TO in cycles, such as 1000:3000; either may be left out";
        let bound = |text: &str, default: u64| match text.trim().replace(['_', ','], "").as_str() {
            "" => Ok(default),
            number => number.parse().map_err(|_| FORM),
        };
        let (from, to) = text.split_once(':').ok_or(FORM)?;
        let range = bound(from, 0)?..bound(to, u64::MAX)?;
        if range.is_empty() { Err("FROM must be below TO") } else { Ok(Self(range)) }
    }
}

impl FromStr for Selection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<usize>().ok().filter(|&number| number < 64);
        let mut set = 0;
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (number(first), number(last)) {
                (Some(first), Some(last)) if first <= last => set |= (first..=last).map(bit).sum::<u64>(),
                _ => return Err("expected numbers from 0 to 63, such as 0,4-7"),
            }
        }
        Ok(Self(set))
    }
}
