//! What the environment variables choose.

use std::path::PathBuf;

use ventus_base::{Error, output};
use ventus_device::Options;
use ventus_report::{LogFormat, Mode};
use ventus_validate::Records;

pub struct Settings {
    pub options: Options,
    pub records: Records,
    pub json: Option<PathBuf>,
    pub is_verbose: bool,
}

impl Settings {
    pub fn from_environment() -> Result<Self, Error> {
        let options = options_from_environment()?;
        let format = choice("VENTUS_EMU_LOG_FORMAT", [("spike", LogFormat::Spike), ("rtl", LogFormat::Rtl)])?;
        let json = path("VENTUS_EMU_JSON");
        json.iter()
            .try_for_each(|path| output::check_writable(path))
            .map_err(|error| error.within("VENTUS_EMU_JSON"))?;
        Ok(Self {
            options,
            records: Records {
                logs: path("VENTUS_EMU_LOGS").map(|folder| (folder, format)),
                dumps: path("VENTUS_EMU_DUMPS"),
            },
            json,
            is_verbose: choice("VENTUS_EMU_VERBOSE", [("0", false), ("1", true)])?,
        })
    }
}

pub fn options_from_environment() -> Result<Options, Error> {
    let mode = choice("VENTUS_EMU_MODE", [("timed", Mode::Timed), ("functional", Mode::Functional)])?;
    let mut options = Options::default().mode(mode);
    if let Some(name) = text("VENTUS_EMU_MACHINE") {
        options = options.machine(&name).map_err(|error| error.within("VENTUS_EMU_MACHINE"))?;
    }
    for setting in text("VENTUS_EMU_SET").iter().flat_map(|list| list.split(',')) {
        let pair = setting.split_once('=').ok_or_else(|| Error::new(format!("`{setting}` is not KEY=VALUE")));
        options =
            pair.and_then(|(key, value)| options.set(key, value)).map_err(|error| error.within("VENTUS_EMU_SET"))?;
    }
    if let Some(limit) = text("VENTUS_EMU_MAX_INSTRUCTIONS") {
        let refused = |_| Error::new(format!("VENTUS_EMU_MAX_INSTRUCTIONS: `{limit}` is not a count"));
        options = options.max_instructions(limit.parse().map_err(refused)?);
    }
    Ok(options)
}

fn text(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// It is made absolute, since the program may change its folder later.
fn path(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}

/// The first is the default.
fn choice<T: Copy>(name: &str, [first, second]: [(&str, T); 2]) -> Result<T, Error> {
    let Some(value) = text(name) else { return Ok(first.1) };
    let chosen = [first, second].into_iter().find(|(word, _)| word.eq_ignore_ascii_case(&value));
    chosen
        .map(|(_, meaning)| meaning)
        .ok_or_else(|| Error::new(format!("{name} is `{value}`, but must be {} or {}", first.0, second.0)))
}
