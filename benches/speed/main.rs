//! Every table of docs/performance.md. Arguments choose sections, and launches within them, as in
//! `cargo bench --bench speed -- timed chase`.

mod building;
mod checking;
mod child;
mod compiled;
mod earlier;
mod kernels;
mod lasting;
mod profile;
mod python;
mod scaling;
mod support;
mod table;
mod timed;
mod workloads;

use std::env;

const SECTIONS: [(&str, fn()); 11] = [
    ("kernels", kernels::main),
    ("compiled", compiled::main),
    ("timed", timed::main),
    ("start", scaling::start_up),
    ("scaling", scaling::main),
    ("lasting", lasting::main),
    ("python", python::main),
    ("profile", profile::main),
    ("checking", checking::main),
    ("building", building::main),
    ("earlier", earlier::main),
];

fn main() {
    if let Some(task) = child::Task::own() {
        return task.answer();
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
