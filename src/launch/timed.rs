//! Which of a job's launches go through the timing model. The rest run functionally, on the same memory.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::job::Job;
use crate::{Error, Mode, Options};

/// A list such as `3,10-12,40-,gemm`: launches by number, from 1 and counting repeats, or by their kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice(Vec<Item>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Item {
    Numbers(RangeInclusive<usize>),
    Kernel(String),
}

impl FromStr for Choice {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let item = |text: &str| {
            if text.starts_with(|c: char| !c.is_ascii_digit() && c != '-') {
                return Ok(Item::Kernel(text.to_owned()));
            }
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let last = if last.is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
            match (first.trim().parse(), last) {
                (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Item::Numbers(first..=last)),
                _ => Err(Error::new(format!("`{text}` is no launch number from 1, range of them, or kernel's name"))),
            }
        };
        list.split(',').map(str::trim).map(item).collect::<Result<_, _>>().map(Self)
    }
}

impl Item {
    fn covers(&self, number: usize, kernel: &str) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.contains(&number),
            Self::Kernel(name) => name == kernel,
        }
    }
}

impl Job {
    /// For each step, whether each of its repeats is timed.
    #[doc(hidden)]
    pub fn timed_launches(&self, options: &Options) -> Result<Vec<Vec<bool>>, Error> {
        if let Some(choice) = &options.timed {
            self.check_choice(choice).map_err(|error| error.within("--timed"))?;
        }
        let times_unmarked = !self.marked_timed.values().any(|&is_timed| is_timed);
        let mut numbers = 1..;
        let steps = self.steps.iter().enumerate().map(|(index, (step, repeats))| {
            let is_timed = |number| match (options.mode, &options.timed) {
                (Mode::Functional, _) => false,
                (Mode::Timed, Some(Choice(items))) => items.iter().any(|it| it.covers(number, self.kernel_of(step))),
                (Mode::Timed, None) => self.marked_timed.get(&index).copied().unwrap_or(times_unmarked),
            };
            numbers.by_ref().take(*repeats as usize).map(is_timed).collect()
        });
        Ok(steps.collect())
    }

    fn check_choice(&self, Choice(items): &Choice) -> Result<(), Error> {
        let launches: usize = self.steps.iter().map(|(_, repeats)| *repeats as usize).sum();
        let kernels: BTreeSet<_> = self.steps.iter().map(|(step, _)| self.kernel_of(step)).collect();
        items.iter().try_for_each(|item| match item {
            Item::Numbers(numbers) if *numbers.start() > launches => {
                Err(Error::new(format!("there is no launch {}; the last is number {launches}", numbers.start())))
            }
            Item::Kernel(name) if !kernels.contains(name.as_str()) => {
                let kernels = Vec::from_iter(kernels.iter().copied()).join(", ");
                Err(Error::new(format!("no launch is of `{name}`; the kernels are {kernels}")))
            }
            _ => Ok(()),
        })
    }
}
