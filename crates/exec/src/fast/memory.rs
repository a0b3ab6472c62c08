//! Handlers for loads and stores whose lanes are aligned and all in one mapped buffer.

use std::ops::Range;

use super::op::{Op, OpHandler};
use super::simd::{Handler, Level, Outcome, Simd, gather};
use crate::bus::Spaces;
use crate::lanes::{Lanes, MAX_LANES, lanes_in};
use crate::warp::Warp;
use ventus_isa::{Addressing, Instruction, Meaning, Operand, Specialise, Width};

pub(super) fn handler(simd: Simd, instruction: &Instruction) -> Option<OpHandler> {
    let (Meaning::Load(addressing, width) | Meaning::Store(addressing, width)) = instruction.meaning() else {
        return None;
    };
    let form = match (addressing, instruction.sources[0]) {
        _ if !instruction.is_vector() => Form::Scalar,
        (Addressing::Flat, Operand::Vector(_)) => Form::Pointers,
        (Addressing::Private, _) => Form::Private,
        _ => Form::Any,
    };
    Some(width.specialise(ForAccess { simd, form, stores: instruction.destination == Operand::None }))
}

/// How an access gets its addresses. `Pointers` is a vector of them plus an offset, and `Any` is every other vector
/// form.
enum Form {
    Scalar,
    Pointers,
    Private,
    Any,
}

/// Picks the handler of an access, once its width is a constant.
struct ForAccess {
    simd: Simd,
    form: Form,
    stores: bool,
}

impl Specialise for ForAccess {
    type Output = OpHandler;

    fn of<const WIDTH: usize>(self) -> OpHandler {
        match (self.form, self.stores) {
            (Form::Scalar, false) => self.simd.dispatch::<LoadScalar<WIDTH>, _>(),
            (Form::Scalar, true) => self.simd.dispatch::<StoreScalar<WIDTH>, _>(),
            (Form::Pointers, false) => self.simd.dispatch::<LoadLanes<Pointers, WIDTH>, _>(),
            (Form::Pointers, true) => self.simd.dispatch::<StoreLanes<Pointers, WIDTH>, _>(),
            (Form::Private, false) => self.simd.dispatch::<LoadLanes<Private, WIDTH>, _>(),
            (Form::Private, true) => self.simd.dispatch::<StoreLanes<Private, WIDTH>, _>(),
            (Form::Any, false) => self.simd.dispatch::<LoadLanes<Any, WIDTH>, _>(),
            (Form::Any, true) => self.simd.dispatch::<StoreLanes<Any, WIDTH>, _>(),
        }
    }
}

trait Addresses {
    fn of(op: &Op, warp: &Warp) -> Lanes;
}

struct Pointers;

impl Addresses for Pointers {
    #[inline(always)]
    fn of(op: &Op, warp: &Warp) -> Lanes {
        let pointers = op.vector(0, warp);
        Lanes::from_fn(|lane| pointers[lane].wrapping_add(op.constants[1]))
    }
}

struct Private;

impl Addresses for Private {
    #[inline(always)]
    fn of(op: &Op, warp: &Warp) -> Lanes {
        let offsets = op.vector(0, warp);
        Lanes::from_fn(|lane| warp.place.address(Addressing::Private, offsets[lane], op.constants[1], lane as u32))
    }
}

struct Any;

impl Addresses for Any {
    #[inline(always)]
    fn of(op: &Op, warp: &Warp) -> Lanes {
        warp.addresses(&op.instruction)
    }
}

/// Goes on to the next op if the access was done, and otherwise leaves it to the plain path.
#[inline(always)]
fn next_if(done: Option<()>) -> Outcome {
    if done.is_some() { Outcome::Next } else { Outcome::Declined }
}

struct LoadScalar<const WIDTH: usize>;

impl<const WIDTH: usize> Handler<Op> for LoadScalar<WIDTH> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        let width = Width::ALL[WIDTH];
        let address = op.scalar(0, warp).wrapping_add(op.constants[1]);
        if let Some((base, bytes)) = spaces.readable(address, &op.memory_hint)
            && address.is_multiple_of(width.bytes())
            && let Some(bytes) = bytes.get((address - base) as usize..)
            && let Some(value) = width.read(bytes)
        {
            warp.set_x(op.destination, value);
            return Outcome::Next;
        }
        Outcome::Declined
    }
}

struct StoreScalar<const WIDTH: usize>;

impl<const WIDTH: usize> Handler<Op> for StoreScalar<WIDTH> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        let width = Width::ALL[WIDTH];
        let address = op.scalar(0, warp).wrapping_add(op.constants[1]);
        if spaces.code.contains(&address.into()) {
            return Outcome::Declined;
        }
        if let Some((base, bytes)) = spaces.writable(address, &op.memory_hint)
            && address.is_multiple_of(width.bytes())
            && let Some(bytes) = bytes.get_mut((address - base) as usize..)
        {
            return next_if(width.write(bytes, op.scalar(2, warp)));
        }
        Outcome::Declined
    }
}

/// A vector access in which each inactive lane repeats the first active one, so that only the result needs masking.
struct Access {
    addresses: Lanes,
    first: u32,
}

impl Access {
    #[inline(always)]
    fn new(addresses: Lanes, warp: &Warp) -> Self {
        if warp.mask() == u32::MAX {
            return Self { addresses, first: addresses[0] };
        }
        let first = addresses[warp.mask().trailing_zeros() as usize % MAX_LANES];
        Self { addresses: warp.lane_on().select(&addresses, &Lanes([first; MAX_LANES])), first }
    }

    #[inline(always)]
    fn has_stride(&self, stride: u32) -> bool {
        self.addresses[MAX_LANES - 1].wrapping_sub(self.first) == stride * (MAX_LANES as u32 - 1)
            && !Lanes::any(|lane| self.addresses[lane].wrapping_sub(self.first) != stride * lane as u32)
    }

    #[inline(always)]
    fn is_aligned(&self, width: Width) -> bool {
        !Lanes::any(|lane| self.addresses[lane] & (width.bytes() - 1) != 0)
    }

    #[inline(always)]
    fn offsets_from(&self, base: u32) -> Lanes {
        Lanes::from_fn(|lane| self.addresses[lane].wrapping_sub(base))
    }

    #[inline(always)]
    fn touches(&self, range: &Range<u64>) -> bool {
        let (start, length) = (range.start as u32, u32::try_from(range.end - range.start).unwrap_or(u32::MAX));
        Lanes::any(|lane| self.addresses[lane].wrapping_sub(start) < length)
    }
}

type LaneBytes = [u8; 4 * MAX_LANES];

struct LoadLanes<A, const WIDTH: usize>(A);

impl<A: Addresses, const WIDTH: usize> LoadLanes<A, WIDTH> {
    #[inline(always)]
    fn try_run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Option<Outcome> {
        let width = const { Width::ALL[WIDTH] };
        let access = Access::new(A::of(op, warp), warp);
        let (base, bytes) = spaces.readable(access.first, &op.memory_hint)?;
        if !access.first.is_multiple_of(width.bytes()) {
            return None;
        }
        let from_first = bytes.get((access.first - base) as usize..)?;
        if access.has_stride(0) {
            return Some(op.write_lanes(warp, Lanes([width.read(from_first)?; MAX_LANES])));
        }
        if width == Width::U32 && access.has_stride(4) {
            let words = from_first.first_chunk::<{ size_of::<LaneBytes>() }>()?.as_chunks().0;
            return Some(op.write_lanes(warp, Lanes::from_fn(|lane| u32::from_le_bytes(words[lane]))));
        }
        if !access.is_aligned(width) {
            return None;
        }
        let offsets = access.offsets_from(base);
        let values =
            if width == Width::U32 { L::gather_words(bytes, &offsets)? } else { gather(width, bytes, &offsets)? };
        Some(op.write_lanes(warp, values))
    }
}

impl<A: Addresses, const WIDTH: usize> Handler<Op> for LoadLanes<A, WIDTH> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        Self::try_run::<L>(op, warp, spaces).unwrap_or(Outcome::Declined)
    }
}

struct StoreLanes<A, const WIDTH: usize>(A);

impl<A: Addresses, const WIDTH: usize> StoreLanes<A, WIDTH> {
    #[inline(always)]
    fn try_run(op: &Op, warp: &Warp, spaces: &mut Spaces) -> Option<()> {
        let width = const { Width::ALL[WIDTH] };
        let access = Access::new(A::of(op, warp), warp);
        if !access.is_aligned(width) || access.touches(&spaces.code) {
            return None;
        }
        let (base, bytes) = spaces.writable(access.first, &op.memory_hint)?;
        let (offsets, values) = (access.offsets_from(base), op.vector(2, warp));
        if width == Width::U32 && access.has_stride(4) {
            let target: &mut LaneBytes = bytes.get_mut(offsets[0] as usize..)?.first_chunk_mut()?;
            for lane in 0..MAX_LANES {
                target.as_chunks_mut().0[lane] = values[lane].to_le_bytes();
            }
            return Some(());
        }
        let last = (bytes.len() as u32).checked_sub(width.bytes())?;
        if Lanes::any(|lane| offsets[lane] > last) {
            return None;
        }
        lanes_in(warp.mask()).try_for_each(|lane| width.write(bytes.get_mut(offsets[lane] as usize..)?, values[lane]))
    }
}

impl<A: Addresses, const WIDTH: usize> Handler<Op> for StoreLanes<A, WIDTH> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        next_if(Self::try_run(op, warp, spaces))
    }
}
