//! The whole chip and its host (`GPGPU_top.scala`, and the harness in `sim-verilator`).
//!
//! A block in which nothing can move sleeps until something comes to it, or until a cycle that it names. While all of
//! them sleep, time jumps.

use super::dispatch::Dispatcher;
use super::l2::L2;
use super::observer::Observer;
use super::parts::{NEVER, assign_bit, bit, first_bits, lowest, members};
use super::sm::{Context, Decoder, Sm};
use ventus_exec::{Execution, Hang, Stop};
use ventus_machine::Machine;

const CYCLES_BETWEEN_POLLS: u64 = 1 << 12;
/// The host raises `icache_invalidate` for a cycle before it offers the next launch.
const INVALIDATE_CYCLES: u64 = 1;

/// A machine from its reset on. Arbiters, unfinished flushes and the like carry over from one launch to the next.
pub struct Gpu {
    machine: Machine,
    now: u64,
    has_run: bool,
    decoder: Decoder,
    dispatcher: Dispatcher,
    sms: Box<[Sm]>,
    l2: L2,
    sleepers: Sleepers,
}

/// One launch on a [`Gpu`], from its start on.
pub struct Timed {
    first_cycle: u64,
    /// The count of instructions when a poll last found that it had moved, and the cycle of that poll.
    last_progress: (u64, u64),
}

/// Which SMs are awake, and what the others wait for. Each set has a bit for each SM.
struct Sleepers {
    allowed: bool,
    awake: u64,
    /// The sleeping SMs that wait for room on the way to L2, and those that must wake at a certain cycle.
    needing_l2: u64,
    with_alarms: u64,
    /// No sleeping SM has an alarm before this cycle.
    next_alarm: u64,
}

impl Sleepers {
    fn put_to_sleep(&mut self, index: usize, sm: &Sm) {
        self.awake &= !bit(index);
        assign_bit(&mut self.needing_l2, index, sm.needs_l2());
        assign_bit(&mut self.with_alarms, index, sm.alarm() != NEVER);
        self.next_alarm = self.next_alarm.min(sm.alarm());
    }

    #[inline]
    fn wake(&mut self, index: usize, sm: &mut Sm, now: u64) {
        if self.awake & bit(index) == 0 {
            sm.wake(now);
            self.awake |= bit(index);
            self.needing_l2 &= !bit(index);
            self.with_alarms &= !bit(index);
        }
    }

    fn ring_alarms(&mut self, sms: &mut [Sm], now: u64) {
        self.next_alarm = NEVER;
        for index in members(self.with_alarms) {
            match sms[index].alarm() {
                alarm if alarm <= now => self.wake(index, &mut sms[index], now),
                alarm => self.next_alarm = self.next_alarm.min(alarm),
            }
        }
    }
}

impl Gpu {
    pub fn new(machine: &Machine) -> Self {
        let awake = first_bits(machine.sms);
        Self {
            machine: machine.clone(),
            now: Dispatcher::first_cycle(machine),
            has_run: false,
            decoder: Decoder::new(machine),
            dispatcher: Dispatcher::new(machine),
            sms: (0..machine.sms as u8).map(|index| Sm::new(machine, index)).collect(),
            l2: L2::new(machine),
            sleepers: Sleepers { allowed: true, awake, needing_l2: 0, with_alarms: 0, next_alarm: NEVER },
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The first cycle that has yet to run.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Stops every block from sleeping or taking a short cut. That is slower, and gives the same events. Call it before
    /// the first launch.
    pub fn keep_awake(&mut self) {
        self.sleepers.allowed = false;
        self.dispatcher.keep_awake();
        self.sms.iter_mut().for_each(Sm::keep_awake);
        self.l2.keep_awake();
    }

    /// Waits as the host does between two launches, and offers this one. It must fit the machine, and the launch before
    /// must have finished: one that stopped half-way leaves the `Gpu` of no further use.
    pub fn begin(&mut self, execution: &mut Execution) -> Timed {
        self.decoder.clear();
        if self.has_run {
            self.pass_launch_gap(execution);
        }
        self.has_run = true;
        self.dispatcher.begin(execution.launch());
        Timed { first_cycle: self.now, last_progress: (0, self.now) }
    }

    /// The host waits, and then invalidates the instruction caches.
    fn pass_launch_gap(&mut self, execution: &mut Execution) {
        let next_start = self.now + u64::from(self.machine.launch_gap) + INVALIDATE_CYCLES;
        self.run_until(next_start, false, execution, &mut ()).expect("no warp is resident, so none can stop");
        self.sms.iter_mut().for_each(Sm::forget_instructions);
        if !self.machine.flush_at_group_end {
            self.sms.iter_mut().for_each(Sm::forget_data);
            self.l2.forget_lines();
        }
    }

    /// Whether the dispatcher has reported the launch's last group done.
    pub fn is_finished(&self) -> bool {
        self.dispatcher.is_finished()
    }

    /// The cycles from taking the launch's first work-group to reporting the last one done, or to now.
    pub fn cycles(&self, launch: &Timed) -> u64 {
        (self.now - launch.first_cycle).saturating_sub(1)
    }

    /// Runs this many more cycles, or fewer if the launch ends. Where it pauses changes nothing.
    pub fn run(&mut self, launch: &mut Timed, cycles: u64, execution: &mut Execution) -> Result<(), Stop> {
        self.run_observed(launch, cycles, execution, &mut ())
    }

    /// As [`Self::run`], showing every event to `observer`.
    pub fn run_observed(
        &mut self,
        launch: &mut Timed,
        cycles: u64,
        execution: &mut Execution,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        let ending = self.run_polling(launch, self.now.saturating_add(cycles), execution, observer);
        if ending.is_err() || self.is_finished() {
            self.sms.iter().for_each(|sm| sm.report_unsent(self.now, observer));
        }
        ending
    }

    fn run_polling(
        &mut self,
        launch: &mut Timed,
        end: u64,
        execution: &mut Execution,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        if self.now == launch.first_cycle {
            // A short launch may end between two polls, and a long chain of them must still be interruptible.
            execution.poll()?;
        }
        while !self.is_finished() && self.now < end {
            let next_poll = (self.now + 1).next_multiple_of(CYCLES_BETWEEN_POLLS);
            self.run_until(next_poll.min(end), true, execution, observer)?;
            if self.now == next_poll {
                execution.poll()?;
                let (executed, executed_at) = launch.last_progress;
                if execution.counts().warp_instructions != executed {
                    launch.last_progress = (execution.counts().warp_instructions, self.now);
                } else if self.now - executed_at > self.longest_silence() {
                    return Err(execution.hang(Hang::ModelStalled));
                }
            }
        }
        Ok(())
    }

    /// A bound on the cycles between two instructions: every group slot flushes twice, each time with every line of
    /// both caches dirty, and every lane of every access in flight goes to memory alone.
    fn longest_silence(&self) -> u64 {
        let Machine { sms, groups_per_sm, lanes, lsu_entries, .. } = self.machine;
        let lines = self.machine.l2_sets * self.machine.l2_ways + self.machine.l1d_sets * self.machine.l1d_ways;
        let transfers =
            u64::from(sms) * (4 * u64::from(groups_per_sm + 1) * u64::from(lines) + u64::from(lanes * lsu_entries));
        transfers * u64::from(self.machine.memory_latency + self.machine.memory_interval) + (1 << 20)
    }

    /// Runs the cycles before `end`, or only up to the end of the launch if it is `in_launch`.
    #[inline(never)]
    fn run_until<O: Observer>(
        &mut self,
        mut end: u64,
        in_launch: bool,
        execution: &mut Execution,
        observer: &mut O,
    ) -> Result<(), Stop> {
        let Self { now: next_cycle, decoder, dispatcher, sms, l2, sleepers, .. } = self;
        let context =
            &mut Context { now: *next_cycle, l2_is_flushing: false, execution, decoder, dispatcher, observer };
        while *next_cycle < end {
            let now = *next_cycle;
            let mut l2_has_room = l2.has_room();
            let needing_room = if l2_has_room { sleepers.needing_l2 } else { 0 };
            if sleepers.awake | needing_room == 0 && context.dispatcher.is_asleep() {
                let next_event = l2.wakes_at().min(sleepers.next_alarm).min(end);
                if next_event > now {
                    context.observer.begin_cycles(now..next_event, l2.is_flushing());
                    *next_cycle = next_event;
                    continue;
                }
            }
            (context.now, context.l2_is_flushing, *next_cycle) = (now, l2.is_flushing(), now + 1);
            context.observer.begin_cycles(now..now + 1, l2.is_flushing());

            if !context.dispatcher.is_asleep() {
                if let Some(arrival) = context.dispatcher.tick(now, context.observer) {
                    let index = arrival.place.sm;
                    sleepers.wake(index, &mut sms[index], now);
                    sms[index].receive_warp(arrival);
                }
                if in_launch && context.dispatcher.is_finished() {
                    end = now;
                }
            }
            if now >= l2.wakes_at() {
                let response = l2.answer().filter(|answer| sms[usize::from(answer.sm)].takes(answer));
                l2.tick(now, response.is_some(), context.observer);
                if let Some(response) = response {
                    let index = usize::from(response.sm);
                    sleepers.wake(index, &mut sms[index], now);
                    sms[index].receive_response(response);
                }
            }
            if now >= sleepers.next_alarm {
                sleepers.ring_alarms(sms, now);
            }

            let mut due = sleepers.awake | needing_room;
            while let Some(index) = lowest(due) {
                due &= due - 1;
                let (sm, had_room) = (&mut sms[index], l2_has_room);
                sleepers.wake(index, sm, now);
                // The lowest SM that has a request takes the queue's one place for this cycle (`SM2clusterArbiter`).
                if l2_has_room & sm.has_request()
                    && let Some(request) = sm.request()
                {
                    l2.send(request);
                    (l2_has_room, due) = (false, due & sleepers.awake);
                }
                if !sm.tick(had_room, context)? && sleepers.allowed && sm.may_sleep(now, context.observer) {
                    sm.fall_asleep(context);
                    sleepers.put_to_sleep(index, sm);
                }
            }
        }
        Ok(())
    }
}
