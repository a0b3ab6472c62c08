//! The format of the Chisel RTL at f585380 and 4aa6893: a line from each unit that an instruction passes.

use std::io::{self, Write};

use ventus_exec::{Executed, Flow, Seat, Warp, lanes_in};
use ventus_isa::{Field, Meaning, Operand};

use crate::line::{Body, Fact, Line, in_first_lane, scalar_write};
use crate::text::{Tokens, hex, print_lanes};

pub(super) fn print(text: &mut Vec<u8>, executed: &Executed, warp: &Warp) -> io::Result<()> {
    let Executed { pc, instruction, sources: [a, b, c], result, .. } = executed;
    let (Seat { sm, slot }, bits, next_pc) = (warp.seat, warp.place.lanes as usize, warp.pc);
    let head = format!("sm {sm:3} warp {slot} {pc:#010x} {:#010x}", instruction.word);
    let jumps = u8::from(executed.flow == Flow::Jump);
    match instruction.meaning() {
        meaning if meaning.accesses_memory() => print_request(text, &head, executed, warp)?,
        Meaning::Branch(_) => writeln!(text, "{head} Jump? {jumps}  {:08x}", pc.wrapping_add(c[0]))?,
        Meaning::Jump => writeln!(text, "{head} Jump? 1  {next_pc:08x}")?,
        Meaning::SimtBranch(condition) => {
            let fallen = lanes_in(executed.mask).filter(|&lane| !condition.holds(a[lane], b[lane]));
            let (mask, fallen) = (warp.mask(), fallen.fold(0u32, |mask, lane| mask | 1 << lane));
            write!(text, "{head} vbranch     current mask and npc:   {mask:0bits$b} {next_pc:#010x}")?;
            writeln!(text, ", take_if={}, if_mask = {fallen:0bits$b}", 1 - jumps)?;
            if jumps == 1 {
                writeln!(text, "{head} Jump? 1  {next_pc:08x}")?;
            }
        }
        Meaning::Join => {
            let (mask, target) = if jumps == 1 { (warp.mask(), next_pc) } else { (0, 0) };
            writeln!(text, "{head} join    mask and npc:    {mask:0bits$b} {target:#010x} pop stack ? {jumps}")?;
            writeln!(text, "{head} Jump? {jumps}  {target:08x}")?;
        }
        Meaning::SetReconvergence => {
            writeln!(text, "sm {sm} warp {slot} {pc:#010x} {:#010x}  setrpc {:#010x} ", instruction.word, result[0])?;
        }
        Meaning::Barrier | Meaning::SubgroupBarrier => writeln!(text, "{head} barrier")?,
        Meaning::Fence => writeln!(text, "{head} x  0  {next_pc:08x}")?,
        Meaning::End => writeln!(text, "{head} endprg")?,
        _ => {}
    }
    executed.results().try_for_each(|(destination, result)| match destination {
        Operand::Scalar(register) => writeln!(text, "{head} x{register:3}  {:08x}", result[0]),
        Operand::Vector(register) => {
            write!(text, "{head} v{register:3} {:0bits$b} ", executed.lanes)?;
            print_lanes(text, result, warp.place.lanes);
            writeln!(text)
        }
        _ => Ok(()),
    })
}

/// The RTL has no atomics, so they are shown as loads.
fn print_request(text: &mut Vec<u8>, head: &str, executed: &Executed, warp: &Warp) -> io::Result<()> {
    let Executed { instruction, sources: [a, b, data], .. } = executed;
    let stores = matches!(instruction.meaning(), Meaning::Store(..));
    let (Operand::Scalar(register) | Operand::Vector(register)) =
        (if stores { instruction.sources[2] } else { instruction.destination })
    else {
        return Ok(());
    };
    // The RTL prints these bits of the word even where they belong to an offset.
    let operation = if instruction.row.sources[0] == Field::Vs1 { 3 } else { instruction.word >> 26 & 3 };
    write!(text, "{head} lsu.{} ", if stores { 'w' } else { 'r' })?;
    if instruction.is_vector() {
        write!(text, "v{register:3} op {operation} ")?;
        if stores {
            write!(text, "mask {:01$b} ", executed.lanes, warp.place.lanes as usize)?;
            print_lanes(text, data, warp.place.lanes);
        }
        write!(text, "@ ")?;
        print_lanes(text, &executed.addresses, warp.place.lanes);
        text.pop();
    } else {
        write!(text, "x {register:3} op {operation} ")?;
        if stores {
            write!(text, "{:08x} ", data[0])?;
        }
        write!(text, "@ {:08x}+{:08x}", a[0], b[0])?;
    }
    writeln!(text)?;
    if stores { writeln!(text, "{head} lsu.w finish") } else { Ok(()) }
}

/// Reads what follows `sm`. The outer `None` is a malformed line, and the inner one a line of no interest.
pub(super) fn parse(number: u64, mut tokens: Tokens) -> Option<Option<Line>> {
    let (Some(sm), Some("warp"), Some(slot)) = (tokens.decimal(), tokens.next(), tokens.decimal()) else {
        return Some(None);
    };
    let Some(pc) = tokens.next()?.strip_prefix("0x") else { return Some(None) };
    let (pc, word) = (hex(pc)?, tokens.full_hex()?);
    let fact = match tokens.next()? {
        "lsu.w" if tokens.peek() == Some("finish") => Fact::StoreDone,
        keyword @ ("lsu.r" | "lsu.w") => request(tokens, keyword == "lsu.w")?,
        "jump?" => Fact::Jump(flag(tokens.next()?)?.then_some(tokens.full_hex()?)),
        "vbranch" => {
            tokens.skip_past("npc:")?;
            let (mask, next_pc) = (binary(tokens.next()?)?, hex(tokens.next()?.trim_end_matches(','))?);
            let jumps = !flag(tokens.next()?.strip_prefix("take_if=")?.trim_end_matches(','))?;
            tokens.skip_past("=")?;
            Fact::Branch { mask, next_pc, jumps, fallen: binary(tokens.next()?)? }
        }
        "join" => {
            tokens.skip_past("npc:")?;
            let popped = (binary(tokens.next()?)?, tokens.full_hex()?);
            tokens.skip_past("?")?;
            Fact::Join(flag(tokens.next()?)?.then_some(popped))
        }
        "setrpc" => Fact::Reconvergence(tokens.full_hex()?),
        "barrier" => Fact::Barrier,
        "endprg" => Fact::End,
        // A register's number is padded to three places, so only the highest touch their letter.
        other => match other.split_at_checked(1) {
            Some((file @ ("x" | "v"), digits)) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                let register = if digits.is_empty() { tokens.next()? } else { digits }.parse().ok()?;
                if file == "x" { scalar_write(register, tokens.full_hex()?) } else { vector_write(register, tokens)? }
            }
            _ => return Some(None),
        },
    };
    Some(Some(Line { repeats: false, number, pc, word, body: Body::Rtl { seat: Seat { sm, slot }, fact } }))
}

fn vector_write(register: u8, mut tokens: Tokens) -> Option<Fact> {
    let bits = tokens.next()?;
    let (values, printed_lanes) = tokens.lanes().filter(|(_, count)| *count as usize == bits.len())?;
    Some(Fact::Write { register: Operand::Vector(register), mask: binary(bits)?, values, printed_lanes })
}

fn request(mut tokens: Tokens, stores: bool) -> Option<Fact> {
    let is_scalar = tokens.next()?.starts_with('x');
    tokens.skip_past("op").and_then(|()| tokens.decimal())?;
    let stored = match (stores, is_scalar) {
        (false, _) => None,
        (true, true) => Some((1, in_first_lane(tokens.full_hex()?))),
        (true, false) => Some((tokens.skip_past("mask").and_then(|()| binary(tokens.next()?))?, tokens.lanes()?.0)),
    };
    if tokens.next()? != "@" {
        return None;
    }
    let addresses = if is_scalar {
        let (base, offset) = tokens.next()?.split_once('+')?;
        in_first_lane(hex(base)?.wrapping_add(hex(offset)?))
    } else {
        tokens.lanes()?.0
    };
    tokens.next().is_none().then_some(Fact::Request { addresses, stored })
}

fn binary(word: &str) -> Option<u32> {
    u32::from_str_radix(word, 2).ok()
}

fn flag(word: &str) -> Option<bool> {
    matches!(word, "0" | "1").then_some(word == "1")
}
