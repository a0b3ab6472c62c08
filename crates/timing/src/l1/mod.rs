//! The memories inside an SM: its instruction cache, one of the two designs of data cache, and local memory.

mod instruction_cache;
mod local_memory;
mod mshrs;
mod outbound;
mod replay_table;
mod replaying;
mod stalling;
mod tags;

pub use self::instruction_cache::InstructionCache;
pub use self::local_memory::LocalMemory;
use self::mshrs::Mshrs;
use self::outbound::Outbound;
use self::replaying::Replaying;
use self::stalling::Stalling;
use self::tags::Tags;
use super::message::{Kind, Level, Message};
use super::parts::Queue;
use ventus_exec::MAX_LANES;
use ventus_machine::{DataCacheDesign, Machine};

/// The length of the queue of L2's answers, in both L1 caches (`memRsp_Q`).
const RESPONSE_QUEUE: usize = 2;
/// L2 stops taking requests within a few cycles of being unable to answer. After this many, it is taken to have
/// stopped.
const GRIDLOCK_CYCLES: u32 = 64;

/// The lanes of one load or store that fall in one line, or a flush.
#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub kind: Kind,
    pub line: u32,
    pub answer: Answer,
}

/// Tells the LSU that these lanes of its entry are done.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(8))]
pub struct Answer {
    pub entry: u8,
    pub lanes: u32,
    /// The level of memory that served these lanes. Only profiles look at it.
    pub level: Level,
}

/// What a data cache sees in a cycle.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub now: u64,
    /// The LSU's wires, which move the cache's timing even when they are not `valid`.
    pub request: &'a Request,
    pub valid: bool,
    pub l2_has_room: bool,
}

/// What a data cache did in a cycle.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub accepted: bool,
    /// Whether anything passed from one register or queue to another.
    pub moved: bool,
}

/// The parts that both designs have.
struct Shared {
    tags: Tags,
    mshrs: Mshrs,
    outbound: Outbound,
    responses: Queue<Message, RESPONSE_QUEUE>,
    /// The answers that wait for the LSU. Up to `most_answers` fit, which is one for each lane of the machine.
    answers: Queue<Answer, MAX_LANES>,
    most_answers: usize,
    /// The first cycle in which a request can enter. Until then, the dirty masks are being cleared after reset.
    opens_at: u64,
    /// How long the queues from and to L2 have both been full.
    gridlock_cycles: u32,
}

impl Shared {
    fn may_answer(&self) -> bool {
        self.answers.len() < self.most_answers
    }

    /// Whether a fill that waits for room in the queue to L2 would wait for ever, because what would make room is
    /// stuck behind it. The RTL hangs then. Here the fill goes on, and its victim's write-back takes no time.
    fn is_deadlocked(&self) -> bool {
        self.responses.front().is_some_and(|response| response.kind == Kind::Read)
            && !self.outbound.has_room()
            && (self.outbound.awaits_acknowledgement() || self.gridlock_cycles > GRIDLOCK_CYCLES)
    }
}

enum Pipeline {
    Stalling(Stalling),
    Replaying(Replaying),
}

pub struct DataCache {
    shared: Shared,
    pipeline: Pipeline,
    /// Whether nothing is in the pipeline, so that only a request or a response can change anything.
    drained: bool,
    /// Whether only hits are in flight. That is so in most cycles, which then need few of the pipeline's rules.
    only_hits: bool,
    takes_short_cuts: bool,
}

impl DataCache {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        let shared = Shared {
            tags: Tags::new(machine),
            mshrs: Mshrs::new(machine),
            outbound: Outbound::new(machine, sm),
            responses: Queue::new(),
            answers: Queue::new(),
            most_answers: machine.lanes as usize,
            opens_at: if machine.reset_wait { machine.l1d_sets.into() } else { 0 },
            gridlock_cycles: 0,
        };
        let pipeline = match machine.l1d_design {
            DataCacheDesign::Stalling => Pipeline::Stalling(Stalling::new(machine)),
            DataCacheDesign::Replaying => Pipeline::Replaying(Replaying::new(machine)),
        };
        Self { shared, pipeline, drained: true, only_hits: false, takes_short_cuts: true }
    }

    pub fn keep_awake(&mut self) {
        self.takes_short_cuts = false;
    }

    pub fn forget_lines(&mut self) {
        self.shared.tags.forget_lines();
    }

    pub fn is_idle(&self) -> bool {
        self.drained && self.shared.answers.is_empty()
    }

    pub fn has_answer(&self) -> bool {
        !self.shared.answers.is_empty()
    }

    /// Takes the oldest answer. Call it after [`DataCache::tick`], and only if there was an answer before that.
    pub fn pop_answer(&mut self) -> Answer {
        self.shared.answers.pop()
    }

    pub fn has_request(&self) -> bool {
        self.shared.outbound.has_request()
    }

    pub fn request(&self) -> Option<Message> {
        self.shared.outbound.request()
    }

    pub fn needs_l2(&self) -> bool {
        self.shared.outbound.needs_l2()
    }

    pub fn awaits_l2(&self) -> bool {
        !self.shared.outbound.is_empty() || !self.shared.mshrs.is_empty() || self.shared.outbound.awaits_writes()
    }

    /// Whether a flush has closed the cache. The replaying design goes on serving during a flush.
    pub fn is_flushing(&self) -> bool {
        matches!(&self.pipeline, Pipeline::Stalling(pipeline) if pipeline.is_flushing())
    }

    pub fn takes_response(&self) -> bool {
        self.shared.responses.has_room()
    }

    /// Takes an answer from L2. Call it after [`DataCache::tick`].
    pub fn respond(&mut self, response: Message) {
        self.shared.responses.push(response);
        (self.drained, self.only_hits) = (false, false);
    }

    /// Runs a cycle, by the short cut for hits if it can.
    #[inline(always)]
    pub fn tick(&mut self, inputs: Inputs) -> Activity {
        if self.drained && !inputs.valid {
            return Activity::default();
        }
        let shared = &mut self.shared;
        let is_ordinary = || inputs.request.kind != Kind::Flush && shared.mshrs.would_be_new(inputs.request.line);
        if !(self.only_hits && is_ordinary() && shared.may_answer()) {
            return self.tick_in_full(inputs);
        }
        let moved = !self.drained || inputs.valid;
        (self.only_hits, self.drained) = match &mut self.pipeline {
            Pipeline::Stalling(pipeline) => pipeline.pass_hits(shared, inputs),
            Pipeline::Replaying(pipeline) => pipeline.pass_hits(shared, inputs),
        };
        Activity { accepted: inputs.valid, moved }
    }

    #[inline(never)]
    fn tick_in_full(&mut self, inputs: Inputs) -> Activity {
        let shared = &mut self.shared;
        let gridlocked = !inputs.l2_has_room && !shared.responses.has_room();
        shared.gridlock_cycles = if gridlocked { shared.gridlock_cycles.saturating_add(1) } else { 0 };
        let output_leaves = inputs.l2_has_room && shared.outbound.has_request();
        let moves = output_leaves || !shared.responses.is_empty() || inputs.now < shared.opens_at;
        let (activity, empty) = match &mut self.pipeline {
            Pipeline::Stalling(pipeline) => (pipeline.tick(shared, inputs), pipeline.is_empty()),
            Pipeline::Replaying(pipeline) => (pipeline.tick(shared, inputs), pipeline.is_empty()),
        };
        let queues_are_empty = shared.responses.is_empty() && shared.outbound.is_empty();
        self.drained = empty && queues_are_empty;
        self.only_hits = queues_are_empty
            && self.takes_short_cuts
            && inputs.now >= shared.opens_at
            && match &self.pipeline {
                Pipeline::Stalling(pipeline) => pipeline.has_only_hits(),
                Pipeline::Replaying(pipeline) => pipeline.has_only_hits(shared),
            };
        Activity { moved: activity.moved || moves, ..activity }
    }
}
