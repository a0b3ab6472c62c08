//! Finds LLVM's tools, and refuses the versions that are untested.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use ventus_base::Error;

/// The manual's instruction counts were taken with this version, so it is chosen where there are several.
const PREFERRED_VERSION: u32 = 19;
const NEWEST_VERSION: u32 = 22;
const WITHOUT_ROOT: &str = "conda install -c conda-forge clang=21 lld";

/// Earlier versions write IR that the compiler cannot read, or link the built-in functions wrongly.
pub const COMPILER: Tool = Tool { purpose: "building OpenCL C", versions: 18..=NEWEST_VERSION, ..ASSEMBLER };
/// LLVM 14 is the first with the ratified vector extension.
pub const ASSEMBLER: Tool = Tool {
    name: "clang",
    purpose: "building",
    versions: 14..=NEWEST_VERSION,
    version_label: "clang version ",
    packages: "clang-19 lld-19",
    variable: "VENTUS_EMU_CLANG",
};
pub const LINKER: Tool =
    Tool { name: "ld.lld", version_label: "LLD ", packages: "lld-19", variable: "VENTUS_EMU_LLD", ..ASSEMBLER };

pub struct Tool {
    name: &'static str,
    purpose: &'static str,
    versions: RangeInclusive<u32>,
    /// The words before the number when the tool prints its version.
    version_label: &'static str,
    /// Debian's names for them.
    packages: &'static str,
    /// The environment variable that can name one.
    pub variable: &'static str,
}

pub struct Installed {
    tool: &'static Tool,
    pub path: PathBuf,
}

impl Tool {
    /// The one that the environment names, else the best that the path or `other_folder` has.
    pub fn find(&'static self, other_folder: Option<&Path>) -> Result<Installed, Error> {
        let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        folders.extend(other_folder.map(Path::to_owned));
        let locate = |name: &Path| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());

        if let Some(named) = self.named() {
            let is_bare_name = named.components().count() == 1;
            let path = if is_bare_name { locate(&named).unwrap_or(named) } else { named };
            return Ok(Installed { tool: self, path });
        }
        let versions = std::iter::once(PREFERRED_VERSION).chain(self.versions.clone().rev());
        let mut names = versions.map(|version| format!("{}-{version}", self.name)).chain([self.name.to_owned()]);
        match names.find_map(|name| locate(Path::new(&(name + env::consts::EXE_SUFFIX)))) {
            Some(path) => Ok(Installed { tool: self, path }),
            None => Err(self.refusal("none is on the PATH")),
        }
    }

    fn named(&self) -> Option<PathBuf> {
        env::var_os(self.variable).filter(|name| !name.is_empty()).map(PathBuf::from)
    }

    pub fn is_named(&self) -> bool {
        self.named().is_some()
    }

    fn refusal(&self, what_was_found: &str) -> Error {
        let Self { name, purpose, versions, packages, variable, .. } = self;
        Error::new(format!(
            "{purpose} needs {name} {} to {}, but {what_was_found}; on Debian or Ubuntu: sudo apt install {packages}; \
             without root: {WITHOUT_ROOT}; {variable} can name one",
            versions.start(),
            versions.end()
        ))
    }
}

impl Installed {
    /// Whether `printed`, which the tool wrote, names its version. The error is for a version that is untested.
    pub fn check_version(&self, printed: &str) -> Result<bool, Error> {
        let Some((before, after)) = printed.split_once(self.tool.version_label) else { return Ok(false) };
        let digits = after.split(|character: char| !character.is_ascii_digit()).next().unwrap_or_default();
        let Ok(version) = digits.parse() else { return Ok(false) };
        if before.ends_with("Apple ") {
            Err(self.refusal("is Apple's, which lacks RISC-V"))
        } else if self.tool.versions.contains(&version) {
            Ok(true)
        } else {
            Err(self.refusal(&format!("is version {version}")))
        }
    }

    pub fn refusal(&self, predicate: &str) -> Error {
        self.tool.refusal(&format!("{} {predicate}", self.path.display()))
    }

    pub fn cannot_run(&self, cause: std::io::Error) -> Error {
        Error::in_file(&self.path, format!("cannot be run: {cause}"))
    }

    /// Text that changes when the tool does. Starting it to ask would take longer than a whole cached build.
    pub fn fingerprint(&self) -> Result<String, Error> {
        let of_file = || -> std::io::Result<_> {
            let path = fs::canonicalize(&self.path)?;
            let (mut file, mut magic) = (fs::File::open(&path)?, [0; 2]);
            let is_script = file.read_exact(&mut magic).is_ok() && magic == *b"#!";
            let metadata = file.metadata()?;
            Ok((format!("{path:?} {} {:?}", metadata.len(), metadata.modified()?), is_script))
        };
        let (mut fingerprint, is_script) = of_file().map_err(|cause| self.cannot_run(cause))?;
        // A wrapper stays the same when the tool behind it changes.
        if is_script {
            let asked = Command::new(&self.path).arg("--version").stdin(Stdio::null()).output();
            let printed = String::from_utf8_lossy(&asked.map_err(|cause| self.cannot_run(cause))?.stdout).into_owned();
            self.check_version(&printed)?;
            fingerprint += &printed;
        }
        Ok(fingerprint)
    }
}
