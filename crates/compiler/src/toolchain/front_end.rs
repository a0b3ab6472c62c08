//! Has clang read one source, and gives its IR with nothing optimised or linked yet.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tracing::debug_span;
use ventus_base::{Error, ErrorKind, files};

use super::opencl::{TARGET, UNOPTIMISED};
use super::preprocessed::Preprocessed;
use super::runner::{Arguments, as_operand};
use super::scratch::{IN_MEMORY_NAME, quoted};
use super::source::{self, Origin, Source};
use super::{Build, features, in_sources, ir_text, library};
use crate::extensions;

/// Under this, IR keeps its own layout, which shows what it was made for.
const SPIR: &str = "--target=spir";
/// `__OPENCL_VERSION__` is the device's version, whatever that of the language is.
const MACROS: [&str; 6] =
    ["-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__", "-D__VENTUS__", "-D__OPENCL_VERSION__=300", "-DFP_FAST_FMAF=1"];
/// Some of these warnings are untrue here, so clang leaves it to us to make errors of the others.
const DOUBTFUL_WARNINGS: [&str; 2] = ["ignored-pragmas", "unknown-attributes"];

/// The features that Ventus has no hardware for.
const LACKING_FEATURES: [&str; 9] = [
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "__opencl_c_3d_image_writes",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_gl_msaa_sharing",
    "cl_khr_mipmap_image",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
];
/// An error about one of those features has one of these words.
const WORDS_OF_LACKING_FEATURES: [&str; 8] =
    ["image", "sampler", "pipe", "reserve_id", "queue", "ndrange", "_event", "blocks"];

/// The functions of OpenCL C 2.0 that `ventus.h` lends to a program in an earlier version.
const LENT_FUNCTIONS: [&str; 5] = [
    "get_enqueued_local_size",
    "get_enqueued_num_sub_groups",
    "get_global_linear_id",
    "get_local_linear_id",
    "work_group_barrier",
];

/// From this size on, a program is worth reading so that clang skips the functions that no kernel calls.
const LARGE_PROGRAM_BYTES: usize = 32 << 10;
/// What `skip_unused.h` puts before the keyword `kernel`.
const KERNEL_MARK: &str = "__used__";

/// What to do about clang's errors that contain these words.
const REMEDIES: [(&str, &str); 6] = [
    ("can only be declared in the outermost scope", "move the __local declaration to the top of the kernel"),
    ("cannot be declared in local address space", "declare it at the top of the kernel, and pass a __local pointer"),
    ("cl_khr_fp16", ENABLE_HALF),
    ("half' is not allowed", ENABLE_HALF),
    ("variable of type '__private half[", ENABLE_HALF),
    (
        "poisoned identifier",
        "the pragma SELECT_ROUNDING_MODE is not supported, since arithmetic rounds to nearest even",
    ),
];
const ENABLE_HALF: &str = "start the source with #pragma OPENCL EXTENSION cl_khr_fp16 : enable";

/// How a source is read. Names and features beyond its language version are added only when it fails without them,
/// because a valid program may use those names for its own ends.
#[derive(Clone, Default, PartialEq)]
struct Reading {
    skips_unused_functions: bool,
    lent_functions: Vec<&'static str>,
    /// With them the file compiles, and only the kernels that need them are refused. Their macros stay undefined.
    has_lacking_features: bool,
    /// Symbols have the target's number for an address space, so a private and a generic overload get the same one.
    spells_address_spaces: bool,
    /// clang's target lacks the constraints and registers that inline assembly has on Ventus.
    respells_assembly: bool,
}

impl Reading {
    fn after_failure(&self, errors: &str) -> Self {
        let is_named = |name: &&str| self.lent_functions.contains(name) || errors.contains(&format!("'{name}'"));
        let lent_functions: Vec<_> = LENT_FUNCTIONS.into_iter().filter(is_named).collect();
        if lent_functions != self.lent_functions {
            Self { lent_functions, ..self.clone() }
        } else if errors.contains("same mangled name") && !self.spells_address_spaces {
            Self { spells_address_spaces: true, ..self.clone() }
        } else if self.skips_unused_functions {
            Self { skips_unused_functions: false, ..self.clone() }
        } else if errors.contains("' in asm") && !self.respells_assembly {
            Self { respells_assembly: true, ..self.clone() }
        } else {
            let mut messages = errors.lines().filter_map(|line| Some(line.split_once(": ")?.1));
            let needs_them = messages.any(|text| WORDS_OF_LACKING_FEATURES.iter().any(|word| text.contains(word)));
            Self { has_lacking_features: self.has_lacking_features || needs_them, ..self.clone() }
        }
    }
}

impl Build<'_> {
    /// If the source `is_alone`, no other one calls its functions.
    pub(super) fn read_opencl(&mut self, source: &Source, is_alone: bool) -> Result<String, Error> {
        let _span = debug_span!("front_end", source = %source.path.display()).entered();
        let skips_unused_functions = is_alone && self.may_be_large(source);
        let mut reading = Reading { skips_unused_functions, ..Reading::default() };
        let earlier_warnings = self.clang.warnings.len();
        loop {
            self.clang.warnings.truncate(earlier_warnings);
            match self.try_reading(source, &reading) {
                Ok((module, files)) if reading.skips_unused_functions && sees_kernel_macro(source, &files, &module) => {
                    reading.skips_unused_functions = false;
                }
                Ok((module, _)) => return self.settle_warnings(earlier_warnings).map(|()| module),
                Err(error) if *error.kind() == ErrorKind::BadInput => return Err(error),
                Err(error) => match reading.after_failure(&error.to_string()) {
                    same if same == reading => return Err(in_sources(with_remedies(&error))),
                    next => reading = next,
                },
            }
        }
    }

    fn may_be_large(&self, source: &Source) -> bool {
        let texts = source::with_includes(source, &source.folders(&self.flags.include_folders));
        let mut includes = texts.iter().flat_map(|text| source::operands_of(text, "#include"));
        let includes_by_macro = includes.any(|operand| source::file_name_in(operand).is_none());
        includes_by_macro || texts.iter().map(String::len).sum::<usize>() >= LARGE_PROGRAM_BYTES
    }

    /// Returns the module, and the user's files that went into it.
    fn try_reading(&mut self, source: &Source, reading: &Reading) -> Result<(String, Vec<PathBuf>), Error> {
        let (flags, rule_file) = (self.flags, self.scratch.new_path("d"));
        let mut arguments = Arguments::default();
        arguments.add_all([TARGET, "-cl-std=CL1.2", "-gline-tables-only", "-cl-kernel-arg-info"]);
        arguments.add_all(UNOPTIMISED).add_all(self.scratch.debug_flags()).add_all(MACROS);

        // Each version of clang knows only some of these. For the rest, the macro alone brings their declarations.
        let mut extensions = features::of_version(flags.language_version());
        arguments.add_all(extensions.iter().map(|name| format!("-D{name}=1")));
        if reading.has_lacking_features {
            extensions.extend(LACKING_FEATURES);
            arguments.add("-D__VENTUS_DECLARE_LACKING_FEATURES");
        }
        arguments.add("-Xclang").add(format!("-cl-ext=-all,+{}", extensions.join(",+")));
        if reading.spells_address_spaces {
            arguments.add_all(["-Xclang", "-faddress-space-map-mangling=no"]);
        }
        arguments.add_all(reading.lent_functions.iter().map(|name| format!("-D__VENTUS_DECLARE_{name}")));

        let (mut header, mut ending) = (library::text_of("ventus.h")?.to_owned() + &extensions::declarations(), "");
        header.extend(LACKING_FEATURES.map(|name| format!("\n#undef {name}\n")));
        if reading.skips_unused_functions {
            header += library::text_of("skip_unused.h")?;
            ending = "\n\n#pragma clang attribute __ventus.pop\n";
        }
        arguments.add("-include").add(self.scratch.write("h", header)?);

        arguments.add_all(&flags.opencl);
        for (index, folder) in source.folders(&flags.include_folders).into_iter().enumerate() {
            arguments.add(if index == 0 { "-iquote" } else { "-I" }).add(as_operand(folder));
        }
        arguments.add_all(["-MD", "-MT", "unit", "-MF"]).add(&rule_file);
        arguments.add_all(DOUBTFUL_WARNINGS.map(|name| format!("-Wno-error={name}")));

        let defines = flags.defines.iter().map(|define| format!("-D{define}"));
        let contents = if reading.respells_assembly {
            let expanded = self.preprocess(arguments.clone().add_all(defines), source)?;
            self.inputs.add_dependencies(&rule_file, self.scratch)?;
            arguments.add_all(expanded.defines_to_keep(&flags.defines).map(|define| format!("-D{define}")));
            crate::prepare::respelled(&expanded.text())
        } else {
            arguments.add_all(defines);
            [&source.bytes, ending.as_bytes()].concat()
        };
        self.add_source(&mut arguments, source, &contents)?;
        let module = self.emit_text(arguments, &source.path)?;
        Ok((module, self.inputs.add_dependencies(&rule_file, self.scratch)?))
    }

    /// Drops the untrue warnings among those from `first` on. Under `-Werror`, the rest are an error.
    fn settle_warnings(&mut self, first: usize) -> Result<(), Error> {
        let mut warnings = self.clang.warnings.split_off(first);
        warnings.retain(|warning| !is_untrue(warning));
        if self.flags.has_option("-Werror") && !warnings.is_empty() {
            return Err(in_sources(Error::new(warnings.join("\n"))));
        }
        self.clang.warnings.extend(warnings);
        Ok(())
    }

    fn preprocess(&mut self, arguments: &Arguments, source: &Source) -> Result<Preprocessed, Error> {
        let (mut arguments, output) = (arguments.clone(), self.scratch.new_path("i"));
        arguments.add("-include").add(self.scratch.write("h", Preprocessed::START)?);
        self.add_source(&mut arguments, source, &source.bytes)?;
        arguments.add_all(Preprocessed::OPTIONS).add_all(["-fno-caret-diagnostics", "-o"]).add(&output);
        self.clang.run(arguments, &source.path)?;
        Ok(Preprocessed::of(&files::read_bytes(&output, files::MAX_TEXT_BYTES)?))
    }

    /// Has clang read `contents` as if they were in the source's own file, beside the files that it includes.
    fn add_source(&self, arguments: &mut Arguments, source: &Source, contents: &[u8]) -> Result<(), Error> {
        let (path, copy) = if source.origin == Origin::Memory {
            // clang demands that its main file exists, but not that an included one does.
            arguments.add_all(["-include", IN_MEMORY_NAME]).add(self.scratch.write("cl", "")?);
            let naming = format!("#line 1 {}\n", quoted(&source.path));
            (Path::new(".").join(IN_MEMORY_NAME), Some([naming.as_bytes(), contents].concat()))
        } else {
            let operand = as_operand(&source.path);
            arguments.add_all(["-x", "cl"]).add(&operand);
            let is_as_in_file = source.origin == Origin::File && contents == source.bytes;
            (operand, (!is_as_in_file).then(|| contents.to_vec()))
        };
        let headers = source.headers.iter().map(|(name, text)| (Path::new(".").join(name), text.clone()));
        for (path, copy) in headers.chain(copy.map(|copy| (path, copy))) {
            let mut remapping = OsString::from(path);
            remapping.push(";");
            remapping.push(self.scratch.write("cl", copy)?);
            arguments.add_all(["-Xclang", "-remap-file", "-Xclang"]).add(remapping);
        }
        Ok(())
    }

    /// Reads LLVM IR, as text or as bitcode.
    pub(super) fn read_spir(&mut self, source: &Source) -> Result<String, Error> {
        let _span = debug_span!("front_end", source = %source.path.display()).entered();
        let copy = self.scratch.write("ll", &source.bytes)?;
        self.clang.alias(&copy, &source.path);
        let mut arguments = Arguments::default();
        arguments.add_all([SPIR, "-Wno-override-module"]).add_all(UNOPTIMISED).add(copy);
        let module = self.emit_text(arguments, &source.path)?;
        ir_text::from_spir(&module).map_err(|why| in_sources(Error::in_file(&source.path, why)))
    }
}

/// Whether the program could tell that `skip_unused.h` made a macro of `kernel`: by testing or changing the macro, or
/// by making a string or a name from it.
fn sees_kernel_macro(source: &Source, files: &[PathBuf], module: &str) -> bool {
    let is_kernel = |word: &str| matches!(word, "kernel" | "__kernel");
    let is_outside_word = |character: char| !character.is_alphanumeric() && character != '_';
    let handles_macro = |line: &str| {
        let code = line.split("//").next().unwrap_or_default().trim_start();
        let mut first_arguments =
            code.split('(').skip(1).filter_map(|list| list.trim_start().split(is_outside_word).next());
        let mut words = code.split(is_outside_word).filter(|word| !word.is_empty());
        let is_named_by_directive = match words.next().filter(|_| code.starts_with('#')) {
            Some("define") => words.next().is_some_and(is_kernel),
            Some("if" | "ifdef" | "ifndef" | "elif" | "undef") => words.any(is_kernel),
            _ => false,
        };
        is_named_by_directive || first_arguments.any(is_kernel)
    };
    let handles_it = |file: &Source| file.text().lines().any(handles_macro);
    let mut included = files.iter().filter(|&path| *path != source.path).map(|path| Source::read(path));
    module.contains(KERNEL_MARK) || handles_it(source) || included.any(|file| file.as_ref().map_or(true, handles_it))
}

/// Whether clang says that it ignores what Ventus honours: an extension that clang does not know, or `endian`, which
/// has nothing to do, since the host and the device have the same order of bytes.
fn is_untrue(warning: &str) -> bool {
    let mut honoured = features::EXTENSIONS.iter().chain(&features::FEATURES).chain(&["endian"]);
    DOUBTFUL_WARNINGS.iter().any(|name| warning.ends_with(&format!("[-W{name}]")))
        && honoured.any(|name| warning.contains(&format!("'{name}'")))
}

fn with_remedies(error: &Error) -> Error {
    let advised = |line: &str| match REMEDIES.iter().find(|(words, _)| line.contains(words)) {
        Some((_, remedy)) => format!("{line}; {remedy}"),
        None => line.to_owned(),
    };
    Error::new(error.to_string().lines().map(advised).collect::<Vec<_>>().join("\n"))
}
