//! The environment in which a program's OpenCL loader finds our platform, and no other.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ventus_application::Channel;
use ventus_base::output::write_whole;
use ventus_base::{Error, files};
use ventus_device::raw::Config;
use ventus_device::{Options, environment};
use ventus_report::Mode;

/// Where the library may lie, from this program's folder: as cargo builds the two, and as `make install` places them.
const LIBRARY_FOLDERS: [&str; 2] = [".", "../lib/ventus-emu"];
/// Both ocl-icd's loader and Khronos's take their platforms from the `.icd` files in the folder that this names.
const VENDORS: &str = "OCL_ICD_VENDORS";
/// With these, a loader would list other platforms too, or choose among them.
const OTHER_CHOICES: [&str; 2] = ["OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM"];

pub fn find_library() -> Result<PathBuf, Error> {
    let name = format!("{DLL_PREFIX}ventus_opencl{DLL_SUFFIX}");
    let program = std::env::current_exe().map_err(|cause| Error::new(format!("cannot find this program: {cause}")))?;
    let folder = files::folder_of(&program);
    let found = LIBRARY_FOLDERS.iter().find_map(|place| folder.join(place).join(&name).canonicalize().ok());
    found.ok_or_else(|| {
        Error::new(format!(
            "the OpenCL platform, {name}, is neither in {} nor in {} from there; in a checkout of ventus-emu, \
             `cargo build` builds it and `make install` installs it",
            folder.display(),
            LIBRARY_FOLDERS[1]
        ))
    })
}

/// `folder` is the channel's.
pub fn offer_platform(program: &mut Command, library: &Path, folder: &Path) -> Result<(), Error> {
    let line = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
    write_whole(&folder.join("ventus-emu.icd"), |file| file.write_all(&line))?;
    program.env(VENDORS, folder).env(Channel::VARIABLE, folder);
    for variable in OTHER_CHOICES {
        program.env_remove(variable);
    }
    Ok(())
}

/// `options` are those that the machine's `name` and the settings in `set` have given.
pub fn choose_machine(
    program: &mut Command,
    name: Option<&str>,
    set: &[String],
    options: &Options,
) -> Result<(), Error> {
    let config = Config::of(options);
    // The program may change its folder before it asks for a platform.
    let machine = match config.machine.files().first() {
        Some(file) => std::path::absolute(file).map_err(|cause| Error::in_file(file, cause))?.into(),
        None => OsString::from(name.unwrap_or_default()),
    };
    // Each is set even if it is blank, so that the options alone decide.
    program.env(environment::MODE, if config.mode == Mode::Functional { "functional" } else { "timed" });
    program.env(environment::MACHINE, machine).env(environment::SET, set.join(","));
    program
        .env(environment::MAX_INSTRUCTIONS, config.max_instructions.map(|limit| limit.to_string()).unwrap_or_default());
    Ok(())
}
