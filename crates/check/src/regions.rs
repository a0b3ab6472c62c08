//! What a launch may access, with names: buffers, local and private objects, stacks, and the program's constant parts.

use std::ops::Range;

use ventus_compiler::signature::{Object, Storage};
use ventus_exec::{Buffers, LOCAL_WINDOW, Launch, Memory, Place};
use ventus_program::{Invocation, Program, STACK_BYTES_PER_WARP};

/// Compiled code uses this much of a warp's stack, for exchanges between lanes.
const EXCHANGE_BYTES: u32 = 128;
/// In a work-group function, the other warps of the group read this much of it.
const MAILBOX_BYTES: u32 = 8;

#[derive(Clone)]
struct Region {
    name: String,
    range: Range<u32>,
    /// A local object with more alignment than a group's base has lies past its range's start, where it is so aligned.
    alignment: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Violation {
    /// The access is outside every object that the kernel has.
    Outside,
    /// The access is past the local memory that the launch declares.
    Undeclared,
    Stack,
    /// The access is past the private memory that the launch declares.
    PrivateStack,
    ReadOnly,
}

pub struct Regions {
    /// Whether we compiled the kernel, and so know all its objects.
    pub is_compiled: bool,
    /// The size of each warp's stack in bytes.
    pub stack_limit: u32,
    buffers: Buffers,
    /// The name of each parameter that points to a buffer, with the address.
    parameters: Vec<(u32, String)>,
    read_only: Vec<Region>,
    /// The objects in local memory. Their ranges are offsets from the group's base, unless a buffer has an address of
    /// its own.
    local: Vec<Region>,
    /// The objects in interleaved private memory. Their ranges are the offsets that `vlw.v` takes.
    interleaved: Vec<Region>,
    flat: Vec<Object>,
    stack_bytes: u32,
    local_bytes: u32,
    private_bytes: u32,
}

impl Region {
    fn new(name: &str, start: u32, bytes: u32) -> Self {
        Self { name: name.to_owned(), range: start..start.saturating_add(bytes), alignment: 1 }
    }

    /// How far a local object lies past its range in the group with this base.
    fn shift(&self, base: u32) -> u32 {
        base.wrapping_add(self.range.start).wrapping_neg() & (self.alignment - 1)
    }

    fn holds(&self, first: u32, last: u32) -> bool {
        self.range.start <= first && last < self.range.end
    }
}

/// Describes an address as an offset from the nearest of the regions.
fn against_nearest(regions: &[Region], at: u32) -> Option<String> {
    let distance = |region: &&Region| {
        (
            region.range.start.saturating_sub(at).max(at.saturating_add(1).saturating_sub(region.range.end)),
            region.range.len(),
        )
    };
    let Region { name, range, .. } = regions.iter().min_by_key(distance)?;
    Some(format!("byte {} of {name} ({} bytes)", i64::from(at) - i64::from(range.start), range.len()))
}

impl Regions {
    pub fn new(launch: &Launch, program: Option<&Program>, call: Option<&Invocation>, memory: &Memory) -> Self {
        let signature = call.and_then(|call| call.kernel.signature.as_ref());
        let objects = || signature.iter().flat_map(|signature| &signature.objects);
        let of_storage = |storage: Storage, base: u32| {
            let own = objects().filter(move |object| object.storage == storage);
            own.map(move |object| Region {
                alignment: object.alignment.unwrap_or(1).max(1),
                ..Region::new(&object.name, base.saturating_add(object.offset), object.bytes)
            })
        };
        let constant = program.iter().flat_map(|program| &program.sections).filter(|section| !section.writable);
        let arguments = call
            .iter()
            .flat_map(|call| call.local_buffers(launch.warps_per_group).into_iter().zip(call.local_alignments()));
        let dumped =
            launch.local_contents.iter().map(|(base, bytes)| Region::new("a local buffer", *base, bytes.len() as u32));
        let local = of_storage(Storage::Local, launch.warps_per_group * STACK_BYTES_PER_WARP)
            .chain(
                arguments
                    .map(|((name, start, bytes), alignment)| Region { alignment, ..Region::new(&name, start, bytes) }),
            )
            .chain(dumped);
        Self {
            is_compiled: signature.is_some(),
            stack_limit: (launch.metadata.checked_add(ventus_isa::metadata::STACK_BYTES))
                .and_then(|address| memory.read_word(address))
                .filter(|&bytes| bytes > 0)
                .unwrap_or(STACK_BYTES_PER_WARP),
            buffers: memory.buffers().clone(),
            parameters: call
                .iter()
                .flat_map(|call| call.pointer_parameters())
                .map(|(address, name)| (address, format!("`{name}`")))
                .collect(),
            read_only: constant
                .map(|section| Region::new(&format!("the program's {}", section.name), section.address, section.size))
                .collect(),
            local: local.collect(),
            interleaved: of_storage(Storage::Interleaved, 0).collect(),
            flat: objects().filter(|object| matches!(object.storage, Storage::Flat { .. })).cloned().collect(),
            stack_bytes: if signature.is_some_and(|it| !it.links_assembly) {
                EXCHANGE_BYTES
            } else {
                STACK_BYTES_PER_WARP
            },
            local_bytes: launch.local_bytes,
            private_bytes: launch.private_bytes,
        }
    }

    /// Whether the address is in the private memory of the warp's group.
    #[inline(always)]
    pub fn is_private(&self, address: u32, place: &Place) -> bool {
        address.wrapping_sub(place.private_base) < self.private_bytes.saturating_mul(place.warps * place.lanes)
    }

    /// Whether the address is where the lanes of compiled code exchange values on purpose.
    #[inline(always)]
    pub fn is_exchange(&self, address: u32, place: &Place) -> bool {
        let offset = address.wrapping_sub(place.local_base);
        let (owner, within) = (offset / STACK_BYTES_PER_WARP, offset % STACK_BYTES_PER_WARP);
        let shared_bytes = if owner == place.warp { self.stack_bytes } else { MAILBOX_BYTES };
        self.is_compiled && owner < place.warps && within < shared_bytes
    }

    /// Checks an access to the bytes from `first` to `last` in local memory.
    pub fn local_violation(&self, first: u32, last: u32, place: &Place) -> Option<Violation> {
        let [from, to] = [first, last].map(|address| address.wrapping_sub(place.local_base));
        let holds = |region: &Region| {
            let shift = region.shift(place.local_base);
            from >= shift && region.holds(from - shift, to.wrapping_sub(shift)) || region.holds(first, last)
        };
        match self.local.iter().any(holds) {
            true => None,
            _ if self.is_exchange(first, place) && self.is_exchange(last, place) => None,
            _ if self.is_compiled || from >= LOCAL_WINDOW.len() as u32 / 2 => Some(Violation::Outside),
            _ => (to >= self.local_bytes).then_some(Violation::Undeclared),
        }
    }

    /// Checks an access to the bytes at these offsets in interleaved private memory.
    pub fn interleaved_violation(&self, first: u32, last: u32) -> Option<Violation> {
        if self.is_compiled {
            (!self.interleaved.iter().any(|region| region.holds(first, last))).then_some(Violation::Outside)
        } else {
            (first.max(last) >= self.private_bytes).then_some(Violation::PrivateStack)
        }
    }

    /// Returns a work-item's private objects that have ordinary addresses, each with its start.
    fn flat_regions(&self, place: &Place, item: u32) -> impl Iterator<Item = (&Object, u32)> {
        self.flat.iter().filter_map(move |object| {
            let Storage::Flat { first_row, frame_bytes } = object.storage else { return None };
            let frame = first_row.wrapping_mul(place.warps * place.lanes).wrapping_add(item.wrapping_mul(frame_bytes));
            Some((object, place.private_base.wrapping_add(frame).wrapping_add(object.offset)))
        })
    }

    pub fn flat_violation(&self, address: u32, bytes: u32, place: &Place, lane: usize) -> Option<Violation> {
        let mut objects = self.flat_regions(place, place.first_item() + lane as u32);
        let is_inside =
            objects.any(|(object, start)| address.wrapping_sub(start).saturating_add(bytes) <= object.bytes);
        (self.is_compiled && !is_inside).then_some(Violation::Outside)
    }

    pub fn is_read_only(&self, address: u32) -> bool {
        self.read_only.iter().any(|region| region.range.contains(&address))
    }

    /// The buffers that may be the nearest to an address.
    fn global_around(&self, address: u32) -> Vec<Region> {
        let regions = self.buffers.around(address).into_iter().map(|buffer| {
            let parameter = self.parameters.iter().find(|(address, _)| *address == buffer.base);
            Region::new(parameter.map_or(&buffer.name, |(_, name)| name), buffer.base, buffer.size)
        });
        regions.collect()
    }

    pub fn near_global(&self, address: u32) -> Option<String> {
        let is_near =
            |region: &Region| address.abs_diff(region.range.start).min(address.abs_diff(region.range.end)) < 1 << 20;
        let around = self.global_around(address);
        if around.iter().any(is_near) { against_nearest(&around, address) } else { None }
    }

    pub fn describe_interleaved(&self, offset: u32) -> String {
        against_nearest(&self.interleaved, offset)
            .unwrap_or_else(|| format!("byte {} of private memory ({} bytes)", offset as i32, self.private_bytes))
    }

    pub fn describe_flat(&self, address: u32, place: &Place, lane: usize) -> String {
        let own: Vec<_> = self
            .flat_regions(place, place.first_item() + lane as u32)
            .map(|(it, start)| Region::new(&it.name, start, it.bytes))
            .collect();
        against_nearest(&own, address).unwrap_or_else(|| format!("private memory, {address:#010x}"))
    }

    pub fn describe(&self, address: u32, place: &Place) -> String {
        let items = place.warps * place.lanes;
        if LOCAL_WINDOW.contains(&address) {
            let offset = address.wrapping_sub(place.local_base);
            let is_high = offset >= LOCAL_WINDOW.len() as u32 / 2;
            let in_group = |region: &Region| {
                let start = region.range.start.saturating_add(region.shift(place.local_base));
                Region::new(&region.name, start, region.range.len() as u32)
            };
            let local: Vec<_> = self.local.iter().map(in_group).collect();
            let named = against_nearest(&local, if is_high && !self.is_compiled { address } else { offset })
                .filter(|_| is_high || self.is_compiled);
            named.unwrap_or_else(|| format!("byte {offset} of local memory ({} bytes)", self.local_bytes))
        } else if self.is_private(address, place) {
            let owner = (0..items).find_map(|item| {
                let (object, start) = self
                    .flat_regions(place, item)
                    .find(|(object, start)| address.wrapping_sub(*start) < object.bytes)?;
                against_nearest(&[Region::new(&object.name, start, object.bytes)], address)
            });
            owner.unwrap_or_else(|| {
                self.describe_interleaved((address - place.private_base) / (4 * items) * 4 + address % 4)
            })
        } else {
            let regions = if self.is_read_only(address) { &self.read_only } else { &self.global_around(address) };
            against_nearest(regions, address).unwrap_or_else(|| format!("{address:#010x}"))
        }
    }
}
