//! Plants one fault at a time in upstream's real logs. `diff` must name that very place.

use std::ops::ControlFlow;

use fastrand::Rng;
use ventus_emu::{Finding, Kind, Mode, Options};
use ventus_job::Job;
use ventus_validate::Diff;

use crate::support::logs::{REAL_LOGS, joined, pc_of, real_log, words_of};
use crate::support::project_file;

const PLANTS_IN_A_LOG: usize = 25;

/// What becomes of a line, and the lane that is then wrong.
type Plant = (Vec<String>, Option<u32>);

fn plant_everywhere(seed: u64, plant: fn(&str, &mut Rng) -> Option<Plant>) {
    let (random, log) = (&mut Rng::with_seed(seed), tempfile::NamedTempFile::new().unwrap());
    let (options, diff) =
        (Options::default().mode(Mode::Functional), Diff { logs: vec![log.path().into()], ..Diff::default() });
    let most = std::env::var("VENTUS_PLANTS").map_or(PLANTS_IN_A_LOG, |count| count.parse().unwrap());
    let (mut planted, mut misses) = (0, Vec::new());
    for (name, format) in REAL_LOGS {
        let job = Job::from_dumps(&[project_file(&format!("tests/data/probes/{name}.metadata"))], None).unwrap();
        let (report, lines) = (job.run(&options).unwrap().report().clone(), real_log(name, format));
        let candidates = lines.iter().enumerate().filter(|(_, line)| pc_of(line).is_some());
        let plants: Vec<_> = candidates.filter_map(|(index, line)| Some((index, plant(line, random)?))).collect();
        for (index, (replacement, lane)) in random.choose_multiple(plants, most) {
            std::fs::write(log.path(), joined(&[&lines[..index], &replacement, &lines[index + 1..]].concat())).unwrap();
            let mut report = report.clone();
            diff.compare(&job, &options, &mut report, |_| ControlFlow::Continue(())).unwrap();
            if !report
                .findings
                .first()
                .is_some_and(|finding| names_place(finding, &lines, index, replacement.len(), lane))
            {
                misses.push(format!(
                    "{name}.{format}:{}: {:.70}: {:?}",
                    index + 1,
                    lines[index],
                    report.findings.first().map(|finding| &finding.message)
                ));
            }
            planted += 1;
        }
    }
    assert!(planted >= 20 && misses.is_empty(), "{} of {planted}:\n{}", misses.len(), misses.join("\n"));
}

fn names_place(finding: &Finding, lines: &[String], index: usize, copies: usize, lane: Option<u32>) -> bool {
    let (line, words) = (finding.line.unwrap() as usize, words_of(&lines[index]));
    let is_at_line = match copies {
        // A line that is not there has no number. It must be missed before its instruction runs again.
        0 => {
            let is_again = |other: &String| words_of(other).get(..7) == words.get(..7) && pc_of(other).is_some();
            let between = line.min(index + 1)..line.max(index + 1).min(lines.len());
            !lines[between].iter().rev().skip(1).any(|other| other != &lines[index] && is_again(other))
        }
        1 => line == index + 1,
        // Of several equal lines in a row, any may be the extra one.
        _ => line.abs_diff(index + 2) <= 1 && lines[line - 2] == lines[index],
    };
    // No group of these launches has more than four warps, and each takes the lowest slots that are free.
    let warp = if words[0] == "sm" { words[3] } else { words[1].trim_end_matches(':') }.parse::<u32>().unwrap() % 4;
    finding.kind == Kind::Mismatch
        && finding.pc.map(|pc| format!("{pc:#010x}")).as_deref() == pc_of(&lines[index])
        && is_at_line
        && finding.warp == Some(warp)
        && (lane.is_none() || finding.lane == lane)
}

fn with_word(words: &[&str], place: usize, word: &str) -> Vec<String> {
    vec![[&words[..place], &[word], &words[place + 1..]].concat().join(" ")]
}

fn changed(word: &str, change: impl FnOnce(u32) -> u32) -> String {
    let digits = word.trim_start_matches("0x");
    word.replace(digits, &format!("{:08x}", change(u32::from_str_radix(digits, 16).unwrap())))
}

/// Where a vector result's mask stands, the mask, and the number of lanes.
fn vector_result(words: &[&str]) -> Option<(usize, u32, u32)> {
    if words[0] == "sm" {
        return (words[6] == "v").then(|| (8, u32::from_str_radix(words[8], 2).unwrap(), 32));
    }
    let place = words.iter().position(|word| word.starts_with('v'))? + 1;
    Some((place, u32::from_str_radix(words[place], 16).unwrap(), words[place - 2][1..].parse().unwrap()))
}

fn active_lane(mask: u32, random: &mut Rng) -> u32 {
    random.choice((0..32).filter(|lane| mask >> lane & 1 == 1).collect::<Vec<_>>()).unwrap()
}

fn change_lane(line: &str, random: &mut Rng, change: impl FnOnce(u32) -> u32) -> Option<Plant> {
    let words = words_of(line);
    let (place, mask, lanes) = vector_result(&words)?;
    let lane = active_lane(mask, random);
    let place = place + (lanes - lane) as usize;
    Some((with_word(&words, place, &changed(words[place], change)), Some(lane)))
}

#[test]
fn a_wrong_lane() {
    plant_everywhere(1, |line, random| {
        let bit = 1 << random.u32(..32);
        change_lane(line, random, |value| value ^ bit)
    });
}

#[test]
fn a_nan() {
    plant_everywhere(2, |line, random| change_lane(line, random, |_| 0x7fc0_0000));
}

#[test]
fn a_wrong_mask() {
    plant_everywhere(3, |line, random| {
        let words = words_of(line);
        let (place, lanes) = match words[..] {
            [_, _, _, _, _, _, "vbranch", ..] => (11, 32),
            [_, _, _, _, _, _, "lsu.w", "v", ..] => (12, 32),
            [_, _, _, _, _, _, "join", .., "1"] => (10, 32),
            [.., "mask:", _, _, _, _, _, _, _] => (words.len() - 7, 16),
            _ => vector_result(&words).map(|(place, _, lanes)| (place, lanes))?,
        };
        let lane = random.u32(..lanes);
        let mask = match words[0] {
            "sm" => format!("{:032b}", u32::from_str_radix(words[place], 2).unwrap() ^ 1 << lane),
            _ => changed(words[place], |mask| mask ^ 1 << lane),
        };
        Some((with_word(&words, place, &mask), Some(lane)))
    });
}

#[test]
fn a_wrong_address_or_stored_value() {
    plant_everywhere(4, |line, random| {
        let (words, bit) = (words_of(line), 4 << random.u32(..20));
        let (place, lane) = match words[..] {
            [_, _, _, _, _, _, "lsu.r", "x", .., last] => {
                let (base, offset) = last.split_once('+').unwrap();
                let address = format!("{}+{offset}", changed(base, |base| base ^ bit));
                return Some((with_word(&words, words.len() - 1, &address), None));
            }
            [_, _, _, _, _, _, "lsu.w", "v", ..] => {
                let lane = active_lane(u32::from_str_radix(words[12], 2).unwrap(), random);
                (if random.bool() { words.len() - 1 } else { 44 } - lane as usize, Some(lane))
            }
            // Lane 0 is active in every load of these launches.
            [_, _, _, _, _, _, "lsu.r", "v", ..] => (words.len() - 1, Some(0)),
            _ => {
                let first = words.iter().position(|&word| word == "mem")?;
                (random.choice((first..words.len()).filter(|&place| words[place] != "mem").collect::<Vec<_>>())?, None)
            }
        };
        Some((with_word(&words, place, &changed(words[place], |value| value ^ bit)), lane))
    });
}

#[test]
fn a_wrong_register_or_scalar() {
    plant_everywhere(5, |line, random| {
        let words = words_of(line);
        // What a warp reads in a CSR is how its place in the hardware is known.
        let is_csr_access = u32::from_str_radix(
            words[if words[0] == "sm" { 5 } else { 4 }].trim_matches(['(', ')']).trim_start_matches("0x"),
            16,
        )
        .unwrap()
            & 0x7f
            == 0x73;
        let (place, word) = match words[..] {
            ["sm", _, _, _, _, _, "x" | "v", number, ..] if random.bool() => {
                (7, (number.parse::<u32>().unwrap() ^ 1).to_string())
            }
            ["sm", _, _, _, _, _, "x", _, value] if !is_csr_access => {
                (8, changed(value, |value| value ^ 1 << random.u32(..32)))
            }
            ["core", _, _, _, _, register, value, ..] if register.starts_with('x') && !is_csr_access => {
                (6, changed(value, |value| !value))
            }
            _ => return None,
        };
        Some((with_word(&words, place, &word), None))
    });
}

/// The tools themselves repeat these while a warp waits, so one more or fewer means nothing.
fn may_repeat(line: &str) -> bool {
    line.contains("setrpc") || line.ends_with("pop stack ? 0") || line.contains("(0x0400c00b)")
}

#[test]
fn a_dropped_line() {
    plant_everywhere(6, |line, _| (!may_repeat(line)).then(|| (Vec::new(), None)));
}

#[test]
fn a_doubled_line() {
    plant_everywhere(7, |line, _| (!may_repeat(line)).then(|| (vec![line.to_owned(); 2], None)));
}
