//! `exec --sweep`, which runs the program once on each machine.

use std::collections::BTreeMap;
use std::process::{ExitCode, ExitStatus};

use ventus_application::{Profiling, Results};
use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_profile::ProfileSums;
use ventus_report::{Finding, Kind, Report, Verdict};
use ventus_sweep::Plan;

use super::Arguments;
use super::launcher::Launcher;
use crate::cli::sweep::{Outputs, axes_of, conclude};
use crate::cli::tell;

pub fn sweep(arguments: &Arguments, options: &Options) -> Result<ExitCode, Error> {
    let words: Vec<_> = arguments.command.iter().map(|word| word.to_string_lossy()).collect();
    // The plan cannot know which launches there will be.
    let every_launch = Config { timed: None, ..Config::of(options).clone() };
    let plan = Plan::of_application(words.join(" "), axes_of("--sweep", &arguments.sweep)?, every_launch.into())?;
    let mut launcher = Launcher::new(arguments, options, Profiling::Sums)?;
    let mut points = BTreeMap::new();
    for index in plan.indices() {
        let set = [arguments.device.set.clone(), plan.settings_at(index)].concat();
        let run = match arguments.device.options_with(&set) {
            Ok(_) => {
                let (status, run) = launcher.run(&set, |results| figures(arguments, results))?;
                run.map(|(report, sums)| (judged(report, status), sums))
            }
            Err(no_such_machine) => Err(no_such_machine),
        };
        if launcher.supervisor.was_signalled() {
            break;
        }
        points.extend(plan.point_from(index, run).map(|point| (index, point)));
    }

    let (finished, total) = (points.len(), plan.indices().count());
    let outputs = Outputs { json: &arguments.json, csv: arguments.csv.as_deref(), html: arguments.html.as_deref() };
    let conclusion = (finished > 0).then(|| conclude(&ventus_sweep::Results::new(&plan, points), outputs, true));
    match conclusion.transpose()? {
        Some(status) if finished == total => Ok(status),
        _ => {
            tell("error", &format!("interrupted after {finished} of {total} points"));
            Ok(Verdict::Interrupted.exit_status().into())
        }
    }
}

/// As for a job, a point has only the timed launches, if any were timed.
fn figures(arguments: &Arguments, results: &Results) -> Result<(Report, ProfileSums), Error> {
    let mut report = results.report.clone();
    // A machine that took only some of the work would seem fast.
    if let Some(refusal) = report.notes.iter().find(|note| note.kind == Kind::Refused) {
        return Err(Error::new(&refusal.message));
    }
    if results.kernels.is_empty() && report.findings.is_empty() {
        return Err(Error::new("no launch of a kernel has ended"));
    }
    arguments.check_heeded(results)?;
    report.launches = results.launches()?.collect::<Result<_, _>>()?;
    if results.kernels.iter().any(|totals| totals.cycles.is_some()) {
        report.launches.retain(|launch| launch.cycles.is_some());
    }
    Ok((report, results.profiles.sums(&results.kernels)))
}

/// A program that fails is taken to have found its results wrong.
fn judged(mut report: Report, status: ExitStatus) -> Report {
    if !status.success() && report.findings.is_empty() {
        report.findings.push(Finding::new(Kind::Mismatch, format!("the program ended with {status}")));
    }
    report
}
