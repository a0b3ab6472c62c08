//! Every `console` block of the README and the manual is run, and must print what it shows.

use std::fs;

use crate::support::sandbox::Sandbox;
use crate::support::{has_compiler, has_toolchain, project_file};

/// The words of each line, without host times.
fn steady(text: &str) -> Vec<String> {
    let line = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        words[..words.len() - if line.ends_with(" ms") || line.ends_with(" s") { 2 } else { 0 }].join(" ")
    };
    text.trim().lines().map(line).collect()
}

#[test]
fn console_blocks_show_what_happens() {
    let pages = fs::read_dir(project_file("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in
        pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain([project_file("README.md")])
    {
        let sandbox = Sandbox::new();
        for folder in ["examples", "examples/faults", "examples/tuning"] {
            for entry in fs::read_dir(project_file(folder)).unwrap().flatten().filter(|entry| entry.path().is_file()) {
                sandbox.write(&format!("{folder}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
            }
        }
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", "");
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
        for (command, shown) in
            blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|part| part.split_once('\n').unwrap_or((part, "")))
        {
            let arguments =
                command.strip_prefix("ventus-emu ").or(command.strip_prefix("cargo run --release -- ")).unwrap();
            let names = |ending| arguments.split(' ').any(|word| word.ends_with(ending));
            let is_opencl = names(".cl") || names("gemm.toml") || arguments.contains("tuning/");
            if names(".s") && !has_toolchain() || is_opencl && !has_compiler() {
                continue;
            }
            let ran = sandbox.run(arguments);
            assert_eq!(steady(&(ran.stdout + &ran.stderr)), steady(shown), "{}: {command}", page.display());
            commands += 1;
        }
    }
    assert!(commands >= 3);
}
