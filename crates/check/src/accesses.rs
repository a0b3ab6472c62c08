//! Checks one memory instruction: its bounds, its order against other accesses, and what it loads or stores.

use ventus_exec::{Bus, IMAGE, LOCAL_WINDOW, Lanes, lanes_in};
use ventus_isa::{IntOp, Meaning, Operand, Width};
use ventus_machine::Revision;
use ventus_report::Kind;

use crate::diagnostics::{At, Story, Words};
use crate::history::{Actor, Conflict};
use crate::regions::Trespass;
use crate::shadow::{LINE_BYTES, bytes_of};
use crate::values::{Garbage, Origin, scramble};
use crate::{Checker, Group};

pub const CHECK_THE_INDEX: &str = "check the index against the length, also in work-items past the end of the data";
/// Padding is shorter than the alignment that causes it.
const MAX_PADDING_WORDS: u32 = 3;

/// A memory instruction's lanes.
struct Touch<'a> {
    at: &'a At<'a>,
    lanes: u32,
    addresses: Lanes,
    width: Width,
    stores: bool,
    is_atomic: bool,
}

/// What one instruction ran into, each with its first lane.
#[derive(Default)]
struct Events {
    race: Option<(usize, Conflict)>,
    same_value: Option<(usize, Conflict)>,
    /// It reads what another group stored.
    handed_over: Option<usize>,
    shared_line: Option<usize>,
    /// For each lane, the undefined bytes that it loads.
    undefined: Option<[u8; 32]>,
}

impl Touch<'_> {
    fn verb(&self) -> String {
        let what = if self.is_atomic {
            "atomic on"
        } else if self.stores {
            "store to"
        } else {
            "load from"
        };
        format!("a {}-byte {what}", self.width.bytes())
    }

    /// A scalar access acts as lane 0, but is blamed on an active one.
    fn blamed(&self, lane: usize) -> usize {
        if self.at.instruction.is_vector() { lane } else { self.at.first_lane() }
    }
}

impl Checker {
    pub(super) fn access(&mut self, at: &At, lanes: u32, memory: &mut dyn Bus) {
        let (instruction, meaning) = (at.instruction, at.instruction.meaning());
        let mut touch = Touch {
            at,
            lanes,
            addresses: at.warp.addresses(instruction),
            width: meaning.width().unwrap_or(Width::U32),
            stores: matches!(meaning, Meaning::Store(..)),
            is_atomic: !matches!(meaning, Meaning::Load(..) | Meaning::Store(..)),
        };
        let values = &self.groups[at.id.group.0 as usize].warps[at.id.index as usize].values;
        let undefined = values.undefined_in(&instruction.sources[..2]) & lanes;
        if undefined != 0 {
            self.report_undefined(at, &instruction.sources[..2], undefined, "an address");
        }
        if !touch.stores && !touch.is_atomic {
            touch.lanes &= !self.settled.among(&touch.addresses);
            if touch.lanes == 0 {
                let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
                return state.values.define(instruction.destination, lanes);
            }
        }
        touch.lanes &= !self.check_bounds(&touch);
        if self.record_line(&touch) {
            let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
            return state.values.define(instruction.destination, lanes);
        }
        let events = self.record(&touch, memory);
        self.report_events(&touch, &events);

        let group = &mut self.groups[at.id.group.0 as usize];
        let state = &mut group.warps[at.id.index as usize];
        if touch.is_atomic {
            state.news += 1;
            self.clock.release(&at.warp.place, &group.clock, &mut state.clock, instruction.destination);
        }
        if touch.stores || touch.is_atomic {
            self.follow_store(&touch);
        }
        match events.undefined {
            Some(bytes) => self.follow_garbage(&touch, lanes, &bytes),
            None => self.groups[at.id.group.0 as usize].warps[at.id.index as usize]
                .values
                .define(instruction.destination, lanes),
        }
    }

    /// Returns the lanes that are out of bounds.
    fn check_bounds(&mut self, touch: &Touch) -> u32 {
        let (At { id, instruction, warp, .. }, regions, size) = (touch.at, &self.regions, touch.width.bytes());
        let (place, state) = (&warp.place, &self.groups[id.group.0 as usize].warps[id.index as usize]);
        let is_interleaved = instruction.meaning().is_private_access();
        let offsets = || {
            Lanes::from_fn(|lane| {
                warp.read(instruction.sources[0], lane).wrapping_add(warp.read(instruction.sources[1], 0))
            })
        };
        let starts = if is_interleaved { &offsets() } else { &touch.addresses };
        let stack =
            state.stack.filter(|base| instruction.sources[0] == Operand::Scalar(2) && LOCAL_WINDOW.contains(base));
        let trespass = |first: u32, last: u32, lane: Option<usize>| match LOCAL_WINDOW.contains(&first) {
            _ if is_interleaved => regions.interleaved_trespass(first, last),
            _ if stack.is_some_and(|base| first.wrapping_sub(base) >= regions.stack_limit) => Some(Trespass::Stack),
            true => regions.local_trespass(first, last, place),
            _ if regions.is_private(first, place) => {
                lane.map_or(Some(Trespass::Outside), |lane| regions.flat_trespass(first, size, place, lane))
            }
            _ if (touch.stores || touch.is_atomic) && IMAGE.contains(&first.into()) => {
                lane.is_none_or(|_| regions.is_read_only(first)).then_some(Trespass::ReadOnly)
            }
            // Global memory has its own bounds.
            _ => None,
        };
        // Most often one object holds all lanes.
        let (mut first, mut last) = (u32::MAX, 0);
        let mut widen = |start: u32| (first, last) = (first.min(start), last.max(start));
        match touch.lanes {
            u32::MAX => starts.iter().for_each(|&start| widen(start)),
            lanes => lanes_in(lanes).for_each(|lane| widen(starts[lane])),
        }
        if touch.lanes == 0 || trespass(first, last.wrapping_add(size - 1), None).is_none() {
            return 0;
        }
        let each = lanes_in(touch.lanes)
            .filter_map(|lane| Some((lane, trespass(starts[lane], starts[lane].wrapping_add(size - 1), Some(lane))?)));
        let trespasses: Vec<_> = each.collect();
        let Some(&(lane, trespass)) = trespasses.first() else { return 0 };
        let (kind, wrong, remedy) = match trespass {
            Trespass::Outside => (Kind::OutOfBounds, "is out of bounds", CHECK_THE_INDEX),
            Trespass::Undeclared => (
                Kind::UndeclaredResource,
                "is past what the launch declares",
                "declare more; on the hardware this memory belongs to another group",
            ),
            Trespass::Stack => (
                Kind::StackOverflow,
                &*format!("is outside the warp's stack of {} bytes", regions.stack_limit),
                "use smaller frames or fewer nested calls",
            ),
            Trespass::PrivateStack => {
                (Kind::StackOverflow, "overflows it", "declare more private memory, or use smaller private arrays")
            }
            Trespass::ReadOnly => {
                (Kind::ReadOnly, "changes what must not change", "check the pointer, or make the variable writable")
            }
        };
        self.diagnostics.report(kind, touch.at, touch.blamed(lane), &state.calls, |_| {
            let object = match starts[lane] {
                offset if is_interleaved => regions.describe_interleaved(offset),
                address if regions.is_private(address, place) => regions.describe_flat(address, place, lane),
                address => regions.describe(address, place),
            };
            Story::new(format!("{} {object} {wrong}", touch.verb()), remedy).at(touch.addresses[lane])
        });
        // Memory that is merely undeclared still holds what is stored there.
        let strays =
            trespasses.iter().filter(|(_, trespass)| !matches!(trespass, Trespass::Undeclared | Trespass::Stack));
        strays.fold(0, |lanes, (lane, _)| lanes | 1 << lane)
    }

    /// Does for all lanes at once what `record` and `follow_store` do, if each has its own word of one line and none has
    /// anything to tell. Marks that such accesses left stand in the same order to every lane.
    fn record_line(&mut self, touch: &Touch) -> bool {
        let (&At { id, pc, instruction, warp }, first) = (touch.at, touch.addresses[0]);
        let is_line = touch.lanes == u32::MAX && touch.width == Width::U32 && first.is_multiple_of(LINE_BYTES);
        if !is_line || touch.is_atomic || !touch.addresses.has_stride(4) {
            return false;
        }
        let Group { warps, local, clock, .. } = &mut self.groups[id.group.0 as usize];
        let (state, place, is_local) = (&mut warps[id.index as usize], &warp.place, LOCAL_WINDOW.contains(&first));
        let is_apart = |address| self.regions.is_private(address, place) || self.regions.is_exchange(address, place);
        let stores_garbage = touch.stores && state.values.undefined_in(&instruction.sources[2..]) != 0;
        if stores_garbage || is_apart(first) || is_apart(first + (LINE_BYTES - 4)) {
            return false;
        }
        let actor = Actor::new(pc, [false; 2], place, (&self.clock, clock, &state.clock), self.regions.is_compiled);
        let writer = (touch.stores && !is_local && self.revision == Revision::Ventus2026).then_some(place.group_index);
        let (shadow, mut is_settled) = (if is_local { local } else { &mut self.global }, false);
        let is_done = shadow.visit_line(first, touch.stores, writer, |marks| {
            let is_quiet = match touch.stores {
                true => actor.write(marks, actor.mark(0), |_| false).is_none(),
                false => {
                    actor.read(marks, actor.mark(0)).is_none()
                        && (!marks.store.exists() || actor.is_of_group(marks.store))
                }
            };
            is_settled = actor.is_settled(marks);
            is_quiet
        });
        if is_done && !is_local {
            self.settled.set_line(first, is_settled);
            if touch.stores {
                state.stored_until = Lanes::from_fn(|lane| touch.addresses[lane].wrapping_add(4));
            }
        }
        is_done
    }

    /// Leaves each lane's mark in the shadow.
    fn record(&mut self, touch: &Touch, memory: &mut dyn Bus) -> Events {
        let At { id, pc, instruction, warp } = *touch.at;
        let Group { warps, local, private, clock, .. } = &mut self.groups[id.group.0 as usize];
        let (place, is_scalar, size) = (&warp.place, !instruction.is_vector(), touch.width.bytes());
        let flags = [touch.is_atomic, is_scalar && !warp.mask().is_power_of_two()];
        let actor = Actor::new(
            pc,
            flags,
            place,
            (&self.clock, clock, &warps[id.index as usize].clock),
            self.regions.is_compiled,
        );
        let (mut events, mut recent) = (Events::default(), [None; 2]);
        let watches_lines = touch.stores && self.revision == Revision::Ventus2026;
        for lane in lanes_in(touch.lanes) {
            let address = touch.addresses[lane];
            let (bytes, is_local) = (bytes_of(address, size), LOCAL_WINDOW.contains(&address));
            let undefined = if !is_local && self.regions.is_private(address, place) {
                !private.get((address - place.private_base) as usize / 4).copied().unwrap_or(0)
            } else if is_local && self.regions.is_exchange(address, place) {
                local.undefined(address)
            } else if !touch.stores
                && recent == [Some(address); 2]
                && events.undefined.is_none()
                && !clock.repeats.contains_key(&address)
            {
                // Two lanes have just marked this place, and a third adds nothing unless only some have stored there.
                continue;
            } else {
                recent = [Some(address), recent[0]];
                let (shadow, now) = (
                    if is_local { &mut *local } else { &mut self.global },
                    actor.mark(if is_scalar { touch.at.first_lane() } else { lane }),
                );
                if watches_lines && !is_local && shadow.shares_line(address, place.group_index) {
                    events.shared_line.get_or_insert(lane);
                }
                let (mut is_settled, acting) = (size == 4, if is_scalar { warp.mask() } else { 1 << lane });
                let undefined = shadow.visit(address, bytes, |marks| {
                    if touch.stores {
                        match actor.write(marks, now, |earlier| repeats(touch, lane, actor.own_lane(earlier), memory)) {
                            Some((conflict, true)) => {
                                events.same_value.get_or_insert((lane, conflict));
                                actor.note_repeat(clock.repeats.entry(address).or_default(), conflict.other, acting);
                            }
                            conflict => events.race = events.race.or(conflict.map(|conflict| (lane, conflict.0))),
                        }
                    } else if let Some(conflict) = actor.read(marks, now) {
                        let repeats = clock.repeats.get(&address).map_or(&[][..], Vec::as_slice);
                        if !actor.has_repeated(repeats, conflict, now, acting) {
                            events.race.get_or_insert((lane, conflict));
                        }
                    } else if marks.store.exists() && !actor.is_of_group(marks.store) {
                        events.handed_over.get_or_insert(lane);
                    }
                    is_settled &= actor.is_settled(marks);
                });
                if !is_local {
                    self.settled.set(address, is_settled);
                }
                undefined
            };
            if undefined & bytes != 0 && !touch.stores {
                events.undefined.get_or_insert_default()[lane] = undefined & bytes;
            }
        }
        events
    }

    fn report_events(&mut self, touch: &Touch, events: &Events) {
        let At { id, warp, .. } = *touch.at;
        let calls = &self.groups[id.group.0 as usize].warps[id.index as usize].calls;
        let subject =
            |lane: usize| format!("{} {}", touch.verb(), self.regions.describe(touch.addresses[lane], &warp.place));
        for (kind, event) in
            [(Kind::Race, events.race), (Kind::SameValueRace, events.same_value.filter(|_| events.race.is_none()))]
        {
            let Some((lane, conflict)) = event else { continue };
            self.diagnostics.report(kind, touch.at, touch.blamed(lane), calls, |words| {
                race_story(kind, subject(lane), conflict, warp.place.group_index, words).at(touch.addresses[lane])
            });
        }
        let incoherent = [
            (
                events.handed_over,
                "reads what another group stored, but the RTL's SMs do not see each other's stores during a launch",
            ),
            (
                events.shared_line,
                "shares a cache line with another group's store, and on the RTL one SM can undo the other's",
            ),
        ];
        for (lane, cause) in incoherent.into_iter().filter_map(|(lane, cause)| Some((lane?, cause))) {
            self.diagnostics.report(Kind::RtlDiffers, touch.at, touch.blamed(lane), calls, |_| {
                let remedy = "give each group whole lines of 128 bytes, and hand data over from one launch to the next";
                Story::new(format!("{} {cause}", subject(lane)), remedy).at(touch.addresses[lane])
            });
        }
    }

    fn undefined_at(&mut self, at: &At, address: u32) -> u8 {
        let (group, place) = (&mut self.groups[at.id.group.0 as usize], &at.warp.place);
        if LOCAL_WINDOW.contains(&address) {
            group.local.undefined(address)
        } else if self.regions.is_private(address, place) {
            !group.private.get((address - place.private_base) as usize / 4).copied().unwrap_or(0) & 0xf
        } else {
            self.global.undefined(address)
        }
    }

    /// Some lanes load undefined bytes. Those that are in or just after a defined word may be a struct's padding.
    #[cold]
    fn follow_garbage(&mut self, touch: &Touch, lanes: u32, undefined: &[u8; 32]) {
        let At { id, pc, instruction, warp } = *touch.at;
        let first = undefined.iter().position(|&bytes| bytes != 0).unwrap_or(0);
        let mut garbage =
            Garbage { flips: Lanes::ZERO, padding: 0, origin: Origin::Memory { pc, address: touch.addresses[first] } };
        let is_interleaved = instruction.meaning().is_private_access();
        let step = if is_interleaved { 4 * warp.place.warps * warp.place.lanes } else { 4 };
        for lane in lanes_in(touch.lanes).filter(|&lane| undefined[lane] != 0) {
            let address = touch.addresses[lane];
            let bits = u32::from_le_bytes([0, 1, 2, 3].map(|byte| 0xff * (undefined[lane] >> byte & 1)));
            garbage.flips[lane] = (bits & scramble(address / 4)) >> (8 * (address % 4));
            let is_near = (0..=MAX_PADDING_WORDS)
                .any(|back| self.undefined_at(touch.at, address.wrapping_sub(back * step)) != 0xf);
            garbage.padding |= u32::from(is_near) << lane;
        }
        self.groups[id.group.0 as usize].warps[id.index as usize].values.write(
            instruction.destination,
            lanes,
            &garbage,
        );
    }

    /// Carries what is undefined into memory, and reports it if that is global.
    fn follow_store(&mut self, touch: &Touch) {
        let At { id, instruction, warp, .. } = *touch.at;
        let Group { warps, local, private, .. } = &mut self.groups[id.group.0 as usize];
        let (state, data, size) = (&mut warps[id.index as usize], instruction.sources[2], touch.width.bytes());
        let (suspects, mut escaped) = (state.values.undefined_in(&[data]), 0u32);
        for lane in lanes_in(touch.lanes) {
            let address = touch.addresses[lane];
            let flips =
                if suspects >> lane & 1 == 0 { 0 } else { state.values.flips(data, lane) << (8 * (address % 4)) };
            let written = bytes_of(address, size);
            let mut undefined =
                written & flips.to_le_bytes().iter().rfold(0, |bytes, &byte| bytes << 1 | u8::from(byte != 0));
            if LOCAL_WINDOW.contains(&address) {
                // Any atomic but an exchange builds on what is there, so it defines nothing.
                let replaces = touch.stores || instruction.meaning() == Meaning::Atomic(IntOp::Copy);
                local.set_undefined(address, if replaces { written } else { undefined }, undefined);
            } else if self.regions.is_private(address, &warp.place) {
                let word = (address - warp.place.private_base) as usize / 4;
                private.resize(private.len().max(word + 1), 0);
                private[word] = private[word] & !written | written & !undefined;
            } else {
                let goes_on = std::mem::replace(&mut state.stored_until[lane], address.wrapping_add(size)) == address;
                if undefined != 0 && !(state.values.may_be_padding(data, lane) && (goes_on || undefined != written)) {
                    (escaped, undefined) = (escaped | 1 << lane, 0);
                }
                self.global.set_undefined(address, written, undefined);
            }
        }
        if escaped != 0 {
            let place = self.regions.describe(touch.addresses[escaped.trailing_zeros() as usize], &warp.place);
            self.report_undefined(touch.at, &[data], escaped, &format!("what is stored to {place}"));
        }
    }
}

/// Whether a lane stores what is there already, or what an earlier lane of this instruction is about to store there.
#[cold]
fn repeats(touch: &Touch, lane: usize, sibling: Option<usize>, memory: &mut dyn Bus) -> bool {
    let data = |lane| touch.at.warp.read(touch.at.instruction.sources[2], lane) & touch.width.mask();
    match sibling.filter(|&sibling| {
        sibling < lane && touch.lanes >> sibling & 1 == 1 && touch.addresses[sibling] == touch.addresses[lane]
    }) {
        Some(sibling) => data(sibling) == data(lane),
        None => memory.load(touch.addresses[lane], touch.width).is_ok_and(|old| old & touch.width.mask() == data(lane)),
    }
}

fn race_story(
    kind: Kind,
    subject: String,
    Conflict { other, is_store }: Conflict,
    own_group: u32,
    words: &Words,
) -> Story {
    let launch = &words.launch;
    let (group, item) =
        (other.who / (launch.warps_per_group * launch.lanes), other.who % (launch.warps_per_group * launch.lanes));
    let what = if other.is_atomic() {
        "atomic"
    } else if is_store {
        "store"
    } else {
        "load"
    };
    let (cause, remedy) = match kind {
        Kind::SameValueRace => (
            format!("{subject} repeats the value of another work-item's store"),
            "nothing, if the values are always the same",
        ),
        _ if group == own_group => (
            format!("{subject} races with another work-item's {what}"),
            "put a barrier between the two, or make both atomic",
        ),
        _ => (
            format!("{subject} races with another group's {what}"),
            "no barrier orders two groups: make both atomic, or use two launches",
        ),
    };
    let by = words.work_item(launch.group_at(group), item / launch.lanes, item % launch.lanes);
    Story::new(cause, remedy)
        .with_other(other.pc(), format!("that {what} is at {}", words.place(other.pc())))
        .with(format!("by {by}"))
}
