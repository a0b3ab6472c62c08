//! The `build` command, and the flags that every command takes for sources.

use std::path::PathBuf;

use ventus_emu::toolchain::{self, BuildFlags};
use ventus_emu::{Error, files};

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly files: .s, or .S to run the C preprocessor first
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The ELF file to write [default: the first source's name, ending in .riscv]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building sources")]
pub struct Flags {
    /// Define a symbol in a .s file, or a macro in a .S file
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Taken as clang takes it; assembly is never optimised
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], hide_possible_values = true, overrides_with = "level")]
    level: Option<String>,
}

impl Flags {
    pub fn get(&self) -> BuildFlags {
        BuildFlags { defines: self.defines.clone(), include_folders: self.include_folders.clone() }
    }
}

pub fn build(arguments: &Arguments) -> Result<(), Error> {
    let output = arguments.output.clone().unwrap_or_else(|| arguments.sources[0].with_extension("riscv"));
    if toolchain::is_source(&output) {
        return Err(Error::in_file(output, "the output would replace a source; end its name in .riscv"));
    }
    let built = toolchain::build(&arguments.sources, &arguments.flags.get())?;
    built.warnings.iter().for_each(|warning| super::tell("warning", warning));
    files::write_whole(&output, |file| file.write_all(&built.elf))
}
