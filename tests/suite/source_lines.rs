//! From a pc to its function and source line.

use std::fs;

use ventus_program::{Program, SourceMap, read_source};

use crate::support::project_file;

#[test]
fn a_pc_leads_to_the_line_that_holds_its_instruction() {
    let path = project_file("examples/reduce.riscv");
    let program = Program::parse(&path, fs::read(&path).unwrap()).unwrap();
    let map = program.source_map();
    let label = |name: &str| program.symbols.iter().find(|symbol| symbol.name == name).unwrap().address;

    for (pc, text) in [(label("reduce"), "mv s1, ra"), (label("added"), "join"), (label("written") + 4, "jr s1")] {
        let place = map.line_at(pc).unwrap();
        let source = read_source(place.file, &path).unwrap();
        assert_eq!(source.lines().nth(place.line as usize - 1).unwrap().trim(), text, "{place}");
        assert_eq!(map.function_at(pc), Some("reduce"));
    }
    assert_eq!(map.line_at(label("reduce")).unwrap().to_string(), "examples/reduce.s:8");
    assert_eq!(map.function_at(program.entry), Some("_start"));
    assert_eq!((map.line_at(0x9000_0000), map.function_at(0x9000_0000)), (None, None));
}

#[test]
fn damaged_debug_information_gives_no_panic() {
    let file = fs::read(project_file("examples/reduce.riscv")).unwrap();
    let mut random = fastrand::Rng::with_seed(6);
    let mut knows_a_line = || {
        let mut damaged = file.clone();
        (0..20).for_each(|_| damaged[random.usize(..file.len())] = random.u8(..));
        SourceMap::parse(&damaged).line_at(0x8000_0000).is_some()
    };
    assert!((1..500).contains(&(0..500).filter(|_| knows_a_line()).count()));
}
