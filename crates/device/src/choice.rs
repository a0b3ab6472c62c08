//! Which launches go through the timing model. The rest run functionally, on the same memory.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

use ventus_base::Error;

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

impl Choice {
    pub fn covers(&self, number: usize, kernel: &str) -> bool {
        self.0.iter().any(|item| match item {
            Item::Numbers(numbers) => numbers.contains(&number),
            Item::Kernel(name) => name == kernel,
        })
    }

    /// Refuses a list that names a launch which will never come.
    pub fn check(&self, launches: usize, kernels: &BTreeSet<&str>) -> Result<(), Error> {
        self.0.iter().try_for_each(|item| match item {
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
