//! The trace files, read back with GTKWave's tools and with Perfetto's own Python package.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::sandbox::Sandbox;
use crate::support::{has_tool, project_file};

const PROBE: &str = "reduce_32t4w4g128n";

/// Cycle, SM, slot and pc.
type Issue = (u64, u64, u64, u64);

/// Every issue of the probe in the RTL itself.
fn rtl_issues() -> BTreeSet<Issue> {
    let file = File::open(project_file(&format!("tests/data/rtl/ventus-2025/{PROBE}.tsv.gz"))).unwrap();
    let issue = |line: String| {
        let [cycle, sm, slot, pc, "issue_x" | "issue_v"] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some((cycle.parse().ok()?, sm.parse().ok()?, slot.parse().ok()?, u64::from_str_radix(&pc[2..], 16).ok()?))
    };
    BufReader::new(GzDecoder::new(file)).lines().map(Result::unwrap).filter_map(issue).collect()
}

const CUT: &str = "--cycles 400:900 --sm 1 --warp 0,2-3";

fn is_in_cut(&(cycle, sm, slot, _): &Issue) -> bool {
    (400..900).contains(&cycle) && sm == 1 && [0, 2, 3].contains(&slot)
}

fn profile_probe(sandbox: &Sandbox, flags: &str) -> Value {
    let dump = project_file(&format!("tests/data/probes/{PROBE}.metadata"));
    sandbox.json(&format!("profile {} {flags}", shlex::try_quote(dump.to_str().unwrap()).unwrap()), 0)["launches"][0]
        .take()
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Every signal's value at each rise of the clock, after GTKWave has read the file and written it anew.
fn sample_waves(sandbox: &Sandbox, mut sample: impl FnMut(u64, &HashMap<String, String>)) {
    output_of(Command::new("vcd2fst").arg(sandbox.path("waves.vcd")).arg(sandbox.path("waves.fst")));
    let text = output_of(Command::new("fst2vcd").arg(sandbox.path("waves.fst")));
    let (mut scopes, mut names, mut values, mut time) = (Vec::new(), HashMap::new(), HashMap::new(), 0);
    for command in vcd::Parser::new(&text[..]) {
        let (code, value) = match command.unwrap() {
            vcd::Command::ScopeDef(_, name) => {
                scopes.push(name);
                continue;
            }
            vcd::Command::Upscope => {
                scopes.pop();
                continue;
            }
            vcd::Command::VarDef(_, _, code, name, _) => {
                names.insert(code, [&scopes[1..], &[name]].concat().join("."));
                continue;
            }
            vcd::Command::Timestamp(next) => {
                if values.get("clock").is_some_and(|clock| clock == "1") {
                    sample(time, &values);
                }
                time = next;
                continue;
            }
            vcd::Command::ChangeScalar(code, bit) => (code, bit.to_string()),
            vcd::Command::ChangeVector(code, bits) => (code, bits.to_string()),
            vcd::Command::ChangeString(code, text) => (code, text),
            _ => continue,
        };
        values.insert(names[&code].clone(), value);
    }
}

#[test]
fn the_waves_have_the_rtls_issues_at_the_rtls_times() {
    if !has_tool("gtkwave", Command::new("vcd2fst").arg("-h")) {
        return;
    }
    let sandbox = Sandbox::new();
    for flags in ["", CUT] {
        let launch = profile_probe(&sandbox, &format!("--vcd waves.vcd --vcd-start 1005 {flags}"));
        let (mut issues, mut states) = (BTreeSet::new(), HashMap::<String, u64>::new());
        sample_waves(&sandbox, |time, values| {
            let number = |name: String| values.get(&name).map(|bits| u64::from_str_radix(bits, 2).unwrap());
            for (sm, path) in [(0, 'x'), (0, 'v'), (1, 'x'), (1, 'v')] {
                if let [Some(1), Some(slot), Some(pc)] =
                    ["valid", "warp", "pc"].map(|it| number(format!("sm{sm}.issue_{path}_{it}")))
                {
                    issues.insert(((time - 1005) / 10, sm, slot, pc));
                }
            }
            for (_, state) in values.iter().filter(|(name, state)| name.ends_with(".state") && *state != "-") {
                *states.entry(state.clone()).or_default() += 1;
            }
        });
        assert!(issues.len() > 50);
        assert_eq!(issues, rtl_issues().into_iter().filter(|issue| flags.is_empty() || is_in_cut(issue)).collect());
        if flags.is_empty() {
            assert_eq!(launch["warp_cycles"], states.values().sum::<u64>());
            ["issued", "barrier", "branch", "not_chosen"]
                .iter()
                .for_each(|&it| assert_eq!(launch["stalls"][it], states[it]));
        }
    }
}

fn python() -> Command {
    Command::new(std::env::var_os("VENTUS_PYTHON").unwrap_or("python3".into()))
}

struct Slice {
    /// With its parent's name.
    track: String,
    name: String,
    from: u64,
    to: u64,
    pc: Option<u64>,
    line: Option<u64>,
}

/// The slices, and the sum over time of each counter. Every track and name must be declared before it is used.
fn read_perfetto(sandbox: &Sandbox) -> (Vec<Slice>, HashMap<String, f64>) {
    let to_json = "import sys; from google.protobuf.json_format import MessageToJson; \
                   from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace; \
                   print(MessageToJson(Trace.FromString(sys.stdin.buffer.read()), indent=None))";
    let json = output_of(python().args(["-c", to_json]).stdin(File::open(sandbox.path("trace.pftrace")).unwrap()));
    let trace: Value = serde_json::from_slice(&json).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let number = |value: &Value| value.as_str().map(|digits| digits.parse::<u64>().unwrap());
    let (mut tracks, mut names, mut lines) = (HashMap::<String, String>::new(), HashMap::new(), HashMap::new());
    let (mut slices, mut open, mut counters, mut sums) = (Vec::new(), HashMap::new(), HashMap::new(), HashMap::new());
    for packet in trace["packet"].as_array().unwrap() {
        let interned = |kind: &str| packet["internedData"][kind].as_array().into_iter().flatten();
        names.extend(interned("eventNames").map(|name| (text(&name["iid"]), text(&name["name"]))));
        lines.extend(
            interned("sourceLocations").map(|place| (text(&place["iid"]), place["lineNumber"].as_u64().unwrap())),
        );
        if let Some(track) = packet.get("trackDescriptor") {
            let parent =
                track.get("parentUuid").map(|parent| format!("{}/", tracks[&text(parent)])).unwrap_or_default();
            tracks.insert(text(&track["uuid"]), parent.replace("Ventus/", "") + &text(&track["name"]));
        }
        let Some(event) = packet.get("trackEvent") else { continue };
        let (track, now) = (tracks[&text(&event["trackUuid"])].clone(), number(&packet["timestamp"]).unwrap());
        match event["type"].as_str().unwrap() {
            "TYPE_SLICE_BEGIN" => {
                let name = event.get("nameIid").map_or_else(|| text(&event["name"]), |iid| names[&text(iid)].clone());
                let pc = number(&event["debugAnnotations"][0]["pointerValue"]);
                let line = event.get("sourceLocationIid").map(|iid| lines[&text(iid)]);
                assert!(open.insert(track.clone(), Slice { track, name, from: now, to: now, pc, line }).is_none());
            }
            "TYPE_SLICE_END" => slices.push(Slice { to: now, ..open.remove(&track).unwrap() }),
            _ => {
                let before = counters.insert(track.clone(), (now, event["doubleCounterValue"].as_f64().unwrap()));
                *sums.entry(track).or_default() += before.map_or(0.0, |(since, value)| (now - since) as f64 * value);
            }
        }
    }
    assert!(open.is_empty());
    (slices, sums)
}

#[test]
fn the_perfetto_trace_has_the_rtls_issues_and_every_warp_cycle() {
    if !has_tool(
        "the Python packages perfetto and protobuf",
        python().args(["-c", "import perfetto.protos, google.protobuf"]),
    ) {
        return;
    }
    let sandbox = Sandbox::new();
    for flags in ["", CUT] {
        let launch = profile_probe(&sandbox, &format!("--perfetto trace.pftrace {flags}"));
        let texts: Vec<_> = launch["by_pc"].as_array().unwrap().iter().map(|row| &row["instruction"]).collect();
        let (slices, counters) = read_perfetto(&sandbox);
        let issue = |slice: &Slice| {
            let ["SM", sm, "slot", slot, "instructions"] = slice.track.split([' ', '/']).collect::<Vec<_>>()[..] else {
                return None;
            };
            texts.iter().any(|text| **text == slice.name).then_some((
                slice.from,
                sm.parse().ok()?,
                slot.parse().ok()?,
                slice.pc?,
            ))
        };
        // An instruction that issued just before the cut shows from the cut on.
        let issues: BTreeSet<Issue> = slices.iter().filter_map(issue).filter(|issue| issue.0 != 400).collect();
        let is_shown = |issue: &Issue| issue.0 != 400 && (flags.is_empty() || is_in_cut(issue));
        assert_eq!(issues, rtl_issues().into_iter().filter(is_shown).collect());
        if !flags.is_empty() {
            assert!(slices.iter().all(|slice| slice.from >= 400 && slice.to <= 900 && !slice.track.contains("SM 0")));
            continue;
        }
        let cycles = |of: fn(&Slice) -> bool| {
            slices.iter().filter(|slice| of(slice)).map(|slice| slice.to - slice.from).sum::<u64>()
        };
        assert_eq!(launch["warp_cycles"], cycles(|slice| slice.track.ends_with("instructions")));
        assert_eq!(launch["warp_cycles"], cycles(|slice| slice.name.contains(" warp ")));
        assert_eq!(launch["stalls"]["barrier"], cycles(|slice| slice.name == "barrier"));
        assert_eq!(slices.iter().filter(|slice| slice.track.contains("groups")).count(), 4);
        let sum = |name: &str| {
            ["SM 0", "SM 1"].map(|sm| counters[&format!("{sm}/{name}")]).iter().sum::<f64>().round() as u64
        };
        assert_eq!(launch["warp_cycles"], sum("resident warps"));
        assert_eq!(launch["stalls"]["issued"], sum("issues per cycle"));
    }

    sandbox.succeeds("profile reduce.toml --perfetto trace.pftrace");
    let (slices, _) = read_perfetto(&sandbox);
    let launches: Vec<_> = slices.iter().filter(|slice| slice.track == "launches").collect();
    assert!(launches.len() == 2 && launches[0].to + 5000 <= launches[1].from);
    assert!(slices.iter().any(|slice| slice.name == "vsll.vi v0, v0, 2" && slice.line == Some(11)));
}

#[test]
#[cfg(target_os = "linux")]
fn traces_stream_in_bounded_memory_and_a_full_disk_is_an_error() {
    use crate::support::kernel::Kernel;
    use crate::support::sandbox::BINARY;

    let sandbox = Sandbox::new();
    // The two traces come to some 300 MB.
    sandbox.write_dump("long", &Kernel::new("li x1, 80000; again: addi x1, x1, -1; bne x1, x0, again").shape(32, 256));
    let script =
        "ulimit -v 131072; exec \"$0\" profile long.metadata --perfetto /dev/null --vcd /dev/null --html page.html";
    output_of(Command::new("sh").current_dir(sandbox.path("")).args(["-c", script, BINARY]));
    assert!(sandbox.read("page.html").len() < 3 << 20);
    for flag in ["--perfetto", "--vcd"] {
        sandbox.refuses(&format!("profile vecadd.toml {flag} /dev/full"), &["/dev/full", "cannot be written"]);
    }
}
