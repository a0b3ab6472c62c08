//! MachineCode code in executable memory, and the calls into it and back out.
//!
//! The invariant behind every `unsafe` here: native code writes only the context, the registers and CSRs of its warp,
//! and the bytes that a site vouches for. Sites are emptied whenever their `Layout` changes. Native code cannot change
//! it, and it is checked on entry and after each assist, so an image may safely outlive its launch and its memory.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::{io, mem, ptr, thread};

use memmap2::{Mmap, MmapMut};

use super::compile::{Assist, Assumptions, Block, MachineCode};
use super::context::{Context, Exit};
use super::site::{Layout, Site};
use super::verified::VerifiedBlocks;
use crate::execution::Execution;
use crate::lanes::{Lanes, MAX_LANES};
use crate::rtl_faults::Watch;
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::WarpId;
use ventus_isa::Meaning;

/// An assist costs about as much as this many interpreted instructions.
const COST_OF_AN_ASSIST: u64 = 8;

pub(super) struct Image {
    /// The machine code starts with the routine that enters a block.
    machine_code: Mmap,
    first_pc: u32,
    /// The host address of each block in the order of [`Block::index`], or 0 for one that is not here.
    entries: Vec<usize>,
    constants: Vec<Lanes>,
    assist_table: AssistTable,
    /// This is present only with an inspector.
    pub verified: Option<VerifiedBlocks>,
    pub assumptions: Assumptions,
}

/// The host address of a block. Only the image that gave it may run it.
pub(super) struct EntryPoint(usize);

/// The ops that may ask for assistance, each with a site.
struct AssistTable {
    assists: Vec<Assist>,
    sites: Vec<Site>,
    layout: Option<Layout>,
    missed_savings: u64,
}

/// One call of native code.
struct NativeCall<'a, 'b> {
    assist_table: &'a mut AssistTable,
    execution: &'a mut Execution<'b>,
    id: WarpId,
    change_count: Option<u32>,
    /// If native code must leave early, this holds the words that it had yet to count, and what the last op did.
    bailout: Option<(u32, Result<Flow, Stop>)>,
    /// A panic cannot unwind through native code, so it waits here until that has returned.
    unwinding: thread::Result<()>,
}

impl Image {
    pub fn load(
        MachineCode { bytes, blocks, first_pc, words, constants, assists, assumptions }: MachineCode,
        inspected_warps: Option<u32>,
    ) -> io::Result<Self> {
        let mut mapping = MmapMut::map_anon(bytes.len())?;
        mapping.copy_from_slice(&bytes);
        let (machine_code, mut entries) = (mapping.make_exec()?, vec![0; 2 * words as usize]);
        for (block, offset) in blocks {
            entries[block.index(first_pc)] = machine_code[offset..].as_ptr().expose_provenance();
        }
        let assist_table =
            AssistTable { sites: vec![Site::default(); assists.len()], assists, layout: None, missed_savings: 0 };
        let verified = inspected_warps.map(|warps| VerifiedBlocks::new(warps, entries.len(), first_pc));
        Ok(Self { machine_code, first_pc, entries, constants, assist_table, verified, assumptions })
    }

    /// Empties the sites. One of them might let through an access of an op that is watched again, which the interpreter
    /// must see.
    pub fn forget_sites(&mut self) {
        self.assist_table.layout = None;
    }

    pub fn forget_inspections(&mut self) {
        if let Some(verified) = &mut self.verified {
            verified.forget();
        }
    }

    /// Returns the cost of the assists that a new image would not have needed.
    pub fn take_missed_savings(&mut self) -> u64 {
        mem::take(&mut self.assist_table.missed_savings)
    }

    fn entry(&self, block: Block) -> Option<usize> {
        self.entries.get(block.index(self.first_pc)).copied().filter(|&entry| entry != 0)
    }

    pub fn has(&self, block: Block) -> bool {
        self.entry(block).is_some()
    }

    /// Returns where to enter a block, unless it is not in the image or is not verified.
    #[inline]
    pub fn entry_point(
        &mut self,
        block: Block,
        context: &mut Context,
        execution: &mut Execution,
        id: WarpId,
    ) -> Option<EntryPoint> {
        let entry = self.entry(block)?;
        if let Some(verified) = &mut self.verified {
            let change_count = execution.change_count(id)?;
            if *verified.stamp_of(id.index, block)? != VerifiedBlocks::stamp(change_count, execution.warp(id).mask()) {
                return None;
            }
            (context.change_count, context.verified) =
                (VerifiedBlocks::stamp(change_count, 0), verified.of(id.index).as_ptr().expose_provenance());
        }
        Some(EntryPoint(entry))
    }

    #[inline]
    pub fn run(
        &mut self,
        EntryPoint(entry): EntryPoint,
        context: &mut Context,
        execution: &mut Execution,
        id: WarpId,
        until: u64,
    ) -> Result<Flow, Stop> {
        let allowed = until as i64 - execution.counts().warp_instructions as i64;
        context.take_from(execution.warp(id));
        (context.remaining, context.assist) = (allowed, (assist as *const ()).expose_provenance());
        context.entries = self.entries.as_ptr().expose_provenance();
        context.constants = self.constants.as_ptr().expose_provenance();
        let change_count = self.verified.is_some().then_some((context.change_count >> 32) as u32);
        let mut call = NativeCall {
            assist_table: &mut self.assist_table,
            execution,
            id,
            change_count,
            bailout: None,
            unwinding: Ok(()),
        };
        call.lend(context);
        context.call = (&raw mut call).expose_provenance();
        // SAFETY: the image starts with a routine of this type, `entry` is one of its blocks, and every address in the
        // context has just been set.
        let exit = unsafe {
            let enter: extern "sysv64" fn(*mut Context, usize) -> u32 = mem::transmute(self.machine_code.as_ptr());
            enter(context, entry)
        };
        if let Err(payload) = call.unwinding {
            panic::resume_unwind(payload);
        }
        let execution = &mut *call.execution;
        execution.work_mut().native_instructions += (allowed - context.remaining) as u64;
        execution.count((allowed - context.remaining) as u64, context.thread_instructions);
        let warp = execution.parts(id).0;
        context.give_mask_to(warp);
        context.give_stack_to(warp);
        let flow = match Exit::ALL[exit as usize] {
            Exit::Next => Flow::Next,
            Exit::Jumped => Flow::Jump,
            Exit::AtBarrier => Flow::Barrier,
            Exit::Ended => Flow::End,
            Exit::BailedOut => {
                let (words, ended) = call.bailout.expect("an assist has said why");
                execution.count(words.into(), u64::from(words) * u64::from(context.mask.count_ones()));
                return ended;
            }
        };
        execution.arrive(id, context.pc, context.last_pc, flow);
        Ok(flow)
    }
}

/// Runs one op for native code. Returns whether native code must leave.
extern "sysv64" fn assist(context: &mut Context, index: u32) -> bool {
    // SAFETY: `Image::run` put its call there, and does not touch it until native code has returned.
    let call = unsafe { &mut *ptr::with_exposed_provenance_mut::<NativeCall>(context.call) };
    call.unwinding = panic::catch_unwind(AssertUnwindSafe(|| call.assist(context, index as usize)));
    call.bailout.is_some() || call.unwinding.is_err()
}

impl NativeCall<'_, '_> {
    /// Hands the warp and the sites to native code.
    #[inline]
    fn lend(&mut self, context: &mut Context) {
        let (warp, spaces) = self.execution.parts(self.id);
        let layout = Some(Layout::of(&spaces));
        if self.assist_table.layout != layout {
            self.assist_table.layout = layout;
            self.assist_table.sites.fill(Site::default());
        }
        context.warp = (&raw mut *warp).expose_provenance();
        context.sites = self.assist_table.sites.as_mut_ptr().expose_provenance();
    }

    fn assist(&mut self, context: &mut Context, index: usize) {
        let Assist { op: op_index, words, was_watched } = self.assist_table.assists[index];
        let (op, ops_epoch) = (&self.execution.code().ops[op_index], self.execution.code().ops_epoch());
        if was_watched && op.watch == Watch::Never {
            self.assist_table.missed_savings += COST_OF_AN_ASSIST;
        }
        let (instruction, warp) = self.execution.op_and_warp(self.id, op_index);
        context.give_mask_to(warp);
        let address = match instruction.meaning() {
            Meaning::Load(addressing, _) | Meaning::Store(addressing, _) if self.change_count.is_none() => {
                let lane = warp.lanes_for(instruction).trailing_zeros() as usize % MAX_LANES;
                let [a, b, _] = instruction.sources.map(|source| warp.read(source, lane));
                (!instruction.masked).then(|| warp.place.address(addressing, a, b, lane as u32))
            }
            meaning if meaning.steers() || self.change_count.is_some() => {
                context.give_stack_to(warp);
                None
            }
            _ => None,
        };
        let ended = self.execution.run_op(self.id, op_index);
        let is_still_right = self.execution.code().ops_epoch() == ops_epoch
            && self.execution.warp(self.id).csrs.rounding == 0
            && self.execution.change_count(self.id) == self.change_count;
        if !matches!(ended, Ok(Flow::Next)) || !is_still_right {
            self.bailout = Some((words, ended));
            return;
        }
        let site = address.and_then(|address| {
            self.execution.with_op(self.id, op_index, |op, spaces| Site::around(address, op, spaces))
        });
        self.lend(context);
        self.assist_table.sites[index] = site.unwrap_or_default();
    }
}
