//! The rules that give advice. Each looks at a launch's profile for one problem.

mod code;
mod context;
mod fetch;
mod memory;
mod shape;

use ventus_exec::Launch;
use ventus_machine::Machine;

use self::context::Context;
use crate::advice::Advice;
use crate::launch::LaunchProfile;
use crate::sources::Source;

/// A problem with less at stake than this is not worth a reader's time.
const LEAST_WEIGHT: f64 = 0.08;

pub fn advise(profile: &LaunchProfile, launch: &Launch, machine: &Machine, source: &Source) -> Vec<Advice> {
    let context = Context { profile, launch, machine, source, main_file: profile.main_file() };
    let rules = [memory::RULES, code::RULES, fetch::RULES, shape::RULES].concat();
    let mut advice: Vec<_> = rules.iter().filter_map(|rule| rule(&context)).collect();
    advice.retain(|advice| advice.weight >= LEAST_WEIGHT);
    advice.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    advice
}
