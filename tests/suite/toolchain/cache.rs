//! Builds are cached, and never at the price of a stale result.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use crate::support::sandbox::{Ran, Sandbox};
use crate::support::{has_compiler, has_tool};

const RUN: &str = "--global 1 --arg out:out.bin:u32:1 --mode functional";
const KERNEL: &str = "#include \"value.h\"\nkernel void k(global uint *out) { *out = VALUE + clz(*out) - 32; }";

/// A sandbox with a cache of its own, whose clang notes each run.
struct Workshop(Sandbox);

impl Workshop {
    fn new() -> Option<Self> {
        let workshop = Self(Sandbox::new());
        workshop.0.write("k.cl", KERNEL).write("far/value.h", "#define VALUE 1").write("runs", "");
        workshop.install_clang("");
        (has_compiler() && has_tool("clang-19", Command::new("clang-19").arg("--version"))).then_some(workshop)
    }

    fn install_clang(&self, flags: &str) {
        let script = format!("#!/bin/sh\n[ \"$1\" = --version ] || echo >>runs\nexec clang-19 \"$@\" {flags}\n");
        // A child writes it, since a file that this process holds open while another thread forks cannot be run.
        let mut write = Command::new("sh");
        assert!(
            write
                .args(["-c", "printf %s \"$0\" >\"$1\"", &script])
                .arg(self.0.path("clang"))
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(self.0.path("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(arguments);
        command.env_remove("VENTUS_EMU_CACHE").env("XDG_CACHE_HOME", self.0.path("caches"));
        command.env("VENTUS_EMU_CLANG", self.0.path("clang"));
        command
    }

    /// The word that the kernel writes, and whether clang ran.
    #[track_caller]
    fn run(&self, arguments: &str) -> (u32, bool) {
        self.0.write("runs", "");
        let ran = Ran::from(self.command(&format!("run {arguments} {RUN}")).output().unwrap());
        assert_eq!(ran.status, 0, "{ran:?}");
        (self.0.words("out.bin")[0], !self.0.read("runs").is_empty())
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        list(self.0.path("caches/ventus-emu")).flat_map(list).collect()
    }
}

#[test]
fn a_build_is_redone_exactly_when_something_that_it_read_changes() {
    let Some(workshop) = Workshop::new() else { return };
    assert_eq!(workshop.run("k.cl -I near -I far"), (1, true));
    assert_eq!(workshop.run("k.cl -I near -I far"), (1, false));
    for (file, text, value) in [
        ("far/value.h", "#define VALUE 2", 2),
        ("near/value.h", "#include \"a $#b.h\"\n#define VALUE 3", 3),
        ("a $#b.h", "#define clz(x) 33", 4),
        ("value.h", "#define VALUE 5", 5),
        ("k.cl", "kernel void k(global uint *out) { *out = 6; }", 6),
    ] {
        if !workshop.0.path("a $#b.h").exists() {
            workshop.0.write("a $#b.h", "");
        }
        workshop.0.write(file, text);
        assert_eq!(workshop.run("k.cl -I near -I far"), (value, true), "{file}");
        assert_eq!(workshop.run("k.cl -I near -I far"), (value, false), "{file}");
    }
}

#[test]
fn flags_the_machine_and_the_tools_are_part_of_the_key() {
    let Some(workshop) = Workshop::new() else { return };
    workshop.0.write("value.h", "#ifndef VALUE\n#define VALUE 1\n#endif");
    for (flags, value) in [("", 1), ("-D VALUE=2", 2), ("-O1", 1), ("-cl-std=CL3.0", 1), ("--machine ventus-2026", 1)] {
        assert_eq!(workshop.run(&format!("k.cl {flags}")), (value, true), "{flags}");
    }
    assert_eq!(workshop.run("k.cl -D VALUE=2"), (2, false));
    workshop.install_clang("-DVALUE=3 -w");
    assert_eq!(workshop.run("k.cl"), (3, true));
}

#[test]
fn what_the_assembler_reads_is_watched_too() {
    let Some(workshop) = Workshop::new() else { return };
    let source = "kernel k\nlw t0, 0(a0)\nlw t1, datum\naddi t1, t1, N\nsw t1, 0(t0)\nret\n.include \"outer.inc\"\n";
    workshop.0.write("k.s", source).write("outer.inc", ".data\ndatum: .incbin \"datum.bin\"\n.include \"n.inc\"");
    for (datum, n) in [(10, 1), (20, 1), (20, 2)] {
        workshop.0.write("datum.bin", [datum, 0, 0, 0]).write("n.inc", format!(".set N, {n}"));
        workshop.0.write("k.s", format!(".include \"n.inc\"\n{source}"));
        assert_eq!(workshop.run("k.s"), (u32::from(datum + n), true));
        assert_eq!(workshop.run("k.s"), (u32::from(datum + n), false));
    }
}

#[test]
fn a_source_that_asks_for_the_time_or_for_other_files_is_always_built() {
    let Some(workshop) = Workshop::new() else { return };
    workshop.0.write("value.h", "#if __has_include(\"maybe.h\")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif");
    assert_eq!(workshop.run("k.cl"), (1, true));
    workshop.0.write("maybe.h", "");
    assert_eq!(workshop.run("k.cl"), (2, true));
    workshop.0.write("value.h", "#define VALUE sizeof __TIME__");
    assert_eq!([workshop.run("k.cl"), workshop.run("k.cl")], [(9, true); 2]);
}

#[test]
fn a_cached_build_has_the_same_file_and_warnings_even_when_several_race_to_make_it() {
    let Some(workshop) = Workshop::new() else { return };
    workshop.0.write("value.h", "#warning mind this\n#define VALUE atomic_inc(out + 1)");
    let build = |number: usize| Ran::from(workshop.command(&format!("build k.cl -o {number}.riscv")).output().unwrap());
    let mut runs: Vec<_> = std::thread::scope(|scope| {
        let racing: Vec<_> = (0..4).map(|number| scope.spawn(move || build(number))).collect();
        racing.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    runs.push(build(4));
    for (number, ran) in runs.iter().enumerate() {
        assert!(ran.status == 0 && ran.stderr.contains("mind this") && ran.stderr.contains("no atomics"), "{ran:?}");
        assert!(workshop.0.read(&format!("{number}.riscv")) == workshop.0.read("0.riscv"));
    }
}

#[test]
fn a_damaged_or_unusable_cache_costs_only_time() {
    let Some(workshop) = Workshop::new() else { return };
    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[999] ^= 1];
    assert_eq!(workshop.run("k.cl -I far"), (1, true));
    for damage in damages {
        for entry in workshop.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        assert_eq!(workshop.run("k.cl -I far"), (1, true));
    }
    assert_eq!(workshop.run("k.cl -I far"), (1, false));

    fs::remove_dir_all(workshop.0.path("caches")).unwrap();
    assert!(workshop.command("build k.cl -I far").env("VENTUS_EMU_CACHE", "off").status().unwrap().success());
    assert!(!workshop.0.path("caches").exists());
    workshop.0.write("caches", "a file in the way");
    assert_eq!(workshop.run("k.cl -I far"), (1, true));
}

#[test]
fn a_build_that_is_killed_at_any_moment_leaves_nothing_wrong_behind() {
    let Some(workshop) = Workshop::new() else { return };
    let started = Instant::now();
    assert_eq!(workshop.run("k.cl -I far"), (1, true));
    let whole_build = started.elapsed();
    for value in 2..=6 {
        workshop.0.write("far/value.h", format!("#define VALUE {value}"));
        let mut build = workshop.command("build k.cl -I far").env("TMPDIR", workshop.0.path("")).spawn().unwrap();
        std::thread::sleep(whole_build * value / 8);
        build.kill().and_then(|()| build.wait()).unwrap();
        assert_eq!(workshop.run("k.cl -I far").0, value);
    }
}
