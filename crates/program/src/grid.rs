//! The shape of a launch, in work-items.

use std::str::FromStr;

use ventus_base::Error;

use crate::element::{parse_u32, split_list};
use crate::layout::{MAX_GROUP_ITEMS, MAX_WORK_ITEMS};

/// One to three numbers, written `X[,Y[,Z]]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extents(Vec<u32>);

impl Extents {
    pub fn new(values: &[u32]) -> Result<Self, Error> {
        match values.len() {
            1..=3 => Ok(Self(values.to_vec())),
            count => Err(Error::new(format!("a launch has one to three dimensions, not {count}"))),
        }
    }

    /// The power of two that they spell if the commas are read as grouping digits, as in `65,536`.
    pub fn as_grouped_power_of_two(&self) -> Option<u64> {
        let [first, rest @ ..] = self.0.as_slice() else { return None };
        if rest.is_empty() || *first >= 1000 || !rest.iter().all(|group| (100..1000).contains(group)) {
            return None;
        }
        let number = self.0.iter().fold(0, |number, &group| number * 1000 + u64::from(group));
        number.is_power_of_two().then_some(number)
    }

    fn padded_with(&self, rest: u32) -> [u32; 3] {
        std::array::from_fn(|dimension| self.0.get(dimension).copied().unwrap_or(rest))
    }
}

impl FromStr for Extents {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::new(&split_list(text)?.into_iter().map(parse_u32).collect::<Result<Vec<_>, _>>()?)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u32,
    pub global: [u32; 3],
    /// `None` leaves it to the machine.
    pub local: Option<[u32; 3]>,
    pub offset: [u32; 3],
}

impl Grid {
    pub fn new(global: &Extents, local: Option<&Extents>, offset: Option<&Extents>) -> Result<Self, Error> {
        let dimensions = global.0.len();
        let (global, local) = (global.padded_with(1), local.map(|local| local.padded_with(1)));
        let offset = offset.map_or([0; 3], |offset| offset.padded_with(0));
        for (dimension, axis) in ['x', 'y', 'z'].into_iter().enumerate() {
            let (global, local, offset) =
                (global[dimension], local.map_or(1, |local| local[dimension]), offset[dimension]);
            let problem = if global == 0 || local == 0 {
                format!(
                    "the {} size is 0 in {axis}; it must be at least 1",
                    if global == 0 { "global" } else { "local" }
                )
            } else if offset != 0 && dimension >= dimensions {
                format!("there is an offset in {axis}, but no global size")
            } else if offset.checked_add(global - 1).is_none() {
                format!("the offset {offset} takes ids in {axis} past 32 bits")
            } else {
                continue;
            };
            return Err(Error::new(problem));
        }
        check_size(&global, MAX_WORK_ITEMS, "a launch")?;
        check_size(&local.unwrap_or([1; 3]), MAX_GROUP_ITEMS, "a work-group")?;
        Ok(Self { dimensions: dimensions as u32, global, local, offset })
    }

    /// Only a kernel that `allows_partial_groups` may have a local size that does not divide the global size.
    pub fn check_groups(&self, allows_partial_groups: bool) -> Result<(), Error> {
        let Some(local) = self.local else { return Ok(()) };
        for ((global, local), axis) in self.global.into_iter().zip(local).zip(['x', 'y', 'z']) {
            if !global.is_multiple_of(local) && !allows_partial_groups {
                return Err(Error::new(format!(
                    "the local size {local} does not divide the global size {global} in {axis}; that needs a program \
                     in OpenCL C alone, built with -cl-std=CL3.0 or CL2.0 and without -cl-uniform-work-group-size"
                )));
            }
        }
        let whole_groups = [0, 1, 2].map(|axis| self.global[axis].next_multiple_of(local[axis]));
        check_size(&whole_groups, MAX_WORK_ITEMS, "with its partial groups filled up, a launch")
    }

    /// The largest divisor in x that a group of `capacity` work-items holds, then in y with the room left, then in z.
    pub fn largest_local_size(&self, mut capacity: u32) -> [u32; 3] {
        self.global.map(|global| {
            let local = (1..=capacity).rev().find(|&local| global.is_multiple_of(local)).unwrap_or(1);
            capacity /= local;
            local
        })
    }
}

pub fn check_size(factors: &[u32], limit: u64, what: &str) -> Result<(), Error> {
    match factors.iter().fold(1u128, |product, &factor| product.saturating_mul(factor.into())) {
        items if items > limit.into() => {
            Err(Error::new(format!("{what} of {items} work-items is over the limit of {limit}")))
        }
        _ => Ok(()),
    }
}
