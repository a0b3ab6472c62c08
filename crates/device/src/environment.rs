//! The environment variables that set up a device for a library, which has no command line.

use ventus_base::Error;
use ventus_report::Mode;

use crate::options::Options;

pub const MODE: &str = "VENTUS_EMU_MODE";
pub const MACHINE: &str = "VENTUS_EMU_MACHINE";
pub const SET: &str = "VENTUS_EMU_SET";
pub const MAX_INSTRUCTIONS: &str = "VENTUS_EMU_MAX_INSTRUCTIONS";

pub fn options() -> Result<Options, Error> {
    let mode = choice(MODE, [("timed", Mode::Timed), ("functional", Mode::Functional)])?;
    let mut options = Options::default().mode(mode);
    if let Some(name) = text(MACHINE) {
        options = options.machine(&name).map_err(|error| error.within(MACHINE))?;
    }
    for setting in text(SET).iter().flat_map(|list| list.split(',')) {
        let pair = setting.split_once('=').ok_or_else(|| Error::new(format!("`{setting}` is not KEY=VALUE")));
        options = pair.and_then(|(key, value)| options.set(key, value)).map_err(|error| error.within(SET))?;
    }
    if let Some(limit) = text(MAX_INSTRUCTIONS) {
        let refused = |_| Error::new(format!("{MAX_INSTRUCTIONS}: `{limit}` is not a count"));
        options = options.max_instructions(limit.parse().map_err(refused)?);
    }
    Ok(options)
}

/// A variable that is blank counts as not set.
pub fn text(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The meaning of the word that a variable holds. The first is the default.
pub fn choice<T: Copy>(name: &str, [first, second]: [(&str, T); 2]) -> Result<T, Error> {
    let Some(value) = text(name) else { return Ok(first.1) };
    let chosen = [first, second].into_iter().find(|(word, _)| word.eq_ignore_ascii_case(&value));
    chosen
        .map(|(_, meaning)| meaning)
        .ok_or_else(|| Error::new(format!("{name} is `{value}`, but must be {} or {}", first.0, second.0)))
}
