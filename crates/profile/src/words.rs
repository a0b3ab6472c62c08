//! Figures as people read them.

use indicatif::HumanCount;

/// Only a share of exactly 0 is shown as 0%, and only one of exactly 1 as 100%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        small if small > 0.0 && small < 0.5 => "<1%".to_owned(),
        large if (99.5..100.0).contains(&large) => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// Shows one decimal place, unless its digit is 0.
pub fn decimal(value: f64) -> String {
    let text = if value > 0.0 && value < 0.05 { "<0.1".to_owned() } else { format!("{value:.1}") };
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}

pub fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

pub fn bytes(bytes: impl Into<u64>) -> String {
    match bytes.into() {
        bytes @ 0..1024 => count(bytes, "byte"),
        bytes @ 1024..0x10_0000 => format!("{} KiB", decimal(bytes as f64 / 1024.0)),
        bytes => format!("{} MiB", decimal(bytes as f64 / f64::from(1 << 20))),
    }
}
