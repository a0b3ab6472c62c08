//! Presets, machine files, `--set` and adapting to a launch.

use std::fs;
use std::process::Command;

use ventus_machine::{KEYS, MachineSpec, Needs, PRESETS, WarpScheduler};

const SMALL: Needs = Needs { lanes: 32, warps: 1, vector_registers: 32, scalar_registers: 32, local_bytes: 0 };

/// Writes the files into one folder and loads the first.
fn load(files: &[(&str, &str)]) -> Result<MachineSpec, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    MachineSpec::named(folder.path().join(files[0].0).to_str().unwrap()).map_err(|error| error.to_string())
}

fn refusal(key: &str, value: &str) -> String {
    MachineSpec::default().set(key, value).unwrap_err().to_string()
}

#[test]
fn the_default_preset_sets_every_key() {
    let table: toml::Table = PRESETS[0].1.parse().unwrap();
    let missing: Vec<_> = KEYS.iter().map(|key| key.name).filter(|&name| !table.contains_key(name)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn presets_have_upstreams_sizes() {
    for (name, l1d_kib, l2_kib) in [("ventus-2025", 64, 128), ("ventus-2026", 8, 64)] {
        let spec = MachineSpec::named(name).unwrap();
        let machine = spec.base();
        assert_eq!((machine.vector_registers, machine.scalar_registers, machine.sfu_lanes), (1024, 2048, 8));
        assert_eq!(machine.l1d_sets * machine.l1d_ways * machine.line_bytes, l1d_kib << 10);
        assert_eq!(machine.l2_sets * machine.l2_ways * machine.line_bytes, l2_kib << 10);
    }
}

#[test]
fn automatic_keys_follow_until_they_are_set() {
    let mut spec = MachineSpec::named("ventus-2025").unwrap();
    spec.set("lsu_entries", "6").unwrap();
    spec.set("warps_per_sm", "16").unwrap();
    let machine = spec.base();
    assert_eq!((machine.vector_registers, machine.operand_collectors, machine.lsu_entries), (2048, 16, 6));
    spec.set("lsu_entries", "auto").unwrap();
    assert_eq!(spec.base().lsu_entries, 16);
}

#[test]
fn keys_that_nobody_named_adapt() {
    let needs = Needs { lanes: 8, warps: 12, vector_registers: 3000, local_bytes: 200_000, ..SMALL };
    let (machine, changes) = MachineSpec::default().resolve(&needs).unwrap();
    assert_eq!((machine.lanes, machine.warps_per_sm, machine.vector_registers), (8, 12, 3000));
    assert_eq!((machine.scalar_registers, machine.local_memory_bytes), (12 * 256, 200_000));
    assert_eq!(changes.len(), 4);
    assert_eq!(MachineSpec::default().resolve(&SMALL).unwrap().1, [""; 0]);
}

#[test]
fn named_keys_refuse_with_both_numbers() {
    let needs = Needs { warps: 12, ..SMALL };
    let error = MachineSpec::named("ventus-2026").unwrap().resolve(&needs).unwrap_err().to_string();
    assert!(error.contains("12 warps") && error.contains("warps_per_sm = 8"), "{error}");

    let mut spec = MachineSpec::default();
    spec.set("lanes", "16").unwrap();
    assert!(spec.resolve(&SMALL).is_err());
    assert_eq!(spec.resolve(&Needs { lanes: 4, ..SMALL }).unwrap().0.lanes, 16);
}

#[test]
fn mistakes_get_a_suggestion() {
    for (key, value, advice) in [
        ("warps_per_sn", "4", "did you mean warps_per_sm?"),
        ("warps", "4", "did you mean warps_per_sm?"),
        ("l2_sets", "48", "try 64"),
        ("sms", "0", "try 1"),
        ("sms", "-3", "try 1"),
        ("lanes", "99999999999", "try 32"),
        ("lanes", "many", "from 4 to 32"),
        ("warp_scheduler", "roundrobin", "did you mean round-robin?"),
        ("reset_wait", "maybe", "true or false"),
    ] {
        assert!(refusal(key, value).contains(advice), "{}", refusal(key, value));
    }
    assert!(MachineSpec::named("ventus2026").unwrap_err().to_string().contains("did you mean ventus-2026?"));
}

#[test]
fn a_file_extends_a_file_that_extends_a_preset() {
    let files = [("a.toml", "sms = 4\nextends = 'b.toml'"), ("b.toml", "extends = 'ventus-2026'\nsms = 3\nlanes = 8")];
    let spec = load(&files).unwrap();
    assert_eq!((spec.base().sms, spec.base().lanes, spec.base().l2_sets), (4, 8, 32));
}

#[test]
fn a_file_reads_however_it_was_saved() {
    let text = "\u{feff}Extends = \"Ventus-2026\"\r\n\r\nSMS = \"4\"\r\nwarp-scheduler = \"Lowest_First\"\r\n";
    let spec = load(&[("A.TOML", text)]).unwrap();
    let machine = spec.base();
    assert_eq!((machine.sms, machine.l2_sets, machine.warp_scheduler), (4, 32, WarpScheduler::LowestFirst));
}

#[test]
fn a_bad_file_is_refused_at_its_line() {
    for (text, expected) in [
        ("sms = 2\n\nlanez = 4", "a.toml:3: a machine has no key `lanez`; did you mean lanes?"),
        ("# nothing\n", "a.toml: this machine file sets no key"),
        ("sms = 2.5", "a.toml:1: sms cannot be `2.5`"),
        ("unknown = 1\nformat = 2", "a.toml:2: this version reads machine files of format 1"),
        ("[l2]\nsets = 4", "a.toml:1: a machine file has no tables"),
        ("extends = 'a.toml'", "in a circle"),
        ("extends = 'gone.toml'", "gone.toml"),
        ("sms = 1\nsms = 2", "a.toml:2"),
    ] {
        let error = load(&[("a.toml", text)]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_command_prints_a_machine_file_that_explains_every_key() {
    let arguments = ["machine", "ventus-2026", "--set", "warps_per_sm=16"];
    let output = Command::new(env!("CARGO_BIN_EXE_ventus-emu")).args(arguments).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(KEYS.iter().all(|key| text.contains(key.meaning[0])));

    let mut expected = MachineSpec::named("ventus-2026").unwrap();
    expected.set("warps_per_sm", "16").unwrap();
    assert_eq!(load(&[("printed.toml", &text)]).unwrap().base(), expected.base());
}
