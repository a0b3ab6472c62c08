//! Lays our timeline beside the RTL's, around the first cycle in which they differ. `docs/timing.md` has the format.

#[path = "../tests/timing/timeline.rs"]
mod timeline;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ventus_emu::Options;
use ventus_job::Job;
use ventus_machine::MachineSpec;

use timeline::Timeline;

/// Find the first event in which the timing model and the RTL differ
#[derive(Parser)]
struct Arguments {
    /// The RTL's timeline of the last launch, without `.tsv.gz`
    stem: PathBuf,
    /// Launch dumps, run in order
    #[arg(required = true)]
    dumps: Vec<PathBuf>,
    #[arg(long, default_value = "ventus-2025")]
    machine: String,
    /// How many cycles to show before the difference
    #[arg(long, default_value_t = 12)]
    before: u64,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Arguments { stem, dumps, machine, before } = Arguments::parse();
    let rtl = Timeline::read(&stem).map_err(|cause| format!("{}: {cause}", stem.display()))?;
    let line_bytes = MachineSpec::named(&machine)?.base().line_bytes;
    let ours = Timeline::record(&Job::from_dumps(&dumps, None)?, &Options::default().machine(&machine)?, line_bytes)?;

    let Some(difference) = ours.first_difference(&rtl) else {
        println!("all events agree, to cycle {}", ours.last_cycle());
        return Ok(ExitCode::SUCCESS);
    };
    println!("the first difference is in cycle {difference}\n{:>8}  {:<44}RTL", "cycle", "ours");
    for cycle in difference.saturating_sub(before)..=difference + 2 {
        let (ours, rtl) = (ours.at(cycle), rtl.at(cycle));
        for event in ours.union(&rtl) {
            let [left, right] = [&ours, &rtl].map(|side| side.get(event).copied().unwrap_or("."));
            println!("{cycle:>8}{} {left:<44}{right}", if left == right { ' ' } else { '!' });
        }
    }
    Ok(ExitCode::FAILURE)
}
