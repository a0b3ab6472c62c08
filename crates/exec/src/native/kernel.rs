//! The native code of one kernel: when to compile it, and which image suits the launch at hand.

use std::collections::BTreeMap;

use ventus_isa::{Meaning, Operand};

use super::compile::{self, Block, Shape};
use super::context::Context;
use super::image::Image;
use super::verified::VerifiedBlocks;
use crate::code::Code;
use crate::epoch::Epoch;
use crate::execution::Execution;
use crate::fast::Jit;
use crate::launch::{Grid, Launch};
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::WarpId;

/// An image holds blocks from one aligned span of this many bytes.
const SPAN_BYTES: u32 = 1 << 20;

/// Compiling an image, and each op in it, costs about as much as this many interpreted instructions.
const COST_OF_AN_IMAGE: u64 = 4000;
const COST_OF_AN_OP: u64 = 80;

/// How many images are kept, besides the one in use, for launches with other caveats or another grid.
const SPARE_IMAGES: usize = 3;

pub(crate) struct Native {
    jit: Jit,
    host_lanes: usize,
    /// How often each block has been interpreted.
    run_counts: BTreeMap<Block, u64>,
    ops: u64,
    /// The instructions that a new image would have saved since the last one was made.
    missed_savings: u64,
    images_made: u32,
    /// The state of the code whose ops the images name by index.
    ops_epoch: Epoch,
    /// The state of the code's watches for which `image` was chosen.
    watch_epoch: Epoch,
    grid: Grid,
    image: Option<Image>,
    /// The images that are not in use, with the oldest first.
    spare_images: Vec<Image>,
    context: Context,
}

impl Native {
    /// Only a jump ends a turn, and between two jumps native code passes no word twice.
    pub const MAX_OVERSHOOT: u64 = SPAN_BYTES as u64;

    pub(super) fn new(jit: Jit, host_lanes: usize) -> Self {
        Self {
            jit,
            host_lanes,
            run_counts: BTreeMap::new(),
            ops: 0,
            missed_savings: 0,
            images_made: 0,
            ops_epoch: Epoch::default(),
            watch_epoch: Epoch::default(),
            grid: Grid::default(),
            image: None,
            spare_images: Vec::new(),
            context: Context::new(),
        }
    }

    pub(super) fn style(&self) -> (Jit, usize) {
        (self.jit, self.host_lanes)
    }

    pub(super) fn begin_launch(&mut self, launch: &Launch, code: &Code) {
        if self.ops_epoch != code.ops_epoch() {
            self.run_counts.clear();
            (self.ops, self.missed_savings) = (0, 0);
        }
        (self.grid, self.images_made) = (launch.grid(), 0);
        self.choose_image(code);
        if self.jit == Jit::AtOnce && self.image.is_none() {
            self.run_counts.clear();
        }
    }

    /// What an inspector knew of one group says nothing about another that is resident beside it.
    pub fn forget_inspections(&mut self) {
        if let Some(image) = &mut self.image {
            image.forget_inspections();
        }
    }

    /// Of the images that are right for the code as it is now, this takes the one that watches for the fewest caveats.
    #[cold]
    fn choose_image(&mut self, code: &Code) {
        self.spare_images.extend(self.image.take());
        if self.ops_epoch != code.ops_epoch() {
            self.spare_images.clear();
        }
        (self.ops_epoch, self.watch_epoch) = (code.ops_epoch(), code.watch_epoch());
        let valid = self.spare_images.iter().enumerate().filter(|(_, image)| image.assumptions.hold(code, self.grid));
        if let Some((index, _)) = valid.max_by_key(|(_, image)| image.assumptions.unwatched_ops.len()) {
            let mut image = self.spare_images.remove(index);
            image.forget_sites();
            image.forget_inspections();
            self.image = Some(image);
        }
    }

    /// Runs a warp for a while: at most to its end, a barrier, or the first jump with the count at `until`.
    #[inline]
    pub fn run(&mut self, execution: &mut Execution, id: WarpId, until: u64) -> Result<Flow, Stop> {
        let warp = execution.warp(id);
        if warp.csrs.rounding != 0 || execution.code().keeps_flags() || !Context::can_hold(warp) {
            return execution.interpret_run(id);
        }
        let shape = Shape::new(self.host_lanes, warp.place.lanes);
        let block = Block { masked: warp.mask() != shape.all_lanes(), pc: warp.pc };
        if self.jit == Jit::AtOnce && !self.run_counts.contains_key(&block) {
            self.compile_ahead(execution, block.pc);
        }
        if self.watch_epoch != execution.code().watch_epoch() {
            self.choose_image(execution.code());
        }
        // The cost doubles, so that a launch which keeps finding new code does not keep compiling the old.
        if self.missed_savings >= (COST_OF_AN_IMAGE + COST_OF_AN_OP * self.ops) << self.images_made.min(24) {
            self.compile(execution, id, shape);
        }
        if let Some(image) = &mut self.image
            && let Some(entry) = image.entry_point(block, &mut self.context, execution, id)
        {
            self.missed_savings += image.take_missed_savings();
            return image.run(entry, &mut self.context, execution, id, until);
        }
        self.interpret(execution, id, block)
    }

    /// Interprets a block. If it has been compiled, this may verify it, and otherwise it counts the run.
    #[inline(never)]
    fn interpret(&mut self, execution: &mut Execution, id: WarpId, block: Block) -> Result<Flow, Stop> {
        let (before, mask, change_count) =
            (execution.counts().warp_instructions, execution.warp(id).mask(), execution.change_count(id));
        let flow = execution.interpret_run(id);
        if let Some(image) = &mut self.image
            && image.has(block)
        {
            if let Some(change_count) = change_count
                && execution.change_count(id) == Some(change_count)
                && let Some(stamp) = image.verified.as_mut().and_then(|verified| verified.stamp_of(id.index, block))
            {
                *stamp = VerifiedBlocks::stamp(change_count, mask);
            }
            return flow;
        }
        let instructions = execution.counts().warp_instructions - before;
        self.missed_savings += instructions;
        *self.run_counts.entry(block).or_insert_with(|| {
            self.ops += instructions;
            0
        }) += 1;
        flow
    }

    #[cold]
    fn compile(&mut self, execution: &mut Execution, id: WarpId, shape: Shape) {
        let (place, is_inspected) = (execution.warp(id).place, execution.change_count(id).is_some());
        let span_of = |block: &Block| block.pc / SPAN_BYTES;
        let hottest =
            self.run_counts.iter().max_by_key(|(_, run_counts)| **run_counts).map(|(block, _)| span_of(block));
        let is_wanted = |block: &Block| Some(span_of(block)) == hottest && execution.code().run_at(block.pc).is_some();
        let blocks = self
            .run_counts
            .iter()
            .filter(|(block, _)| is_wanted(block))
            .map(|(block, run_counts)| (*block, *run_counts));
        let compiled = compile::compile(execution.code(), &blocks.collect(), shape, place, is_inspected);
        self.spare_images.extend(self.image.take());
        self.spare_images.retain(|image| image.assumptions != compiled.assumptions);
        self.spare_images.drain(..self.spare_images.len().saturating_sub(SPARE_IMAGES));
        // A host that forbids executable memory leaves the launch to the interpreter.
        let image = Image::load(compiled, is_inspected.then_some(place.warps));
        self.image = image.inspect_err(|cause| tracing::warn!(%cause, "native code cannot be loaded")).ok();
        execution.work_mut().compilations += 1;
        (self.missed_savings, self.images_made) = (0, self.images_made + 1);
    }

    /// Has everything that plainly follows from `pc` compiled before it runs.
    #[cold]
    fn compile_ahead(&mut self, execution: &mut Execution, pc: u32) {
        let mut ahead = vec![pc];
        while let Some(pc) = ahead.pop() {
            let was_seen = self.run_counts.insert(Block { masked: false, pc }, 1).is_some();
            let is_translated = execution.translate(pc);
            if was_seen || !is_translated {
                continue;
            }
            self.run_counts.insert(Block { masked: true, pc }, 1);
            let Some(last) = execution.code().ops_at(pc).last() else { continue };
            let offset = match (last.instruction.meaning(), last.instruction.sources) {
                (Meaning::End | Meaning::Trap, _) => continue,
                (Meaning::Jump, [Operand::Pc, Operand::Immediate(offset), _]) => offset,
                (Meaning::Branch(_) | Meaning::SimtBranch(_), [_, _, Operand::Immediate(offset)]) => offset,
                _ => 4,
            };
            ahead.extend([last.pc.wrapping_add(4), last.pc.wrapping_add(offset)]);
        }
        (self.missed_savings, self.images_made) = (u64::MAX / 2, 0);
    }
}
