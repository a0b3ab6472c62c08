//! piglit's OpenCL program tests, from where Debian installs them. `tests/data/piglit-failures.tsv` lists the cases
//! that fail, each with its cause, and exactly those must.

mod format;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ventus_compiler::signature::Passing;
use ventus_compiler::toolchain::BuildFlags;

use super::Built;
use crate::support::sandbox::Sandbox;
use crate::support::{has_compiler, is_installed, project_file};
use format::Section;

const FOLDERS: [&str; 2] = ["tests/cl/program/execute", "generated_tests/cl"];
/// The sample takes one file in this many.
const SAMPLE_STEP: usize = 9;

enum Verdict {
    Passed,
    Skipped(&'static str),
    Failed(String),
}

fn installed_root() -> Option<PathBuf> {
    let root = PathBuf::from(format!("/usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH));
    (has_compiler() && is_installed(root.is_dir(), "piglit")).then_some(root)
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|ending| ending == "cl" || ending == "program_test")).collect()
}

fn reason_to_skip(test: &Section) -> Option<&'static str> {
    let reasons =
        [(test.get("need_image_support").is_some(), "images"), (test.get("device_regex").is_some(), "a named device")];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn build(path: &Path, config: &Section, sandbox: &Sandbox) -> Result<Built, String> {
    let source = config.get("program_source_file").map_or(path.to_owned(), |name| path.with_file_name(name));
    let mut flags = BuildFlags::default();
    flags.add_options(config.get("build_options").unwrap_or_default()).map_err(|error| error.to_string())?;
    flags.opencl.extend((config.get("clc_version_min") == Some("20")).then(|| "-cl-std=CL2.0".to_owned()));
    sandbox.write("test.cl", fs::read(source).unwrap());
    Built::new(&sandbox.path("test.cl"), &flags)
}

fn run(built: &Built, test: &Section, sandbox: &Sandbox) -> Result<(), String> {
    let name = test.get("kernel_name").unwrap_or_default();
    let signature = built.program().kernel(Some(name)).map_err(|error| error.to_string())?.signature.unwrap();
    let (inputs, outputs) = (test.arguments("arg_in"), test.arguments("arg_out"));
    let arguments = signature.parameters.iter().enumerate().map(|(index, parameter)| {
        let Some(input) = inputs.get(&index) else {
            return Some(format!("zero:{}", outputs.get(&index)?.bytes().len()));
        };
        let file = format!("{index}.bin");
        sandbox.write(&file, input.bytes());
        Some(match (input.is_null, input.is_buffer) {
            _ if parameter.passing == Passing::Local => format!("local:{}", input.bytes().len()),
            (true, _) => "null".to_owned(),
            (_, true) => format!("in:{}", sandbox.path(&file).display()),
            _ => format!("bytes:{}", sandbox.path(&file).display()),
        })
    });
    let arguments: Vec<_> = arguments.collect::<Option<_>>().ok_or("the test leaves out an argument")?;
    let [mut global, local, offset] = ["global_size", "local_size", "global_offset"].map(|key| test.sizes(key));
    if global.is_empty() {
        global.push(1);
    }
    let outcome = built.run(name, [&global, &local, &offset], &arguments)?;
    let wrong = outputs.iter().find_map(|(index, expected)| {
        expected
            .difference(&outcome.buffer(&format!("arg{index}")).unwrap())
            .map(|why| format!("argument {index}: {why}"))
    });
    wrong.map_or(Ok(()), Err)
}

/// Each case by its file, number and name.
fn run_file(root: &Path, path: &Path) -> Vec<(String, Verdict)> {
    let (config, tests) = format::sections(&String::from_utf8_lossy(&fs::read(path).unwrap()));
    let sandbox = Sandbox::new();
    let built = std::cell::LazyCell::new(|| build(path, &config, &sandbox));
    let verdicts = tests.iter().enumerate().map(|(index, test)| {
        let verdict = reason_to_skip(test).map(Verdict::Skipped).unwrap_or_else(|| {
            let result = built.as_ref().map_err(String::clone).and_then(|built| run(built, test, &sandbox));
            result.map_or_else(Verdict::Failed, |()| Verdict::Passed)
        });
        let file = path.strip_prefix(root).unwrap().display();
        (format!("{file}\t{index}\t{}", test.get("name").unwrap_or_default()), verdict)
    });
    verdicts.collect()
}

/// Returns how many cases there are, with those that are skipped, and how many passed.
fn check(root: &Path, step: usize) -> (usize, usize) {
    let mut files: Vec<_> = FOLDERS.iter().flat_map(|folder| files_under(&root.join(folder))).collect();
    files.sort();
    let filter = std::env::var("PIGLIT_FILES").unwrap_or_default();
    files.retain(|path| filter.split(',').any(|part| path.to_string_lossy().contains(part)));
    let (pending, verdicts) = (Mutex::new(files.iter().step_by(step)), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(path) = { pending.lock().unwrap().next() } {
                    let own = run_file(root, path);
                    verdicts.lock().unwrap().extend(own);
                }
            });
        }
    });
    let listed = fs::read_to_string(project_file("tests/data/piglit-failures.tsv")).unwrap();
    let (mut counts, mut surprises) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (case, verdict) in verdicts.into_inner().unwrap() {
        let is_listed = listed.lines().any(|line| line.starts_with(&format!("{case}\t")));
        let kind = match verdict {
            Verdict::Skipped(reason) => format!("skipped for {reason}"),
            Verdict::Passed => {
                surprises.extend(is_listed.then(|| format!("{case}\tpasses, but is listed as a failure")));
                "passed".to_owned()
            }
            Verdict::Failed(why) => {
                surprises.extend((!is_listed).then(|| format!("{case}\t{}", why.replace('\n', " "))));
                "failed".to_owned()
            }
        };
        *counts.entry(kind).or_default() += 1;
    }
    println!("{counts:?}");
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    (counts.values().sum(), counts["passed"])
}

#[test]
fn a_sample_passes() {
    if let Some(root) = installed_root() {
        assert!(check(&root, SAMPLE_STEP).1 > 0);
    }
}

#[test]
#[ignore = "takes several minutes"]
fn all_pass() {
    let (all, passed) = check(&installed_root().expect("piglit is installed"), 1);
    assert!(100 * passed >= 97 * all, "{passed} of {all}");
}
