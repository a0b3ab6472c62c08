//! Checks one memory instruction: its bounds, its order against other accesses, and what it loads or stores.

use ventus_exec::{Bus, IMAGE, LOCAL_WINDOW, Lanes, lanes_in};
use ventus_isa::{IntOp, Meaning, Operand, Width};
use ventus_machine::RtlFault;
use ventus_report::{Kind, explain};

use crate::checker::Checker;
use crate::diagnostics::{At, CHECK_THE_INDEX, Explanation, Names};
use crate::history::{Accessor, Conflict};
use crate::regions::Violation;
use crate::shadow::{LINE_BYTES, bytes_of};
use crate::state::Group;
use crate::values::{Origin, UndefinedValue, scramble};

/// Padding is shorter than the alignment that causes it.
const MAX_PADDING_WORDS: u32 = 3;

/// One memory instruction, with what each of its lanes accesses.
struct Access<'a> {
    at: &'a At<'a>,
    lanes: u32,
    addresses: Lanes,
    width: Width,
    stores: bool,
    is_atomic: bool,
}

/// The problems that one instruction met. Each has the first lane that met it.
#[derive(Default)]
struct Problems {
    race: Option<(usize, Conflict)>,
    same_value: Option<(usize, Conflict)>,
    /// This lane reads what another group stored.
    handed_over: Option<usize>,
    shared_line: Option<usize>,
    /// Each lane's entry has a bit for each undefined byte that it loads.
    undefined: Option<[u8; 32]>,
}

impl Access<'_> {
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

    /// Returns the lane that a message names. A scalar access acts as lane 0, but is blamed on an active lane.
    fn blamed(&self, lane: usize) -> usize {
        if self.at.instruction.is_vector() { lane } else { self.at.first_lane() }
    }
}

impl Checker {
    pub(super) fn check_access(&mut self, at: &At, lanes: u32, memory: &mut dyn Bus) {
        let (instruction, meaning) = (at.instruction, at.instruction.meaning());
        let mut access = Access {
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
        if !access.stores && !access.is_atomic {
            access.lanes &= !self.read_shared.among(&access.addresses);
            if access.lanes == 0 {
                let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
                return state.values.define(instruction.destination, lanes);
            }
        }
        access.lanes &= !self.check_bounds(&access);
        if self.record_line(&access) {
            let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
            return state.values.define(instruction.destination, lanes);
        }
        let problems = self.record(&access, memory);
        self.report_problems(&access, &problems);

        let group = &mut self.groups[at.id.group.0 as usize];
        let state = &mut group.warps[at.id.index as usize];
        if access.is_atomic {
            state.change_count += 1;
            self.clock.release(&at.warp.place, &group.clock, &mut state.clock, instruction.destination);
        }
        if access.stores || access.is_atomic {
            self.follow_store(&access);
        }
        match problems.undefined {
            Some(bytes) => self.follow_undefined_load(&access, lanes, &bytes),
            None => self.groups[at.id.group.0 as usize].warps[at.id.index as usize]
                .values
                .define(instruction.destination, lanes),
        }
    }

    /// Returns the lanes that are out of bounds.
    fn check_bounds(&mut self, access: &Access) -> u32 {
        let (At { id, instruction, warp, .. }, regions, size) = (access.at, &self.regions, access.width.bytes());
        let (place, state) = (&warp.place, &self.groups[id.group.0 as usize].warps[id.index as usize]);
        let is_interleaved = instruction.meaning().is_private_access();
        let offsets = || {
            Lanes::from_fn(|lane| {
                warp.read(instruction.sources[0], lane).wrapping_add(warp.read(instruction.sources[1], 0))
            })
        };
        let starts = if is_interleaved { &offsets() } else { &access.addresses };
        let is_based_on_sp = instruction.sources[0] == Operand::Scalar(2);
        let stack = if is_based_on_sp { state.stack.filter(|base| LOCAL_WINDOW.contains(base)) } else { None };
        let violation = |first: u32, last: u32, lane: Option<usize>| match LOCAL_WINDOW.contains(&first) {
            _ if is_interleaved => regions.interleaved_violation(first, last),
            _ if stack.is_some_and(|base| first.wrapping_sub(base) >= regions.stack_limit) => Some(Violation::Stack),
            true => regions.local_violation(first, last, place),
            _ if regions.is_private(first, place) => {
                lane.map_or(Some(Violation::Outside), |lane| regions.flat_violation(first, size, place, lane))
            }
            _ if (access.stores || access.is_atomic) && IMAGE.contains(&first.into()) => {
                lane.is_none_or(|_| regions.is_read_only(first)).then_some(Violation::ReadOnly)
            }
            // Global memory has its own bounds.
            _ => None,
        };
        // Most often one object holds all lanes.
        let (mut first, mut last) = (u32::MAX, 0);
        let mut widen = |start: u32| (first, last) = (first.min(start), last.max(start));
        if access.lanes == u32::MAX {
            for &start in starts.iter() {
                widen(start);
            }
        } else {
            for lane in lanes_in(access.lanes) {
                widen(starts[lane]);
            }
        }
        if access.lanes == 0 || violation(first, last.wrapping_add(size - 1), None).is_none() {
            return 0;
        }
        let each = lanes_in(access.lanes)
            .filter_map(|lane| Some((lane, violation(starts[lane], starts[lane].wrapping_add(size - 1), Some(lane))?)));
        let violations: Vec<_> = each.collect();
        let Some(&(lane, violation)) = violations.first() else { return 0 };
        let (kind, wrong, remedy) = match violation {
            Violation::Outside => (Kind::OutOfBounds, "is out of bounds", CHECK_THE_INDEX),
            Violation::Undeclared => (
                Kind::UndeclaredResource,
                "is past what the launch declares",
                "declare more; on the hardware this memory belongs to another group",
            ),
            Violation::Stack => (
                Kind::StackOverflow,
                &*format!("is outside the warp's stack of {} bytes", regions.stack_limit),
                "use smaller frames or fewer nested calls",
            ),
            Violation::PrivateStack => {
                (Kind::StackOverflow, "overflows it", "declare more private memory, or use smaller private arrays")
            }
            Violation::ReadOnly => {
                (Kind::ReadOnly, "changes what must not change", "check the pointer, or make the variable writable")
            }
        };
        self.diagnostics.report(kind, access.at, access.blamed(lane), &state.calls, |_| {
            let object = match starts[lane] {
                offset if is_interleaved => regions.describe_interleaved(offset),
                address if regions.is_private(address, place) => regions.describe_flat(address, place, lane),
                address => regions.describe(address, place),
            };
            Explanation::new(format!("{} {object} {wrong}", access.verb()), remedy).at(access.addresses[lane])
        });
        // Memory that is merely undeclared still holds what is stored there.
        let strays =
            violations.iter().filter(|(_, violation)| !matches!(violation, Violation::Undeclared | Violation::Stack));
        strays.fold(0, |lanes, (lane, _)| lanes | 1 << lane)
    }

    /// Does the work of `record` and `follow_store` for all lanes at once. It returns false, having done nothing,
    /// unless each lane accesses its own word of one line and there is nothing to report.
    fn record_line(&mut self, access: &Access) -> bool {
        let (&At { id, pc, instruction, warp }, first) = (access.at, access.addresses[0]);
        let is_line = access.lanes == u32::MAX && access.width == Width::U32 && first.is_multiple_of(LINE_BYTES);
        if !is_line || access.is_atomic || !access.addresses.has_stride(4) {
            return false;
        }
        let Group { warps, local, clock, .. } = &mut self.groups[id.group.0 as usize];
        let (state, place, is_local) = (&mut warps[id.index as usize], &warp.place, LOCAL_WINDOW.contains(&first));
        let is_apart = |address| self.regions.is_private(address, place) || self.regions.is_exchange(address, place);
        let stores_undefined = access.stores && state.values.undefined_in(&instruction.sources[2..]) != 0;
        if stores_undefined || is_apart(first) || is_apart(first + (LINE_BYTES - 4)) {
            return false;
        }
        let accessor = Accessor::new(pc, place, &self.clock, clock, &state.clock, self.regions.is_compiled);
        let writer = (access.stores && !is_local && RtlFault::SharedCacheLine.affects(self.revision))
            .then_some(place.group_index);
        let (shadow, mut is_read_shared) = (if is_local { local } else { &mut self.global }, false);
        let is_done = shadow.visit_line(first, access.stores, writer, |marks| {
            let is_quiet = if access.stores {
                accessor.write(marks, accessor.mark(0), |_| false).is_none()
            } else {
                accessor.read(marks, accessor.mark(0)).is_none()
                    && (!marks.store.exists() || accessor.is_of_group(marks.store))
            };
            is_read_shared = accessor.is_read_shared(marks);
            is_quiet
        });
        if is_done && !is_local {
            self.read_shared.set_line(first, is_read_shared);
            if access.stores {
                state.stored_until = Lanes::from_fn(|lane| access.addresses[lane].wrapping_add(4));
            }
        }
        is_done
    }

    /// Records each lane's access in the shadow memory, and returns the problems that this shows.
    fn record(&mut self, access: &Access, memory: &mut dyn Bus) -> Problems {
        let At { id, pc, instruction, warp } = *access.at;
        let Group { warps, local, private, clock, .. } = &mut self.groups[id.group.0 as usize];
        let (place, is_scalar, size) = (&warp.place, !instruction.is_vector(), access.width.bytes());
        let warp_clock = &warps[id.index as usize].clock;
        let mut accessor = Accessor::new(pc, place, &self.clock, clock, warp_clock, self.regions.is_compiled);
        accessor.set_flags(access.is_atomic, is_scalar && !warp.mask().is_power_of_two());
        let (mut problems, mut recent) = (Problems::default(), [None; 2]);
        let watches_lines = access.stores && RtlFault::SharedCacheLine.affects(self.revision);
        for lane in lanes_in(access.lanes) {
            let address = access.addresses[lane];
            let (bytes, is_local) = (bytes_of(address, size), LOCAL_WINDOW.contains(&address));
            let undefined = if !is_local && self.regions.is_private(address, place) {
                !private.get((address - place.private_base) as usize / 4).copied().unwrap_or(0)
            } else if is_local && self.regions.is_exchange(address, place) {
                local.undefined(address)
            } else if !access.stores
                && recent == [Some(address); 2]
                && problems.undefined.is_none()
                && !clock.repeats.contains_key(&address)
            {
                // Two lanes have just marked this place, and a third adds nothing unless only some have stored there.
                continue;
            } else {
                recent = [Some(address), recent[0]];
                let shadow = if is_local { &mut *local } else { &mut self.global };
                let now = accessor.mark(if is_scalar { access.at.first_lane() } else { lane });
                if watches_lines && !is_local && shadow.shares_line(address, place.group_index) {
                    problems.shared_line.get_or_insert(lane);
                }
                let (mut is_read_shared, acting) = (size == 4, if is_scalar { warp.mask() } else { 1 << lane });
                let undefined = shadow.visit(address, bytes, |marks| {
                    if access.stores {
                        match accessor
                            .write(marks, now, |earlier| repeats(access, lane, accessor.own_lane(earlier), memory))
                        {
                            Some((conflict, true)) => {
                                problems.same_value.get_or_insert((lane, conflict));
                                accessor.note_repeat(clock.repeats.entry(address).or_default(), conflict.other, acting);
                            }
                            Some((conflict, false)) => {
                                problems.race.get_or_insert((lane, conflict));
                            }
                            None => {}
                        }
                    } else if let Some(conflict) = accessor.read(marks, now) {
                        let repeats = clock.repeats.get(&address).map_or(&[][..], Vec::as_slice);
                        if !accessor.has_repeated(repeats, conflict, now, acting) {
                            problems.race.get_or_insert((lane, conflict));
                        }
                    } else if marks.store.exists() && !accessor.is_of_group(marks.store) {
                        problems.handed_over.get_or_insert(lane);
                    }
                    is_read_shared &= accessor.is_read_shared(marks);
                });
                if !is_local {
                    self.read_shared.set(address, is_read_shared);
                }
                undefined
            };
            if undefined & bytes != 0 && !access.stores {
                problems.undefined.get_or_insert_default()[lane] = undefined & bytes;
            }
        }
        problems
    }

    fn report_problems(&mut self, access: &Access, problems: &Problems) {
        let At { id, warp, .. } = *access.at;
        let calls = &self.groups[id.group.0 as usize].warps[id.index as usize].calls;
        let subject =
            |lane: usize| format!("{} {}", access.verb(), self.regions.describe(access.addresses[lane], &warp.place));
        let race = match (problems.race, problems.same_value) {
            (Some(race), _) => Some((Kind::Race, race)),
            (None, Some(race)) => Some((Kind::SameValueRace, race)),
            (None, None) => None,
        };
        if let Some((kind, (lane, conflict))) = race {
            self.diagnostics.report(kind, access.at, access.blamed(lane), calls, |names| {
                explain_race(kind, subject(lane), conflict, warp.place.group_index, names).at(access.addresses[lane])
            });
        }
        let incoherent = [
            (problems.handed_over, "reads what another group stored, but", RtlFault::IncoherentCaches),
            (problems.shared_line, "shares a cache line with another group's store, and", RtlFault::SharedCacheLine),
        ];
        for (lane, symptom, fault) in incoherent {
            if let Some(lane) = lane
                && fault.affects(self.revision)
            {
                self.diagnostics.report(explain::note_kind(fault), access.at, access.blamed(lane), calls, |_| {
                    let cause = format!("{} {symptom} {}", subject(lane), fault.text());
                    Explanation::new(cause, fault.remedy()).at(access.addresses[lane])
                });
            }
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

    /// Makes the result undefined in the lanes that load undefined bytes. Bytes in or just after a defined word may be
    /// a struct's padding.
    #[cold]
    fn follow_undefined_load(&mut self, access: &Access, lanes: u32, undefined: &[u8; 32]) {
        let At { id, pc, instruction, warp } = *access.at;
        let first = undefined.iter().position(|&bytes| bytes != 0).unwrap_or(0);
        let mut value = UndefinedValue {
            flips: Lanes::ZERO,
            padding: 0,
            origin: Origin::Memory { pc, address: access.addresses[first] },
        };
        let is_interleaved = instruction.meaning().is_private_access();
        let step = if is_interleaved { 4 * warp.place.warps * warp.place.lanes } else { 4 };
        for lane in lanes_in(access.lanes).filter(|&lane| undefined[lane] != 0) {
            let address = access.addresses[lane];
            let bits = u32::from_le_bytes([0, 1, 2, 3].map(|byte| 0xff * (undefined[lane] >> byte & 1)));
            value.flips[lane] = (bits & scramble(address / 4)) >> (8 * (address % 4));
            let is_near = (0..=MAX_PADDING_WORDS)
                .any(|back| self.undefined_at(access.at, address.wrapping_sub(back * step)) != 0xf);
            value.padding |= u32::from(is_near) << lane;
        }
        self.groups[id.group.0 as usize].warps[id.index as usize].values.write(instruction.destination, lanes, &value);
    }

    /// Carries undefined bytes into memory, and reports those that reach global memory.
    fn follow_store(&mut self, access: &Access) {
        let At { id, instruction, warp, .. } = *access.at;
        let Group { warps, local, private, .. } = &mut self.groups[id.group.0 as usize];
        let (state, data, size) = (&mut warps[id.index as usize], instruction.sources[2], access.width.bytes());
        let (suspects, mut escaped) = (state.values.undefined_in(&[data]), 0u32);
        for lane in lanes_in(access.lanes) {
            let address = access.addresses[lane];
            let flips =
                if suspects >> lane & 1 == 0 { 0 } else { state.values.flips(data, lane) << (8 * (address % 4)) };
            let written = bytes_of(address, size);
            let mut undefined =
                written & flips.to_le_bytes().iter().rfold(0, |bytes, &byte| bytes << 1 | u8::from(byte != 0));
            if LOCAL_WINDOW.contains(&address) {
                // Any atomic but an exchange builds on what is there, so it defines nothing.
                let replaces = access.stores || instruction.meaning() == Meaning::Atomic(IntOp::Copy);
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
            let place = self.regions.describe(access.addresses[escaped.trailing_zeros() as usize], &warp.place);
            self.report_undefined(access.at, &[data], escaped, &format!("what is stored to {place}"));
        }
    }
}

/// Whether a lane stores what is there already, or what an earlier lane of this instruction is about to store there.
#[cold]
fn repeats(access: &Access, lane: usize, sibling: Option<usize>, memory: &mut dyn Bus) -> bool {
    let data = |lane| access.at.warp.read(access.at.instruction.sources[2], lane) & access.width.mask();
    if let Some(sibling) = sibling
        && sibling < lane
        && access.lanes >> sibling & 1 == 1
        && access.addresses[sibling] == access.addresses[lane]
    {
        return data(sibling) == data(lane);
    }
    memory.load(access.addresses[lane], access.width).is_ok_and(|old| old & access.width.mask() == data(lane))
}

fn explain_race(
    kind: Kind,
    subject: String,
    Conflict { other, is_store }: Conflict,
    own_group: u32,
    names: &Names,
) -> Explanation {
    let launch = &names.launch;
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
    let by = names.work_item(launch.group_at(group), item / launch.lanes, item % launch.lanes);
    Explanation::new(cause, remedy)
        .with_other(other.pc(), format!("that {what} is at {}", names.place(other.pc())))
        .with(format!("by {by}"))
}
