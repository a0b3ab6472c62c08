//! The `monitor` commands, which show what GDB itself has no commands for.

use ventus_check::Names;
use ventus_device::raw;
use ventus_exec::{Status, Warp, WarpId};
use ventus_isa::Prefix;
use ventus_program::parse_u32;
use ventus_report::lanes;

use crate::stepper::Stepper;

const HELP: &str = "\
mask                            the current warp's active lanes
stack                           its SIMT stack: the lanes that wait, and where
ids [LANE]                      the work-item ids of a lane, or of the first active one
calls                           the calls that it is inside
disassemble [ADDRESS [COUNT]]   Ventus's instructions, from its pc or from an address
buffers                         the buffers of global memory
why                             the latest fault or finding";
const MAX_LISTED: u32 = 4096;

pub fn answer(stepper: &mut Stepper, id: WarpId, command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().collect();
    let numbers = match words.iter().skip(1).map(|word| parse_u32(word)).collect::<Result<Vec<_>, _>>() {
        Ok(numbers) => numbers,
        Err(error) => return error.to_string(),
    };
    let (warp, launch) = (stepper.warp(id), raw::launch(&stepper.running));
    let (verb, names) = (words.first(), names_of(stepper));
    let lines: Vec<String> = match (verb.map(|word| word.to_ascii_lowercase()).as_deref(), &numbers[..]) {
        (Some("mask"), []) => vec![format!("{}: {:#010x}", describe(warp), warp.mask())],
        (Some("stack"), []) if warp.divergence().is_none() => vec!["the warp is not diverged".to_owned()],
        (Some("stack"), []) => {
            let entry = |[join, resume, mask]: [u32; 3]| match resume == join {
                true => format!("{} meet at {}", lanes(mask), names.place(join)),
                false => format!("{} wait to run from {}", lanes(mask), names.place(resume)),
            };
            warp.deferred().rev().map(entry).collect()
        }
        (Some("ids"), [] | [_]) => match numbers.first().copied().unwrap_or(warp.mask().trailing_zeros()) {
            lane if lane < launch.lanes => vec![names.work_item(warp.place.group, warp.place.warp, lane)],
            _ => vec![format!("a warp has lanes 0 to {}", launch.lanes - 1)],
        },
        (Some("calls"), []) => {
            [warp.pc].into_iter().chain(stepper.calls[id.index as usize].pcs()).map(|pc| names.place(pc)).collect()
        }
        (Some("disassemble" | "dis"), [] | [_] | [_, _]) => listing(
            stepper,
            id,
            numbers.first().copied().unwrap_or(warp.pc),
            numbers.get(1).map_or(8, |&count| count.min(MAX_LISTED)),
        ),
        (Some("buffers"), []) => {
            let buffers = raw::memory(raw::device(&stepper.running)).buffers().all().into_iter();
            buffers.map(|buffer| format!("{:#010x}  {:>9} bytes  {}", buffer.base, buffer.size, buffer.name)).collect()
        }
        (Some("why"), []) if stepper.last_message.is_empty() => vec!["there has been no fault or finding".to_owned()],
        (Some("why"), []) => vec![stepper.last_message.clone()],
        _ => vec![HELP.to_owned()],
    };
    lines.join("\n")
}

fn names_of(Stepper { running, .. }: &Stepper) -> Names {
    Names::new(raw::launch(running), raw::program(running).cloned(), raw::memory(raw::device(running)))
}

pub fn describe(warp: &Warp) -> String {
    let ([x, y, z], number) = (warp.place.group, warp.place.warp);
    let state = match warp.status {
        Status::Running => lanes(warp.mask()),
        Status::AtBarrier => "at a barrier".to_owned(),
        Status::Ended => "ended".to_owned(),
    };
    format!("group ({x}, {y}, {z}), warp {number}, {state}")
}

fn listing(stepper: &mut Stepper, id: WarpId, start: u32, count: u32) -> Vec<String> {
    let Warp { pc: current, prefix: pending, .. } = *stepper.warp(id);
    let names = names_of(stepper);
    let mut prefix = if start == current { pending } else { Prefix::default() };
    let line = |pc: u32| {
        let instruction = stepper
            .with_execution(|execution| execution.instruction_at(pc))
            .map(|instruction| instruction.with_prefix(prefix));
        prefix = instruction.and_then(|instruction| instruction.as_prefix()).unwrap_or_default();
        let text = instruction.map_or_else(|| "(no instruction)".to_owned(), |instruction| instruction.disassemble(pc));
        let code = names.code(pc);
        format!("{} {code}: {text}", if pc == current { "=>" } else { "  " })
    };
    (start..=u32::MAX).step_by(4).take(count as usize).map(line).collect()
}
