//! The formats of OpenCL C's `printf`, which are C's with a length for vectors.

/// No `double` has more significant digits or decimals than this, so a greater precision only adds zeros.
const MAX_FLOAT_DIGITS: usize = 1100;

#[derive(Clone, Copy)]
pub enum Printable {
    Integer { raw: u64, bits: u32 },
    Float(f64),
}

struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    pads_on_right: bool,
    precision: Option<usize>,
    /// What `hh` or `h` cuts an integer to.
    bits: u32,
    letter: char,
}

/// Appends to `text`, and gives up once that has `limit` bytes. The first argument is the format's address. A conversion
/// that is malformed or lacks its argument stays as it is. `string_at` gives up to so many bytes of a string.
pub fn format(
    text: &mut Vec<u8>,
    limit: usize,
    mut arguments: impl Iterator<Item = Vec<Printable>>,
    string_at: impl Fn(u32, usize) -> Vec<u8>,
) {
    let Some(&address) = arguments.next().unwrap_or_default().first() else { return };
    let format = string_at(address.raw() as u32, limit);
    let mut rest = format.as_slice();
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        text.extend_from_slice(&rest[..percent]);
        rest = &rest[percent + 1..];
        let parsed = Conversion::parse(rest, limit, &mut arguments);
        let Some(((conversion, tail), elements)) = parsed.and_then(|parsed| Some((parsed, arguments.next()?))) else {
            text.push(b'%');
            rest = rest.strip_prefix(b"%").unwrap_or(rest);
            continue;
        };
        for (index, element) in elements.into_iter().enumerate() {
            if text.len() >= limit {
                return;
            }
            if index > 0 {
                text.push(b',');
            }
            conversion.append(text, limit, element, &string_at);
        }
        rest = tail;
    }
    text.extend_from_slice(rest);
}

impl Printable {
    fn raw(self) -> u64 {
        match self {
            Self::Integer { raw, .. } => raw,
            Self::Float(value) => value.to_bits(),
        }
    }
}

impl<'a> Conversion<'a> {
    /// A `*` takes its number from `arguments`. No width or precision is taken to be more than `limit`.
    fn parse(
        mut text: &'a [u8],
        limit: usize,
        arguments: &mut impl Iterator<Item = Vec<Printable>>,
    ) -> Option<(Self, &'a [u8])> {
        let flags = take(&mut text, b"-+ #0");
        let width = take_number(&mut text, arguments)?;
        let precision = if take(&mut text, b".") == b"." { take_number(&mut text, arguments)? } else { -1 };
        // The argument itself says how many elements it has, and how wide they are.
        take(&mut text, b"v0123456789");
        let bits = match take(&mut text, b"hljzt") {
            b"hh" => 8,
            b"h" => 16,
            _ => 64,
        };
        let (&letter, rest) = text.split_first().filter(|(letter, _)| b"diouxXfFeEgGaAcsp".contains(letter))?;
        let conversion = Self {
            flags,
            width: (width.unsigned_abs() as usize).min(limit),
            pads_on_right: flags.contains(&b'-') || width < 0,
            precision: usize::try_from(precision).ok().map(|precision| precision.min(limit)),
            bits,
            letter: letter.into(),
        };
        Some((conversion, rest))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(&(flag as u8))
    }

    /// Widths and precisions count bytes, whatever characters those make up.
    fn append(&self, text: &mut Vec<u8>, limit: usize, value: Printable, string_at: impl Fn(u32, usize) -> Vec<u8>) {
        let field = match self.letter {
            'c' => vec![value.raw() as u8],
            's' => string_at(value.raw() as u32, self.precision.unwrap_or(limit)),
            _ => self.number(value).into_bytes(),
        };
        let padding = std::iter::repeat_n(b' ', self.width.saturating_sub(field.len()));
        if self.pads_on_right {
            text.extend(field.into_iter().chain(padding));
        } else {
            text.extend(padding.chain(field));
        }
    }

    fn number(&self, value: Printable) -> String {
        let (is_negative, prefix, body, may_take_zeros) = match (self.letter.to_ascii_lowercase(), value) {
            ('p', _) => (None, "0x", format!("{:x}", value.raw()), true),
            (letter @ ('f' | 'e' | 'g' | 'a'), _) => {
                let value = f64::from_bits(value.raw());
                let prefix = if letter == 'a' && value.is_finite() { "0x" } else { "" };
                (Some(value.is_sign_negative()), prefix, self.float(letter, value.abs()), value.is_finite())
            }
            (letter, _) => {
                let spare = 64 - self.bits.min(if let Printable::Integer { bits, .. } = value { bits } else { 64 });
                let (signed, unsigned) = ((value.raw() << spare) as i64 >> spare, value.raw() << spare >> spare);
                let digits = match letter {
                    'o' if unsigned == 0 && self.has('#') => "0".to_owned(),
                    _ if unsigned == 0 => String::new(),
                    'u' => unsigned.to_string(),
                    'o' => format!("{}{unsigned:o}", if self.has('#') { "0" } else { "" }),
                    'x' => format!("{unsigned:x}"),
                    _ => signed.unsigned_abs().to_string(),
                };
                let prefix = if letter == 'x' && self.has('#') && unsigned != 0 { "0x" } else { "" };
                let digits = with_leading_zeros(&digits, self.precision.unwrap_or(1));
                (matches!(letter, 'd' | 'i').then_some(signed < 0), prefix, digits, self.precision.is_none())
            }
        };
        let sign = match is_negative {
            Some(true) => "-",
            Some(false) if self.has('+') => "+",
            Some(false) if self.has(' ') => " ",
            _ => "",
        };
        let zeros = if may_take_zeros && self.has('0') && !self.pads_on_right { self.width } else { 0 };
        let text =
            format!("{sign}{prefix}{}", with_leading_zeros(&body, zeros.saturating_sub(sign.len() + prefix.len())));
        if self.letter.is_uppercase() { text.to_uppercase() } else { text }
    }

    fn float(&self, letter: char, magnitude: f64) -> String {
        let scientific = |precision: usize| {
            let text = format!("{magnitude:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let decimal = |exponent: i32| format!("e{exponent:+03}");
        let wanted = self.precision.unwrap_or(6);
        let precision = wanted.min(MAX_FLOAT_DIGITS);
        let (mut digits, exponent) = match letter {
            _ if !magnitude.is_finite() => return if magnitude.is_nan() { "nan" } else { "inf" }.to_owned(),
            'a' => hexadecimal(magnitude, self.precision.map(|_| precision)),
            'f' => (format!("{magnitude:.precision$}"), String::new()),
            'e' => (scientific(precision).0, decimal(scientific(precision).1)),
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    (format!("{magnitude:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize), String::new())
                }
                (digits, exponent) => (digits, decimal(exponent)),
            },
        };
        digits += &"0".repeat(wanted - precision);
        let drops_zeros = letter == 'g' && !self.has('#') || letter == 'a' && self.precision.is_none();
        if drops_zeros && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        let point = if self.has('#') && !digits.contains('.') { "." } else { "" };
        format!("{digits}{point}{exponent}")
    }
}

/// Removes from the start of `text` all the bytes that are among `allowed`, and returns them.
fn take<'a>(text: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| allowed.contains(byte)).count());
    taken
}

/// Reads a width or a precision, which is 0 if it has no digits. Returns `None` if a `*` lacks its argument.
fn take_number(text: &mut &[u8], arguments: &mut impl Iterator<Item = Vec<Printable>>) -> Option<i32> {
    if !take(text, b"*").is_empty() {
        return Some(arguments.next()?.first()?.raw() as i32);
    }
    let digits = take(text, b"0123456789").iter();
    Some(digits.fold(0, |number: i32, digit| number.saturating_mul(10).saturating_add((digit - b'0').into())))
}

fn with_leading_zeros(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (field, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let exponent = if magnitude == 0.0 { 0 } else { field.max(1) as i32 - 1023 };
    let shown = precision.unwrap_or(DIGITS);
    let unit = (1u64 << (4 * DIGITS.saturating_sub(shown))) as f64;
    let rounded = ((fraction | u64::from(field != 0) << 52) as f64 / unit).round_ties_even() as u64;
    let digits = format!("{rounded:00$x}", shown.min(DIGITS) + 1);
    let point = if shown == 0 { "" } else { "." };
    (format!("{}{point}{:0<shown$}", &digits[..1], &digits[1..]), format!("p{exponent:+}"))
}
