//! The values that a key may take. Each is held as a number: a switch as 0 or 1, a choice as its index.

use std::fmt::{self, Display};

use crate::spelling::nearest;

#[derive(Debug, Clone, Copy)]
pub enum Domain {
    Range(u32, u32),
    PowerOfTwo(u32, u32),
    Switch,
    Choice(&'static [&'static str]),
}

impl Domain {
    /// Parses a value, which must be in lower case. An error holds the advice to give, if there is any beyond naming
    /// the domain.
    pub fn parse(self, text: &str) -> Result<u32, Option<String>> {
        match self {
            Self::Range(least, most) | Self::PowerOfTwo(least, most) => {
                let number = parse_number(text).ok_or(None)?;
                let mut allowed = number.clamp(least.into(), most.into()) as u32;
                if matches!(self, Self::PowerOfTwo(..)) {
                    allowed = allowed.next_power_of_two();
                }
                if i64::from(allowed) == number { Ok(allowed) } else { Err(Some(format!("try {allowed}"))) }
            }
            Self::Switch => match text {
                "true" | "on" | "yes" | "1" => Ok(1),
                "false" | "off" | "no" | "0" => Ok(0),
                _ => Err(None),
            },
            Self::Choice(names) => {
                let text = text.replace('_', "-");
                let index = names.iter().position(|&name| name == text).map(|index| index as u32);
                index.ok_or_else(|| nearest(&text, names.iter().copied()).map(|name| format!("did you mean {name}?")))
            }
        }
    }

    /// Turns the number that stands for a value back into that value.
    pub fn show(self, code: u32) -> toml::Value {
        match self {
            Self::Range(..) | Self::PowerOfTwo(..) => code.into(),
            Self::Switch => (code != 0).into(),
            Self::Choice(names) => names[code as usize].into(),
        }
    }
}

fn parse_number(text: &str) -> Option<i64> {
    let digits = text.replace('_', "");
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16)).ok()
}

impl Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::PowerOfTwo(least, most) => write!(f, "a power of two from {least} to {most}"),
            Self::Switch => f.write_str("true or false"),
            Self::Choice(names) => f.write_str(&names.join(" or ")),
        }
    }
}
