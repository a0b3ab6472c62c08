//! Files of 32-bit words as Verilog's `$readmemh` reads them and `$writememh` writes them (IEEE 1364-2005, 17.2.9).
//!
//! The `readmem` crate is not used because it reads unknown digits as zeros, which would hide a fault of the hardware.

use std::io::{self, Write};
use std::path::Path;

use ventus_base::{Error, files};

use crate::element::Element;

const WORD_DIGITS: usize = 8;

/// Returns the words as little-endian bytes. Words that an `@address` skips are zero. `limit` bounds the file's size.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let text = files::read_text_within(path, limit)?;
    // An address costs a few characters, and must not ask for much more memory than a full file would.
    parse(&text, limit / 16).map_err(|(offset, why)| Error::at_line(path, files::line_of(&text, offset), why))
}

/// The last word is filled up with zeros.
pub fn write(bytes: &[u8], file: &mut dyn Write) -> io::Result<()> {
    for word in bytes.chunks(4) {
        writeln!(file, "{:08x}", Element::bits_of(word))?;
    }
    Ok(())
}

/// The error has the offset in `text` of what is wrong.
fn parse(text: &str, address_limit: u64) -> Result<Vec<u8>, (usize, String)> {
    let mut words: Vec<[u8; 4]> = Vec::with_capacity(text.len() / (WORD_DIGITS + 1));
    let mut index = 0;
    let mut has_bare_words = false;
    let mut first_ambiguous = None;
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let offset = text.len() - rest.len();
        if rest.is_empty() {
            break;
        }
        if let Some(comment) = rest.strip_prefix("//") {
            rest = comment.trim_start_matches(|c| c != '\n' && c != '\r');
            continue;
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            (_, rest) = comment.split_once("*/").ok_or_else(|| (offset, "this comment never ends".to_owned()))?;
            continue;
        }

        let end = rest.bytes().skip(1).position(|byte| byte.is_ascii_whitespace() || byte == b'/');
        let token;
        (token, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        if let Some(address) = token.strip_prefix('@') {
            // Simulators disagree on what an underscore in an address means, so that is refused too.
            let address = usize::from_str_radix(address, 16).ok().filter(|&address| (address as u64) < address_limit);
            index = address.ok_or_else(|| {
                (
                    offset,
                    format!(
                        "`{token}` is no address: one counts words from the file's start, below @{address_limit:x}"
                    ),
                )
            })?;
            continue;
        }

        let prefixed = token.strip_prefix("0x").or(token.strip_prefix("0X")).filter(|digits| !digits.is_empty());
        if prefixed.is_none() {
            has_bare_words = true;
        } else if token.len() == WORD_DIGITS {
            first_ambiguous = first_ambiguous.or(Some((offset, token)));
        }
        let word = number(prefixed.unwrap_or(token), token).map_err(|why| (offset, why))?;
        if index >= words.len() {
            words.resize(index + 1, [0; 4]);
        }
        words[index] = word.to_le_bytes();
        index += 1;
    }
    match first_ambiguous {
        // Among words without C's prefix, `0x345678` is a word whose second digit a simulator did not know.
        Some((offset, token)) if has_bare_words => Err((offset, unknown_bits(token))),
        _ => Ok(words.into_flattened()),
    }
}

/// `digits` is the part of `token` after any prefix.
fn number(digits: &str, token: &str) -> Result<u32, String> {
    let (mut value, mut count) = (0, 0);
    for digit in digits.chars().filter(|&digit| digit != '_') {
        match digit.to_digit(16) {
            Some(digit) if count < WORD_DIGITS => value = value << 4 | digit,
            _ => return Err(why_not_a_word(token)),
        }
        count += 1;
    }
    if digits.starts_with('_') { Err(why_not_a_word(token)) } else { Ok(value) }
}

fn why_not_a_word(token: &str) -> String {
    let is_unknown = |c: char| "xXzZ?".contains(c);
    let start: String = token.chars().take(24).collect();
    if token.contains(is_unknown)
        && !token.starts_with("0x")
        && token.chars().all(|c| c.is_ascii_hexdigit() || c == '_' || is_unknown(c))
    {
        unknown_bits(&start)
    } else {
        format!("{start:?} is not a word of up to {WORD_DIGITS} hexadecimal digits")
    }
}

fn unknown_bits(token: &str) -> String {
    format!("{token:?} has unknown bits (x or z), which memory cannot hold")
}
