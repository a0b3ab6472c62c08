//! Files that an earlier release wrote still open, and give what that release reported. Their README lists them.

use std::fs::{self, File};
use std::path::PathBuf;

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{has_toolchain, project_file};

/// These fields must stay and keep their type, but their values depend on the host, the version or our wording.
const FREE_TO_CHANGE: [&str; 7] = ["host_seconds", "version", "id", "message", "title", "evidence", "remedy"];

/// Later releases may add items to these lists.
const FREE_TO_GROW: [&str; 2] = ["notes", "advice"];

#[derive(Deserialize)]
struct Commands {
    command: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    name: String,
    arguments: String,
    status: i32,
    #[serde(default)]
    writes: Vec<String>,
}

fn released(name: &str) -> PathBuf {
    project_file("tests/data/released").join(name)
}

fn sandbox_with_released_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_folder(&released(""), "");
    sandbox
}

fn released_report(name: &str) -> Value {
    let file = File::open(released(&format!("reports/{name}.json.gz"))).unwrap();
    serde_json::from_reader(GzDecoder::new(file)).unwrap()
}

/// Lists what `new` has lost or changed of `old`. Both are the value at `path` of their reports.
fn losses(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let field = path.rsplit('.').next().unwrap();
    let mut found = Vec::new();
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (name, old) in old {
                match new.get(name) {
                    Some(new) => found.extend(losses(&format!("{path}.{name}"), old, new)),
                    None => found.push(format!("{path}.{name} is gone")),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if FREE_TO_GROW.contains(&field) => {
            for (index, old) in old.iter().enumerate() {
                let path = format!("{path}[{index}]");
                if !new.iter().any(|new| losses(&path, old, new).is_empty()) {
                    found.push(format!("{path} is gone or has changed: {old}"));
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                found.extend(losses(&format!("{path}[{index}]"), old, new));
            }
        }
        (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_))
            if FREE_TO_CHANGE.contains(&field) => {}
        _ if old == new => {}
        _ => found.push(format!("{path} was {old}, and is {new}")),
    }
    found
}

/// Whether a file that was just written equals the release's. A table may have more columns at its end.
fn has_released_contents(sandbox: &Sandbox, name: &str) -> bool {
    if !name.ends_with(".csv") {
        return sandbox.read(name) == fs::read(released(name)).unwrap();
    }
    let (old, new) = (fs::read_to_string(released(name)).unwrap(), sandbox.text(name));
    old.lines().count() == new.lines().count()
        && old.lines().zip(new.lines()).all(|(old, new)| new == old || new.starts_with(&format!("{old},")))
}

#[test]
fn the_comparison_notices_what_is_lost_and_allows_what_is_added() {
    let old = released_report("opencl-2025");
    let count_losses = |change: fn(&mut Value)| {
        let mut new = old.clone();
        change(&mut new);
        losses("report", &old, &new).len()
    };
    assert_eq!(count_losses(|report| report["launches"][0]["cycles"] = 1.into()), 1);
    assert_eq!(count_losses(|report| report["launches"][0]["host_seconds"] = Value::Null), 1);
    assert_eq!(count_losses(|report| report["notes"][0]["kind"] = "another".into()), 1);
    assert_eq!(
        count_losses(|report| report["machine"] = serde_json::json!({})),
        old["machine"].as_object().unwrap().len()
    );
    assert_eq!(count_losses(|report| report["launches"][0]["added"] = 1.into()), 0);
}

#[test]
fn stored_files_give_the_reports_and_results_of_the_release() {
    let commands: Commands = toml::from_str(&fs::read_to_string(released("commands.toml")).unwrap()).unwrap();
    assert_eq!(commands.command.len(), fs::read_dir(released("reports")).unwrap().count());

    let sandbox = sandbox_with_released_files();
    let mut found = Vec::new();
    for Command { name, arguments, status, writes } in commands.command {
        for file in &writes {
            fs::remove_file(sandbox.path(file)).unwrap();
        }
        found.extend(losses(&name, &released_report(&name), &sandbox.json(&arguments, status)));
        for file in &writes {
            if !has_released_contents(&sandbox, file) {
                found.push(format!("{name} writes another {file}"));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// The source is built anew, so only its result has to stay the same.
#[test]
fn a_job_with_a_list_of_sources_gives_its_result() {
    if has_toolchain() {
        assert_eq!(sandbox_with_released_files().report("source-list.toml", 0)["expectations_met"], 1);
    }
}

#[test]
fn a_sweep_resumes_from_the_journal_of_the_release() {
    let sandbox = sandbox_with_released_files();
    let sweep = "sweep abi.toml --set sms=1,2 --set memory_latency=3,100";

    // A journal's name has the sweep's id, which changes with the version. Only its contents are the release's.
    let report = sandbox.json(sweep, 0);
    let journal = format!("sweep-{}.journal", report["sweep"]["id"].as_str().unwrap());
    fs::rename(sandbox.path("interrupted.journal"), sandbox.path(&journal)).unwrap();

    let resumed = sandbox.succeeds(&format!("{sweep} --json -"));
    assert_has(&resumed.stderr, &["2 of 4 points are done"]);
    let report = serde_json::from_str(&resumed.stdout).unwrap();
    assert_eq!(losses("sweep", &released_report("sweep"), &report), Vec::<String>::new());
}

#[test]
fn every_flag_of_the_release_is_still_offered() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.succeeds("--help").stdout, &["-h, --help", "-V, --version"]);
    for line in fs::read_to_string(released("flags.txt")).unwrap().lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = sandbox.succeeds(&format!("{command} --help")).stdout;
        // An option's line starts with its names. A flag that a description merely mentions does not count.
        let mut offered = Vec::new();
        for line in help.lines() {
            let words = line.split_whitespace().take_while(|word| word.starts_with('-'));
            offered.extend(words.map(|word| word.trim_end_matches([',', '.'])));
        }
        for flag in flags.split(' ') {
            assert!(offered.contains(&flag), "`{command}` has lost {flag}");
        }
    }
}
