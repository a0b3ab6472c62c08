//! The source lines behind each launch of a job. A program's are read once, however often it is launched.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ventus_job::{Job, Step};
use ventus_program::{Program, SourceMap};

/// The default is that of a dump with no ELF file.
#[derive(Default)]
pub struct Source {
    pub map: SourceMap,
    program: Option<Arc<Program>>,
    texts: Mutex<HashMap<PathBuf, Arc<[String]>>>,
}

impl Source {
    /// None if the file is not to be found.
    pub fn lines(&self, file: &Path) -> Arc<[String]> {
        let read = || {
            let text = self.program.as_ref().and_then(|program| program.source_text(file));
            text.unwrap_or_default().lines().map(str::to_owned).collect()
        };
        self.texts.lock().expect("nothing panics under this lock").entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// Whether `pc` is in the code that every warp runs before its kernel.
    pub fn is_start_up(&self, pc: u32) -> bool {
        let function = self.map.function_at(pc);
        let starts_kernels = |program: &Program| program.kernels.iter().all(|kernel| kernel.address != program.entry);
        let program = self.program.as_deref().filter(|program| function.is_some() && starts_kernels(program));
        program.is_some_and(|program| self.map.function_at(program.entry) == function)
    }
}

struct Entry {
    program: Option<Arc<Program>>,
    source: OnceLock<Arc<Source>>,
}

pub struct Sources {
    programs: Vec<Entry>,
    /// For each step of the job: the launches up to its end, and its program.
    steps: Vec<(usize, usize)>,
}

impl Sources {
    pub fn new(job: &Job, timed: &[Vec<bool>]) -> Self {
        let mut sources = Self { programs: Vec::new(), steps: Vec::new() };
        for ((step, _), repeats) in job.steps.iter().zip(timed) {
            let program = match step {
                Step::Call(call) => Some(&call.program),
                Step::Dump(_) => job.dump_program.as_ref(),
            };
            let same = |entry: &Entry| entry.program.as_ref().map(Arc::as_ptr) == program.map(Arc::as_ptr);
            let index = sources.programs.iter().position(same).unwrap_or_else(|| {
                sources.programs.push(Entry { program: program.cloned(), source: OnceLock::new() });
                sources.programs.len() - 1
            });
            sources.steps.push((sources.launches() + repeats.iter().filter(|&&is_timed| is_timed).count(), index));
        }
        sources
    }

    pub fn launches(&self) -> usize {
        self.steps.last().map_or(0, |&(launches, _)| launches)
    }

    pub fn open(&self, launch: usize) -> Arc<Source> {
        let (_, program) = self.steps[self.steps.partition_point(|&(launches, _)| launches <= launch)];
        let Entry { program, source } = &self.programs[program];
        let read = || {
            let map = program.as_ref().map(|program| program.source_map().clone()).unwrap_or_default();
            Arc::new(Source { map, program: program.clone(), texts: Mutex::default() })
        };
        source.get_or_init(read).clone()
    }
}
