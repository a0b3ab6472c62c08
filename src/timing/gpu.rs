//! The whole chip and its host (`GPGPU_top.scala`, and the harness in `sim-verilator`).

use super::dispatch::Dispatcher;
use super::l2::L2;
use super::observer::Observer;
use super::parts::{assign_bit, bit, first_bits, members};
use super::sm::{Context, Decoder, Inputs, Sm};
use crate::exec::{Execution, Hang, Stop};
use crate::machine::Machine;

const CYCLES_BETWEEN_POLLS: u64 = 1 << 12;
/// The host raises `icache_invalidate` for a cycle before it offers the next launch.
const INVALIDATE_CYCLES: u64 = 1;

/// A machine from its reset on. Arbiters, unfinished flushes and the like carry over from one launch to the next.
pub struct Gpu {
    machine: Machine,
    now: u64,
    has_run: bool,
    dispatcher: Dispatcher,
    sms: Box<[Sm]>,
    l2: L2,
    /// The SMs in which something may move, and those that wait for room on the way to L2.
    awake: u64,
    needing_l2: u64,
    lets_sms_sleep: bool,
}

impl Gpu {
    pub fn new(machine: &Machine) -> Self {
        Self {
            machine: machine.clone(),
            now: Dispatcher::first_cycle(machine),
            has_run: false,
            dispatcher: Dispatcher::new(machine),
            sms: (0..machine.sms as u8).map(|index| Sm::new(machine, index)).collect(),
            l2: L2::new(machine),
            awake: first_bits(machine.sms),
            needing_l2: 0,
            lets_sms_sleep: true,
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The cycle from reset in which the next launch begins.
    pub fn next_start(&self) -> u64 {
        self.now + if self.has_run { u64::from(self.machine.launch_gap) + INVALIDATE_CYCLES } else { 0 }
    }

    /// The first cycle that has yet to run.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The plain path: every SM works through every cycle. It is slower and gives the same events.
    pub fn keep_awake(&mut self) {
        (self.lets_sms_sleep, self.awake) = (false, first_bits(self.machine.sms));
    }

    /// Returns the cycles from taking the first work-group to reporting the last one done, or to stopping. The launch
    /// must fit the machine, and after a stop the `Gpu` is of no further use.
    pub fn run(&mut self, execution: &mut Execution) -> (u64, Result<(), Stop>) {
        self.run_observed(execution, &mut ())
    }

    pub fn run_observed(&mut self, execution: &mut Execution, observer: &mut impl Observer) -> (u64, Result<(), Stop>) {
        // A short launch may end between two polls, and a long chain of them must still be interruptible.
        if let Err(stop) = execution.poll() {
            return (0, Err(stop));
        }
        let decoder = &mut Decoder::new();
        if std::mem::replace(&mut self.has_run, true)
            && let Err(stop) = self.pass_launch_gap(execution, decoder)
        {
            return (0, Err(stop));
        }
        self.dispatcher.begin(execution.launch());
        let first_cycle = self.now;
        let ending = self.run_to_end(execution, decoder, observer);
        self.sms.iter().for_each(|sm| sm.report_unsent(self.now, observer));
        ((self.now - first_cycle).saturating_sub(1), ending)
    }

    /// The host waits, and then invalidates the instruction caches. No warp is resident, so nothing executes.
    fn pass_launch_gap(&mut self, execution: &mut Execution, decoder: &mut Decoder) -> Result<(), Stop> {
        let end = self.next_start();
        while self.now < end && !(self.awake | self.needing_l2 == 0 && self.l2.is_idle() && self.dispatcher.is_idle()) {
            self.tick(execution, decoder, &mut ())?;
        }
        self.now = end;
        self.sms.iter_mut().for_each(Sm::forget_instructions);
        if !self.machine.flush_at_group_end {
            self.sms.iter_mut().for_each(Sm::forget_data);
            self.l2.forget_lines();
        }
        Ok(())
    }

    fn run_to_end(
        &mut self,
        execution: &mut Execution,
        decoder: &mut Decoder,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        let (mut executed, mut executed_at) = (0, self.now);
        while !self.dispatcher.is_finished() {
            self.tick(execution, decoder, observer)?;
            if self.now.is_multiple_of(CYCLES_BETWEEN_POLLS) {
                execution.poll()?;
                if execution.counts().warp_instructions != executed {
                    (executed, executed_at) = (execution.counts().warp_instructions, self.now);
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

    fn tick(
        &mut self,
        execution: &mut Execution,
        decoder: &mut Decoder,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        let now = self.now;
        self.now += 1;
        observer.begin_cycle(now, self.l2.is_flushing());
        let arrival = self.dispatcher.tick(now, observer);
        let response = self.l2.answer().filter(|answer| self.sms[usize::from(answer.sm)].takes(answer));
        let mut l2_has_room = self.l2.has_room();
        self.l2.tick(now, response.is_some(), observer);

        let woken = arrival.map_or(0, |arrival| bit(arrival.place.sm))
            | response.map_or(0, |response| bit(response.sm.into()))
            | if l2_has_room { self.needing_l2 } else { 0 };
        let context = &mut Context { now, execution, decoder, dispatcher: &mut self.dispatcher, observer };
        for index in members(self.awake | woken) {
            let sm = &mut self.sms[index];
            let arrival = arrival.filter(|arrival| arrival.place.sm == index);
            let response = response.filter(|response| usize::from(response.sm) == index);
            let inputs = Inputs { arrival, response, l2_has_room };
            // The lowest SM that has a request takes the queue's one place for this cycle (`SM2clusterArbiter`).
            if l2_has_room && let Some(request) = sm.request() {
                self.l2.send(request);
                l2_has_room = false;
            }
            sm.tick(inputs, context)?;
            assign_bit(&mut self.awake, index, !(sm.is_still() && self.lets_sms_sleep));
            assign_bit(&mut self.needing_l2, index, sm.needs_l2());
        }
        Ok(())
    }
}
