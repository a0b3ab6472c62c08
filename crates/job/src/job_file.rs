//! The TOML job file. `docs/jobs.md` describes it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::{Spanned, Value};
use ventus_base::{Error, files};
use ventus_compiler::toolchain::BuildFlags;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_machine::MachineSpec;
use ventus_program::{Argument, Dump, Extents, Generation, Grid, Invocation, Program, parse_u32};

use crate::argument_text::NewBuffer;
use crate::expected::{Expected, LazyLayout};
use crate::job::{Job, Step};
use crate::job_data::{Data, text_of};
use crate::job_machine::JobMachine;
use crate::named_file::{FileUse, NamedFile};
use crate::tolerance::Tolerance;

const FORMAT: u32 = 1;
const MAX_LAUNCHES: u64 = 100_000;

/// Read first, because a later format may have keys that this version would refuse.
#[derive(Deserialize)]
struct Header {
    format: Option<u32>,
    buffer: Option<Spanned<Value>>,
    launch: Option<Spanned<Value>>,
    expect: Option<Spanned<Value>>,
}

impl Header {
    fn check(&self, path: &Path, text: &str) -> Result<(), Error> {
        if let Some(format) = self.format.filter(|&format| format != FORMAT) {
            return Err(Error::in_file(path, format!("has format {format}, and this version reads format {FORMAT}")));
        }
        for (key, tables) in [("buffer", &self.buffer), ("launch", &self.launch), ("expect", &self.expect)] {
            if let Some(tables) = tables
                && !tables.get_ref().as_array().is_some_and(|tables| tables.iter().all(Value::is_table))
            {
                let why = format!("write [[{key}]], with double brackets, above the keys of each");
                return Err(Error::at_line(path, files::line_of(text, tables.span().start), why));
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobFile {
    #[serde(rename = "format")]
    _format: Option<u32>,
    program: Option<Spanned<Value>>,
    abi: Option<Spanned<String>>,
    build: Option<Spanned<Value>>,
    machine: Option<Spanned<String>>,
    #[serde(default)]
    set: BTreeMap<Spanned<String>, Value>,
    #[serde(default)]
    buffer: Vec<Spanned<BufferTable>>,
    #[serde(default)]
    launch: Vec<Spanned<LaunchTable>>,
    #[serde(default)]
    expect: Vec<Spanned<ExpectTable>>,
}

/// Adds the keys that describe data. Serde's `flatten` would lose the check for unknown keys.
macro_rules! table_with_data {
    ($name:ident { $($key:ident: $type:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($key: $type,)*
            file: Option<PathBuf>,
            r#type: Option<String>,
            values: Option<Value>,
            count: Option<u64>,
            start: Option<Value>,
            step: Option<Value>,
        }

        impl $name {
            fn data(&self) -> Data<'_> {
                Data {
                    file: self.file.as_deref(),
                    element: self.r#type.as_deref(),
                    values: self.values.as_ref().map(one_or_many),
                    count: self.count,
                    ramp: [self.start.as_ref(), self.step.as_ref()],
                }
            }
        }
    };
}

table_with_data!(BufferTable { name: String, save: Option<PathBuf>, });
table_with_data!(ExpectTable {
    buffer: Option<String>,
    address: Option<u32>,
    ulps: Option<u64>,
    absolute: Option<f64>,
    relative: Option<f64>,
    partial: Option<bool>,
});

#[derive(Deserialize, Default, PartialEq)]
#[serde(deny_unknown_fields)]
struct LaunchTable {
    dump: Option<PathBuf>,
    program: Option<Value>,
    kernel: Option<String>,
    global: Option<Value>,
    local: Option<Value>,
    offset: Option<Value>,
    args: Option<Value>,
    repeat: Option<u32>,
    timed: Option<bool>,
}

/// What the command line says in place of a job file's own keys.
#[derive(Default)]
pub struct Overrides {
    pub flags: BuildFlags,
    /// The level of optimisation in `flags` was asked for, and is not just the default.
    pub is_level_given: bool,
    pub generation: Option<Generation>,
    /// Sources are built for the machine that the job will have under these options.
    pub options: Options,
}

impl Overrides {
    /// The command line's flags, with those of the job file that they do not override.
    fn flags_over(&self, own: BuildFlags) -> BuildFlags {
        let mut flags = self.flags.clone();
        if !self.is_level_given {
            flags.level = own.level;
        }
        flags.include_folders.extend(own.include_folders);
        flags.defines.extend(not_overridden(own.defines, &self.flags.defines));
        flags.opencl.extend(not_overridden(own.opencl, &self.flags.opencl));
        flags.beyond_rtl |= own.beyond_rtl;
        flags
    }
}

/// A macro or an option is overridden by one with the same name, which ends at its value or its parameters.
fn not_overridden(settings: Vec<String>, overrides: &[String]) -> impl Iterator<Item = String> {
    fn name(setting: &str) -> Option<&str> {
        setting.split(['=', '(']).next()
    }
    settings.into_iter().filter(|setting| !overrides.iter().any(|other| name(other) == name(setting)))
}

impl Job {
    /// Reads a TOML job file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path.as_ref(), &Overrides::default())
    }

    pub fn open_with(path: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let text = files::read_text(path)?;
        files::parse_toml::<Header>(path, &text)?.check(path, &text)?;
        let file: JobFile = files::parse_toml(path, &text)?;
        let launches: u64 = file.launch.iter().map(|table| u64::from(table.get_ref().repeat.unwrap_or(1))).sum();
        if file.launch.is_empty() || launches > MAX_LAUNCHES {
            return Err(Error::in_file(
                path,
                format!("has {launches} launches; a job has from 1 to {MAX_LAUNCHES}, each under [[launch]]"),
            ));
        }

        let folder = path.parent().unwrap_or(Path::new(""));
        let at = |span: std::ops::Range<usize>| {
            let text = &text;
            move |error: Error| Error::at_line(path, files::line_of(text, span.start), error)
        };
        let mut job = Self { files_read: vec![NamedFile::new(path, FileUse::Input)], ..Self::default() };
        if let Some(name) = &file.machine {
            let spec = MachineSpec::named_in(name.get_ref(), folder).map_err(at(name.span()))?;
            job.machine = Some(JobMachine { spec, settings: Vec::new() });
        }
        for (key, value) in &file.set {
            job.machine.get_or_insert_default().set(key.get_ref(), &text_of(value)).map_err(at(key.span()))?;
        }
        let build =
            file.build.map(|words| build_flags(words.get_ref(), folder).map_err(at(words.span()))).transpose()?;
        let revision = Config::of(&job.on_own_machine(&overrides.options)?).revision();
        let flags = &BuildFlags { revision, ..overrides.flags_over(build.unwrap_or_default()) };
        let abi = file.abi.map(|name| name.get_ref().parse().map_err(at(name.span()))).transpose()?;

        let mut reader =
            Reader { job, folder, flags, generation: overrides.generation.or(abi), programs: HashMap::new() };
        let program =
            file.program.map(|names| reader.program(names.get_ref()).map_err(at(names.span()))).transpose()?;
        for table in &file.buffer {
            reader.buffer(table.get_ref()).map_err(at(table.span()))?;
        }
        for table in &file.launch {
            reader.launch(table.get_ref(), program.as_ref()).map_err(at(table.span()))?;
        }
        let final_layout = LazyLayout::new();
        for table in &file.expect {
            reader.expect(table.get_ref(), &final_layout).map_err(at(table.span()))?;
        }
        Ok(reader.job)
    }
}

struct Reader<'a> {
    job: Job,
    folder: &'a Path,
    flags: &'a BuildFlags,
    generation: Option<Generation>,
    programs: HashMap<Vec<PathBuf>, Arc<Program>>,
}

impl Reader<'_> {
    fn program(&mut self, names: &Value) -> Result<Arc<Program>, Error> {
        let paths = one_or_many(names).iter().map(|name| name.as_str().map(|name| self.folder.join(name)));
        let paths: Vec<_> = paths
            .collect::<Option<_>>()
            .ok_or_else(|| Error::new("`program` must be a file's name, or a list of them"))?;
        if !self.programs.contains_key(&paths) {
            let program = Program::open(&paths, self.flags)?.with_generation(self.generation);
            program.check_generation()?;
            self.programs.insert(paths.clone(), Arc::new(program));
        }
        Ok(self.programs[&paths].clone())
    }

    fn buffer(&mut self, table: &BufferTable) -> Result<(), Error> {
        let name = &table.name;
        if name.is_empty() || name.contains(':') || name.starts_with(|c: char| c.is_ascii_digit()) || name == "null" {
            return Err(Error::new(format!(
                "`{name}` cannot name a buffer: a name is not empty or `null`, has no `:` and starts with no digit"
            )));
        }
        if self.job.buffer(name).is_some_and(|buffer| buffer.name == *name) {
            return Err(Error::new(format!("there is already a buffer `{name}`")));
        }
        let buffer = table.data().load(self.folder)?;
        let save_to = table.save.as_ref().map(|path| self.folder.join(path));
        self.job.add_buffer(name.clone(), NewBuffer { save_to, ..buffer }).map(drop)
    }

    fn launch(&mut self, table: &LaunchTable, program: Option<&Arc<Program>>) -> Result<(), Error> {
        let LaunchTable { repeat, timed, .. } = *table;
        let step = match &table.dump {
            Some(dump) if *table == (LaunchTable { dump: table.dump.clone(), repeat, timed, ..Default::default() }) => {
                self.job.dump_program = program.cloned();
                Step::Dump(Dump::read_to_run(&self.folder.join(dump))?)
            }
            Some(_) => {
                return Err(Error::new(
                    "a dump describes its whole launch, so only `repeat` and `timed` go with `dump`",
                ));
            }
            None => Step::Call(self.call(table, program)?),
        };
        let is_dump = |step: &Step| matches!(step, Step::Dump(_));
        if self.job.steps.first().is_some_and(|(first, _)| is_dump(first) != is_dump(&step))
            || is_dump(&step) && !self.job.buffers.is_empty()
        {
            return Err(Error::new(
                "dumps bring their own addresses, so they cannot share a job with buffers or other launches",
            ));
        }
        if table.repeat == Some(0) {
            return Err(Error::new("`repeat` must be at least 1"));
        }
        self.job.marked_timed.extend(timed.map(|is_timed| (self.job.steps.len(), is_timed)));
        self.job.add_step(step, table.repeat.unwrap_or(1));
        Ok(())
    }

    fn call(&mut self, table: &LaunchTable, program: Option<&Arc<Program>>) -> Result<Invocation, Error> {
        let program = match &table.program {
            Some(names) => self.program(names)?,
            None => program
                .cloned()
                .ok_or_else(|| Error::new("a launch needs a `program`, here or at the top of the file"))?,
        };
        let global = extents("global", &table.global)?.ok_or_else(|| Error::new("a launch needs a `global` size"))?;
        let grid =
            Grid::new(&global, extents("local", &table.local)?.as_ref(), extents("offset", &table.offset)?.as_ref())?;
        let mut arguments = Vec::new();
        for (index, value) in table.args.iter().flat_map(one_or_many).enumerate() {
            arguments.push(self.argument(index, value)?);
        }
        self.job.call(program, table.kernel.as_deref(), grid, arguments)
    }

    fn argument(&mut self, index: usize, value: &Value) -> Result<Argument, Error> {
        let Some(text) = value.as_str() else {
            let numbers: Vec<_> = one_or_many(value).iter().map(text_of).collect();
            let element = if one_or_many(value).iter().any(Value::is_float) { "f32" } else { "i32" };
            let example = format!("{element}:{}", numbers.join(","));
            return Err(Error::new(format!("the argument {value} needs its type and quotes, as in \"{example}\"")));
        };
        if let Some(buffer) = self.job.buffer(text) {
            return Ok(Argument::Pointer(buffer.address));
        }
        if !text.contains(':') && !text.eq_ignore_ascii_case("null") {
            return Err(Error::new(format!(
                "there is no buffer `{text}`; a value is written with its type, as in \"i32:5\""
            )));
        }
        let name = format!("arg{index} of launch {}", self.job.steps.len() + 1);
        self.job.add_argument(name, text, self.folder).map_err(|error| error.within(format_args!("argument `{text}`")))
    }

    fn expect(&mut self, table: &ExpectTable, final_layout: &LazyLayout) -> Result<(), Error> {
        let place = match (&table.buffer, table.address) {
            (Some(name), None) => name.clone(),
            (None, Some(address)) => format!("{address:#010x}"),
            _ => return Err(Error::new("an expectation needs either `buffer` or `address`")),
        };
        let [absolute, relative] = [table.absolute, table.relative].map(|bound| bound.unwrap_or(0.0));
        if ![absolute, relative].iter().all(|bound| bound.is_finite() && *bound >= 0.0) {
            return Err(Error::new("`absolute` and `relative` must be finite and not negative"));
        }
        let own_type = self.job.element_at(&place, final_layout)?.map(|element| element.to_string());
        let mut data = table.data();
        data.element = data.element.or(own_type.as_deref().filter(|_| data.file.is_none()));
        let NewBuffer { array, read_from, .. } = data.load(self.folder)?;
        let expected = Expected {
            values: array,
            tolerance: Tolerance { ulps: table.ulps.unwrap_or(0), absolute, relative },
            // `values` and `count` show their own length to whoever reads the job file, but a file does not.
            is_partial: table.partial.unwrap_or(table.file.is_none()),
            is_type_named: table.r#type.is_some(),
        };
        // One that cannot be met fails as a mismatch, so that the job still runs and saves its results.
        self.job.expectations.push(self.job.expectation(&place, expected, final_layout)?);
        self.job.files_read.extend(read_from.map(|path| NamedFile::new(path, FileUse::Input)));
        Ok(())
    }
}

/// `build` is a string of options as in a shell, or a list with a word in each string.
fn build_flags(build: &Value, folder: &Path) -> Result<BuildFlags, Error> {
    let mut flags = BuildFlags::default();
    if let Some(options) = build.as_str() {
        flags.add_options(options)?;
    } else {
        let words: Option<Vec<_>> = one_or_many(build).iter().map(Value::as_str).collect();
        flags.add_option_words(
            words.ok_or_else(|| Error::new("`build` must be a string of options, or a list of them"))?,
        )?;
    }
    for include_folder in &mut flags.include_folders {
        *include_folder = folder.join(&include_folder);
    }
    Ok(flags)
}

fn extents(key: &str, value: &Option<Value>) -> Result<Option<Extents>, Error> {
    let parse = |value| {
        Extents::new(&one_or_many(value).iter().map(|size| parse_u32(&text_of(size))).collect::<Result<Vec<_>, _>>()?)
    };
    value.as_ref().map(parse).transpose().map_err(|error| error.within(format_args!("`{key}`")))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
