//! The options of a build.

use std::path::PathBuf;

use ventus_base::Error;
use ventus_machine::Revision;

const LEVELS: [&str; 6] = ["0", "1", "2", "3", "s", "z"];
const STANDARDS: [&str; 5] = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"];
const DEFAULT_STANDARD: &str = "CL1.2";
/// The options of `clBuildProgram` that clang takes as they are.
const PASSED_ON: [&str; 11] = [
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-unsafe-math-optimizations",
    "-cl-no-signed-zeros",
    "-cl-mad-enable",
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-uniform-work-group-size",
    "-w",
    "-Werror",
];
/// These change nothing. Source lines are always kept, and the others only permit what the compiler has no use for.
const ALWAYS_HONOURED: [&str; 4] = ["-g", "-cl-no-subgroup-ifp", "-cl-denorms-are-zero", "-cl-strict-aliasing"];

#[derive(Debug, Clone)]
pub struct BuildFlags {
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// What follows `-O`.
    pub level: String,
    /// OpenCL's own options, as clang spells them.
    pub opencl: Vec<String>,
    /// The RTL whose faults compiled code keeps clear of.
    pub revision: Revision,
    /// Lets the compiler use instructions that the machine has and its RTL lacks. Only `ventus-2026` has any.
    pub beyond_rtl: bool,
}

impl Default for BuildFlags {
    fn default() -> Self {
        let (defines, include_folders, opencl) = Default::default();
        Self {
            defines,
            include_folders,
            level: "2".to_owned(),
            opencl,
            revision: Revision::Ventus2025,
            beyond_rtl: false,
        }
    }
}

impl BuildFlags {
    /// Adds options as `clBuildProgram` takes them, with quotes as in a shell. `-O` with a level is taken too.
    pub fn add_options(&mut self, options: &str) -> Result<(), Error> {
        let unclosed = || Error::new(format!("a quote is not closed in the build options `{options}`"));
        self.add_option_words(shlex::split(options).ok_or_else(unclosed)?)
    }

    /// As [`Self::add_options`], for options that are already split into words.
    pub fn add_option_words(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Error> {
        let mut words = words.into_iter().map(|word| word.as_ref().to_owned());
        while let Some(word) = words.next() {
            let mut value_after = |flag: &str| match &word[flag.len()..] {
                "" => words.next().ok_or_else(|| Error::new(format!("the build option {flag} lacks its value"))),
                attached => Ok(attached.to_owned()),
            };
            if word.starts_with("-D") {
                self.defines.push(value_after("-D")?);
            } else if word.starts_with("-I") {
                self.include_folders.push(value_after("-I")?.into());
            } else {
                self.add_switch(&word)?;
            }
        }
        Ok(())
    }

    fn add_switch(&mut self, option: &str) -> Result<(), Error> {
        let standard = option.strip_prefix("-cl-std=").map(str::to_ascii_uppercase);
        if let Some(standard) = standard.filter(|standard| STANDARDS.contains(&standard.as_str())) {
            self.opencl.push(format!("-cl-std={standard}"));
        } else if let Some(level) = option.strip_prefix("-O").filter(|level| LEVELS.contains(level)) {
            self.level = level.to_owned();
        } else if option == "-cl-opt-disable" {
            self.level = "0".to_owned();
        } else if option == "--beyond-rtl" {
            self.beyond_rtl = true;
        } else if PASSED_ON.contains(&option) {
            self.opencl.push(option.to_owned());
        } else if !ALWAYS_HONOURED.contains(&option) {
            let (standards, others) = (STANDARDS.join("|"), [&PASSED_ON[..], &ALWAYS_HONOURED].concat().join(", "));
            return Err(Error::new(format!(
                "{option} is none of the build options -D, -I, -O, -cl-std={standards}, -cl-opt-disable, {others}, \
                 --beyond-rtl"
            )));
        }
        Ok(())
    }

    pub(super) fn allows_instructions_of_2026(&self) -> bool {
        self.beyond_rtl && self.revision == Revision::Ventus2026
    }

    pub(super) fn has_option(&self, option: &str) -> bool {
        self.opencl.iter().any(|given| given == option)
    }

    /// The version of OpenCL C as its macros give it, such as 120.
    pub(super) fn language_version(&self) -> u32 {
        let named = self.opencl.iter().rev().find_map(|option| option.strip_prefix("-cl-std="));
        let digits = named.unwrap_or(DEFAULT_STANDARD).chars().filter_map(|character| character.to_digit(10));
        10 * digits.fold(0, |number, digit| 10 * number + digit)
    }
}
