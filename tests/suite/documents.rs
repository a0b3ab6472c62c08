//! The README and the manual are true: every `console` block prints what it shows, and every link and path leads
//! somewhere.
//!
//! When a change moves a count or a cycle on purpose, `VENTUS_BLESS=1 cargo test --test suite documents` writes the new
//! output into the pages. Read the difference, and the prose around it, before you commit it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::sandbox::Sandbox;
use crate::support::{has_compiler, has_toolchain, project_file};

fn pages() -> Vec<PathBuf> {
    let mut pages = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "isa/README.md"].map(project_file).to_vec();
    for entry in fs::read_dir(project_file("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "md") {
            pages.push(path);
        }
    }
    pages
}

/// A command of a `console` block, and the output that is shown for it.
struct Example<'a> {
    arguments: String,
    shown: &'a str,
    /// Where `shown` starts in the page.
    offset: usize,
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    for (block_start, _) in page.match_indices("```console\n") {
        let block_end = block_start + page[block_start..].find("\n```").unwrap() + 1;
        for (prompt, _) in page[block_start..block_end].match_indices("\n$ ") {
            let mut offset = block_start + prompt + "\n$ ".len();
            let mut command = String::new();
            for line in page[offset..block_end].split_inclusive('\n') {
                offset += line.len();
                command += line.trim_end().trim_end_matches('\\');
                if !line.ends_with("\\\n") {
                    break;
                }
            }
            let end = page[offset - 1..block_end].find("\n$ ").map_or(block_end, |length| offset + length);
            let arguments = command.strip_prefix("ventus-emu ").or(command.strip_prefix("cargo run --release -- "));
            let arguments = arguments.unwrap_or_else(|| panic!("`{command}` is not ours: put it in an `sh` block"));
            examples.push(Example { arguments: arguments.to_owned(), shown: &page[offset..end], offset });
        }
    }
    examples
}

fn has_tools_for(arguments: &str) -> bool {
    let names = |ending| arguments.split(' ').any(|word| word.ends_with(ending));
    if names(".cl") || names("gemm.toml") || arguments.contains("tuning/") || arguments.contains("tutorial/") {
        return has_compiler();
    }
    !names(".s") || has_toolchain()
}

/// Drops what changes from run to run: host times, and the spacing of the columns beside them.
fn without_host_times(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.trim().lines() {
        let mut words: Vec<_> = line.split_whitespace().collect();
        if line.ends_with(" ms") || line.ends_with(" s") {
            words.truncate(words.len() - 2);
        }
        lines.push(words.join(" "));
    }
    lines
}

#[test]
fn console_blocks_show_what_happens() {
    let blesses = env::var("VENTUS_BLESS").as_deref() == Ok("1");
    let mut commands_run = 0;
    let mut stale = Vec::new();
    for path in pages() {
        let sandbox = Sandbox::new();
        sandbox.copy_folder(&project_file("examples"), "examples");
        let page = fs::read_to_string(&path).unwrap();
        let mut changes = Vec::new();
        for Example { arguments, shown, offset } in examples(&page) {
            if !has_tools_for(&arguments) {
                continue;
            }
            let ran = sandbox.run(&arguments);
            commands_run += 1;
            let printed = ran.stdout + &ran.stderr;
            if without_host_times(&printed) != without_host_times(shown) {
                stale.push(format!("{}: `{arguments}` shows\n{shown}but prints\n{printed}", path.display()));
                changes.push((offset..offset + shown.len(), printed));
            }
        }
        if blesses && !changes.is_empty() {
            let mut page = page;
            // The last change comes first, so that the earlier offsets stay right.
            for (range, printed) in changes.into_iter().rev() {
                page.replace_range(range, &printed);
            }
            fs::write(&path, page).unwrap();
        }
    }
    assert!(commands_run >= 3);
    assert!(blesses || stale.is_empty(), "{}\nIf that is right, run this test with VENTUS_BLESS=1.", stale.join("\n"));
}

#[test]
fn the_tutorial_quotes_its_sources() {
    let read = |path: &str| fs::read_to_string(project_file(path)).unwrap();
    let sources = ["first", "checked", "tuned"].map(|name| read(&format!("examples/tutorial/{name}.cl")));
    let page = read("docs/tutorial.md");
    let quotes: Vec<_> = page.split("```c\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(quotes.len(), sources.len());
    for (quote, source) in quotes.into_iter().zip(sources) {
        assert!(source.contains(quote), "this is not in its source:\n{quote}");
    }
}

/// Blessing must not change the story: the first run is lucky, the next two show the race, and the rest are right.
#[test]
fn the_tutorial_fails_only_where_it_says_so() {
    let page = fs::read_to_string(project_file("docs/tutorial.md")).unwrap();
    let failures: Vec<_> = examples(&page).iter().map(|example| example.shown.contains("error: ")).collect();
    assert_eq!(failures, [false, true, true, false, false, false, false]);
}

/// The crate's documentation runs its examples, so a quote of them is tested too.
#[test]
fn the_rust_example_quotes_the_crates_documentation() {
    let documentation = fs::read_to_string(project_file("src/lib.rs")).unwrap();
    let page = fs::read_to_string(project_file("docs/libraries.md")).unwrap();
    let quote = page.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    for line in quote.lines() {
        assert!(documentation.contains(line), "this is not in src/lib.rs: {line}");
    }
}

#[test]
fn the_architecture_lists_every_crate_after_those_that_it_uses() {
    let page = fs::read_to_string(project_file("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Crates")).unwrap();
    let mut listed = Vec::new();
    for row in section.lines().filter(|line| line.starts_with("| `crates/")) {
        let folder = project_file(row.split('`').nth(1).unwrap());
        let manifest: toml::Table = fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
        let name = manifest["package"]["name"].as_str().unwrap().to_owned();
        for used in manifest["dependencies"].as_table().unwrap().keys() {
            assert!(!used.starts_with("ventus-") || listed.contains(used), "{used} must be listed before {name}");
        }
        listed.push(name);
    }
    assert_eq!(listed.len(), fs::read_dir(project_file("crates")).unwrap().count(), "a crate is not listed");
}

/// A page without its blocks of code, in which brackets and backticks mean something else.
fn prose_of(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// Whether a page has a heading that GitHub would give this anchor.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let page = fs::read_to_string(page).unwrap();
    page.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "") == anchor
    })
}

#[test]
fn links_lead_to_files_and_headings() {
    let mut broken = Vec::new();
    for path in pages() {
        for rest in prose_of(&path).split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !has_anchor(&target, anchor) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn paths_in_the_repository_exist() {
    const FOLDERS: &str =
        ".ci benches capi crates crt0 docs examples isa ldscripts machines python src tests tools web";
    let (mut paths_seen, mut missing) = (0, Vec::new());
    for page in pages() {
        for code in prose_of(&page).split('`').skip(1).step_by(2) {
            let Some((first, _)) = code.split_once('/') else { continue };
            let is_pattern = code.contains([' ', '*', '{']) || code.contains("NAME");
            if is_pattern || !FOLDERS.split(' ').any(|folder| folder == first) {
                continue;
            }
            paths_seen += 1;
            if !project_file(code).exists() {
                missing.push(format!("{}: {code}", page.display()));
            }
        }
    }
    assert!(paths_seen > 50);
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}
