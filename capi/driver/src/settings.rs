//! What the environment variables choose.

use std::path::PathBuf;

use ventus_base::{Error, output};
use ventus_device::Options;
use ventus_device::environment::{self, choice};
use ventus_report::LogFormat;
use ventus_validate::Records;

pub struct Settings {
    pub options: Options,
    pub records: Records,
    pub json: Option<PathBuf>,
    pub is_verbose: bool,
}

impl Settings {
    pub fn from_environment() -> Result<Self, Error> {
        let options = environment::options()?;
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

/// It is made absolute, since the program may change its folder later.
fn path(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}
