//! The manual's tables of the RTL's faults say what the catalogue says.
//!
//! After a change to the catalogue, `VENTUS_BLESS=1 cargo test --test suite fault_catalogue` rewrites the tables.

use std::collections::BTreeSet;
use std::{env, fs};

use ventus_machine::{Detection, Revision, RtlFault};

use crate::support::project_file;

/// The manual has a table for each way of detecting a fault, in this order.
const TABLES: [Detection; 4] = [Detection::Run, Detection::Check, Detection::Diff, Detection::Nothing];
const FIRST_HEADING: &str = "| Fault |";

fn table(detection: Detection) -> String {
    let mut table =
        format!("{FIRST_HEADING} Kind | What meets it | What goes wrong | The way round it |\n|---|---|---|---|---|");
    for &fault in RtlFault::ALL {
        if fault.detection() != detection {
            continue;
        }
        let revision = match (fault.affects(Revision::Ventus2025), fault.affects(Revision::Ventus2026)) {
            (true, true) => "",
            (true, false) => " (2025)",
            (false, true) => " (2026)",
            (false, false) => panic!("no revision has {}", fault.name()),
        };
        let kind = format!("{:?}", fault.kind()).to_lowercase();
        let (name, cause, text, remedy) = (fault.name(), fault.cause(), fault.text(), fault.remedy());
        table += &format!("\n| `{name}`{revision} | {kind} | {cause} | {text} | {remedy} |");
    }
    table
}

#[test]
fn the_manual_lists_the_catalogue() {
    let path = project_file("docs/isa.md");
    let page = fs::read_to_string(&path).unwrap();
    let mut tables = TABLES.into_iter().map(table);
    let mut blocks = Vec::new();
    for block in page.trim_end().split("\n\n") {
        if block.starts_with(FIRST_HEADING) {
            blocks.push(tables.next().expect("the manual has a table of faults too many"));
        } else {
            blocks.push(block.to_owned());
        }
    }
    assert_eq!(tables.next(), None, "the manual lacks a table of faults");
    let wanted = blocks.join("\n\n") + "\n";
    if env::var("VENTUS_BLESS").as_deref() == Ok("1") {
        fs::write(&path, wanted).unwrap();
    } else {
        assert!(page == wanted, "docs/isa.md differs from the catalogue: run this test with VENTUS_BLESS=1");
    }
}

#[test]
fn each_fault_has_a_name_of_its_own() {
    let names: BTreeSet<_> = RtlFault::ALL.iter().map(|fault| fault.name()).collect();
    assert_eq!(names.len(), RtlFault::ALL.len());
}
