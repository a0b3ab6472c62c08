//! Spike's format: a fetch line and a commit line for each instruction.

use std::io::{self, Write};

use ventus_exec::{Executed, Warp};
use ventus_isa::{Meaning, Operand, csr};

use crate::line::{Body, Fact, Line, scalar_write};
use crate::text::{Tokens, hex, print_lanes};

pub(super) fn print(text: &mut Vec<u8>, executed: &Executed, warp: &Warp) -> io::Result<()> {
    let Executed { pc, instruction, mask, result, .. } = executed;
    let (core, word, lanes, meaning) = (warp.place.warp, instruction.word, warp.place.lanes, instruction.meaning());
    writeln!(text, "core{core:4}: {pc:#010x} ({word:#010x}) {}", instruction.disassemble(*pc))?;
    write!(text, "core{core:4}: 3 {pc:#010x} ({word:#010x})")?;

    // Upstream's script finds the lanes by their position relative to this text.
    const START: &str = " c8_vstart 0x00000000";
    let start_comes_last = matches!(meaning, Meaning::Load(..));
    match instruction.destination {
        Operand::Scalar(register @ 1..) => write!(text, " x{register:<2} {:#010x}", result[0])?,
        Operand::Vector(first) => {
            let [before, after] = if start_comes_last { ["", START] } else { [START, ""] };
            write!(text, "{before} e32 m1 l{lanes}")?;
            for (register, (_, values)) in (first..=u8::MAX).zip(executed.results()) {
                write!(text, " v{register:<2} {mask:08x} 0x")?;
                print_lanes(text, values, lanes);
            }
            write!(text, "{after}")?;
        }
        _ if instruction.is_vector() => write!(text, "{START} e32 m1 l{lanes}")?,
        _ => {}
    }
    if meaning == Meaning::SetReconvergence {
        write!(text, " c{}_rpc {:#010x}", csr::RECONVERGENCE, result[0])?;
    }
    if matches!(meaning, Meaning::SetReconvergence | Meaning::SimtBranch(_) | Meaning::Join) {
        let (mask, depth) = (warp.mask(), warp.stack_depth());
        write!(text, " current mask:\t{mask:08x} current npc:\t{:08x} stack size: {depth:x}", warp.pc)?;
    }
    for (_, address) in executed.loads() {
        write!(text, " mem {address:#010x}")?;
    }
    let digits = match executed.width().map_or(0, |width| width.bytes() as usize) {
        1 => 1,
        bytes => 2 * bytes,
    };
    for (_, address, value) in executed.stores() {
        write!(text, " mem {address:#010x} 0x{value:0digits$x}")?;
    }
    writeln!(text)
}

/// Reads what follows `core`. The outer `None` is a malformed line, and the inner one a line of no interest.
pub(super) fn parse(number: u64, mut tokens: Tokens) -> Option<Option<Line>> {
    let core = tokens.next().and_then(|word| word.strip_suffix(':')?.parse().ok());
    let (Some(core), Some(first)) = (core, tokens.next()) else { return Some(None) };
    if first == "exception" {
        let name = tokens.next()?.trim_end_matches(',').to_owned();
        tokens.skip_past("epc")?;
        return Some(Some(Line {
            repeats: false,
            number,
            pc: tokens.hex()?,
            word: 0,
            body: Body::Exception { core, name },
        }));
    }
    let is_commit = matches!(first, "0" | "1" | "3");
    if !is_commit && !first.starts_with("0x") {
        return Some(None);
    }
    let pc = if is_commit { tokens.hex()? } else { hex(first)? };
    let word = hex(tokens.next()?.strip_prefix('(')?.strip_suffix(')')?)?;
    let body = if is_commit { Body::Commit { core, facts: facts(tokens)? } } else { Body::Fetch { core } };
    Some(Some(Line { repeats: false, number, pc, word, body }))
}

/// The order of the items varies, so they are found by their keywords.
fn facts(mut tokens: Tokens) -> Option<Vec<Fact>> {
    let (mut facts, mut loads, mut stores) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(word) = tokens.next() {
        let numbered = |letter| word.strip_prefix(letter)?.parse::<u8>().ok();
        if word == "mem" {
            let address = tokens.hex()?;
            if tokens.peek().is_some_and(|next| next.starts_with("0x")) {
                stores.push((address, tokens.hex()?));
            } else {
                loads.push(address);
            }
        } else if word == "mask:" {
            let mask = tokens.hex()?;
            let next_pc = tokens.skip_past("npc:").and_then(|()| tokens.hex())?;
            let depth = tokens.skip_past("size:").and_then(|()| tokens.hex())?;
            facts.push(Fact::Simt { mask, next_pc, depth });
        } else if word.starts_with("c2060_") {
            facts.push(Fact::Reconvergence(tokens.hex()?));
        } else if let Some(register) = numbered('x') {
            facts.push(scalar_write(register, tokens.hex()?));
        } else if let Some(register) = numbered('f') {
            facts.extend([Fact::FloatFile, scalar_write(register, tokens.hex()?)]);
        } else if let Some(register) = numbered('v') {
            let mask = tokens.hex()?;
            let (values, printed_lanes) = tokens.lanes()?;
            facts.push(Fact::Write { register: Operand::Vector(register), mask, values, printed_lanes });
        }
    }
    if !loads.is_empty() {
        facts.push(Fact::Loads(loads));
    }
    if !stores.is_empty() {
        facts.push(Fact::Stores(stores));
    }
    Some(facts)
}
