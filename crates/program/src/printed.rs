//! What kernels print. `printf` leaves records in a buffer, and they are formatted here when the launch has ended.
//!
//! The buffer starts with a count of the bytes after it that are taken. A record is words: its size in bytes, its
//! group's number, and then the arguments, from the format on. An argument is a word that has its elements' bits, their
//! number and whether they are floats, a byte each; and then the elements, each starting a word.

use ventus_exec::{Launch, Memory};
use ventus_isa::metadata::{PRINT_BUFFER, PRINT_BYTES};

use crate::print_format::{self, Printable};

pub const PRINT_BUFFER_BYTES: u32 = 4 << 20;
const MAX_TEXT_BYTES: usize = 64 << 20;

pub struct Printed {
    /// Group by group, and within one in the order of the calls.
    pub text: Vec<u8>,
    pub is_cut_short: bool,
}

/// `None` if the launch has no buffer. The kernel can have written anything there.
pub fn read_printed(launch: &Launch, memory: &Memory) -> Option<Printed> {
    let words = |address: u32, bytes: u32| {
        let bytes = memory.read(address, bytes.into()).ok()?;
        Some(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>())
    };
    let word = |address| words(address, 4).map(|words| words[0]);
    let (buffer, capacity) =
        (word(launch.metadata.checked_add(PRINT_BUFFER)?)?, word(launch.metadata.checked_add(PRINT_BYTES)?)?);
    let (room, used) = (capacity.min(PRINT_BUFFER_BYTES).checked_sub(4)?, word(buffer)?);
    let all = if used == 0 { Vec::new() } else { words(buffer.checked_add(4)?, used.min(room))? };

    let (mut records, mut rest) = (Vec::new(), &all[..]);
    while let Some(([_, group, arguments @ ..], after)) =
        rest.first().and_then(|size| rest.split_at_checked(*size as usize / 4))
    {
        records.push((group, arguments));
        rest = after;
    }
    records.sort_by_key(|record| record.0);
    let string_at = |address: u32, max_bytes: usize| {
        let bytes = (address..=u32::MAX).take(max_bytes).map_while(|at| Some(memory.read(at, 1).ok()?[0]));
        bytes.take_while(|&byte| byte != 0).collect()
    };
    let mut text = Vec::new();
    for (_, words) in records {
        if text.len() < MAX_TEXT_BYTES {
            print_format::format(&mut text, MAX_TEXT_BYTES, arguments(words), string_at);
        }
    }
    Some(Printed { is_cut_short: used > room || text.len() >= MAX_TEXT_BYTES, text })
}

fn arguments(mut words: &[u32]) -> impl Iterator<Item = Vec<Printable>> {
    std::iter::from_fn(move || {
        let [bits, count, is_float, _] = words.split_off_first()?.to_le_bytes();
        let element = |_| {
            let raw = words
                .split_off(..if bits > 32 { 2 } else { 1 })?
                .iter()
                .rfold(0, |high, &low| high << 32 | u64::from(low));
            Some(match (is_float, bits) {
                (0, _) => Printable::Integer { raw, bits: bits.clamp(1, 64).into() },
                (_, 64) => Printable::Float(f64::from_bits(raw)),
                (_, 16) => Printable::Float(half::f16::from_bits(raw as u16).into()),
                _ => Printable::Float(f32::from_bits(raw as u32).into()),
            })
        };
        (0..count).map(element).collect()
    })
}
