//! The formats of OpenCL C's `printf`, which are C's with a length for vectors.

/// A width or a precision stops here.
const MAX_FIELD: usize = 1000;

#[derive(Clone, Copy)]
pub enum Printable {
    Integer { raw: u64, bits: u32 },
    Float(f64),
}

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// What `hh` or `h` cuts an integer to.
    bits: u32,
    letter: char,
}

/// The first argument is the format's address. A conversion that is malformed or lacks its argument stays as it is.
pub fn format(mut arguments: impl Iterator<Item = Vec<Printable>>, string_at: impl Fn(u32) -> String) -> String {
    let format = arguments.next().and_then(|first| Some(string_at(first.first()?.raw() as u32))).unwrap_or_default();
    let (mut text, mut rest) = (String::new(), format.as_str());
    while let Some((plain, after)) = rest.split_once('%') {
        text += plain;
        rest = match Conversion::parse(after).and_then(|parsed| Some((parsed, arguments.next()?))) {
            Some(((conversion, tail), elements)) => {
                text += &elements
                    .iter()
                    .map(|&element| conversion.apply(element, &string_at))
                    .collect::<Vec<_>>()
                    .join(",");
                tail
            }
            None => {
                text.push('%');
                after.strip_prefix('%').unwrap_or(after)
            }
        };
    }
    text + rest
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
    fn parse(mut text: &'a str) -> Option<(Self, &'a str)> {
        let mut take = |allowed: &str| {
            let taken;
            (taken, text) = text.split_at(text.find(|c| !allowed.contains(c)).unwrap_or(text.len()));
            taken
        };
        const DIGITS: &str = "0123456789";
        let number =
            |digits: &str| if digits.is_empty() { 0 } else { digits.parse().unwrap_or(MAX_FIELD).min(MAX_FIELD) };
        let (flags, width) = (take("-+ #0"), number(take(DIGITS)));
        let precision = (take(".") == ".").then(|| number(take(DIGITS)));
        // The argument says how many elements it has.
        let _ = (take("v"), take(DIGITS));
        let bits = match take("hl") {
            "hh" => 8,
            "h" => 16,
            _ => 64,
        };
        let letter = text.chars().next().filter(|&letter| "diouxXfFeEgGaAcsp".contains(letter))?;
        Some((Self { flags, width, precision, bits, letter }, &text[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: Printable, string_at: impl Fn(u32) -> String) -> String {
        let (is_negative, prefix, body, may_take_zeros) = match (self.letter.to_ascii_lowercase(), value) {
            ('c', _) => (None, "", char::from(value.raw() as u8).to_string(), false),
            ('s', _) => (
                None,
                "",
                string_at(value.raw() as u32).chars().take(self.precision.unwrap_or(usize::MAX)).collect(),
                false,
            ),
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
                let digits = format!("{digits:0>0$}", self.precision.unwrap_or(1));
                (matches!(letter, 'd' | 'i').then_some(signed < 0), prefix, digits, self.precision.is_none())
            }
        };
        let sign = match is_negative {
            Some(true) => "-",
            Some(false) if self.has('+') => "+",
            Some(false) if self.has(' ') => " ",
            _ => "",
        };
        let zeros = if may_take_zeros && self.has('0') && !self.has('-') { self.width } else { 0 };
        let text = format!("{sign}{prefix}{body:0>0$}", zeros.saturating_sub(sign.len() + prefix.len()));
        let text = if self.letter.is_uppercase() { text.to_uppercase() } else { text };
        if self.has('-') { format!("{text:<0$}", self.width) } else { format!("{text:>0$}", self.width) }
    }

    fn float(&self, letter: char, magnitude: f64) -> String {
        let scientific = |precision: usize| {
            let text = format!("{magnitude:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let (precision, decimal) = (self.precision.unwrap_or(6), |exponent: i32| format!("e{exponent:+03}"));
        let (mut digits, exponent) = match letter {
            _ if !magnitude.is_finite() => return if magnitude.is_nan() { "nan" } else { "inf" }.to_owned(),
            'a' => hexadecimal(magnitude, self.precision),
            'f' => (format!("{magnitude:.precision$}"), String::new()),
            'e' => (scientific(precision).0, decimal(scientific(precision).1)),
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    (format!("{magnitude:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize), String::new())
                }
                (digits, exponent) => (digits, decimal(exponent)),
            },
        };
        let drops_zeros = letter == 'g' && !self.has('#') || letter == 'a' && self.precision.is_none();
        if drops_zeros && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        let point = if self.has('#') && !digits.contains('.') { "." } else { "" };
        format!("{digits}{point}{exponent}")
    }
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
