//! Every figure of docs/performance.md. Arguments choose sections, and launches within them: `cargo bench -- timed chase`.

mod building;
mod checking;
mod compiled;
mod kernels;
mod profile;
mod scaling;
mod support;
mod table;
mod timed;
mod workloads;

use std::env;

const SECTIONS: [(&str, fn()); 8] = [
    ("kernels", kernels::main),
    ("compiled", compiled::main),
    ("timed", timed::main),
    ("start", scaling::start_up),
    ("scaling", scaling::main),
    ("profile", profile::main),
    ("checking", checking::main),
    ("building", building::main),
];

fn main() {
    if let Some(sum) = scaling::Sum::of_child() {
        return sum.answer();
    }
    let is_named = |name: &str| env::args().any(|argument| argument == name);
    let wants_all = !SECTIONS.iter().any(|(name, _)| is_named(name));
    SECTIONS.iter().filter(|(name, _)| wants_all || is_named(name)).for_each(|(_, section)| section());
}

/// Whether the command line names this launch, or names none.
fn is_chosen(launch: &str) -> bool {
    let is_launch = |argument: &String| !argument.starts_with('-') && SECTIONS.iter().all(|(name, _)| name != argument);
    let names: Vec<_> = env::args().skip(1).filter(is_launch).collect();
    names.is_empty() || names.iter().any(|name| launch.contains(name))
}
