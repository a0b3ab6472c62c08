//! Random launches for the RTL.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use ventus_base::Error;
use ventus_report::Verdict;
use ventus_validate::{Case, Export, Recipe};

use crate::errors::OrRaise;
use crate::interrupt::interruptible;
use crate::job::conclude;
use crate::options::options_of;

/// A random launch that `testgen` has written.
#[pyclass(frozen, get_all, module = "ventus_emu")]
pub struct RandomCase {
    /// The job file that runs the dump and expects the emulator's results.
    job: PathBuf,
    /// Every file that was written: the dump for upstream's harness, and the job.
    files: Vec<PathBuf>,
    /// What the launch exercises, as in the JSON report.
    coverage: Py<PyAny>,
}

/// Writes a random launch as `STEM.metadata`, `STEM.data` and `STEM.toml`, as `ventus-emu testgen` does.
///
/// The keywords are that command's options, with `include` for `--with` and `exclude` for `--without`, and those of
/// `Device`. The same seed and keywords give the same files.
#[pyfunction]
#[pyo3(signature = (
    seed, stem, *, instructions=None, warps=None, groups=None, include=None, exclude=None, known_faults=false, **options
))]
#[allow(clippy::too_many_arguments)]
pub fn testgen(
    py: Python,
    seed: u64,
    stem: PathBuf,
    instructions: Option<u32>,
    warps: Option<u32>,
    groups: Option<u32>,
    include: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
    known_faults: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<RandomCase> {
    let (with, without) = (include.unwrap_or_default(), exclude.unwrap_or_default());
    let recipe = Recipe { seed, instructions, warps, groups, with, without, known_faults };
    let options = options_of(options)?;
    let generated = interruptible(py, |signals| -> Result<_, Error> {
        let case = Case::generate(&recipe, &options)?;
        let job = case.job()?;
        let export = Export::new(&job, &options, &stem)?;
        export.check(job.file_plan(&options))?;
        let (outcome, mut unsaved) = job.run_unsaved(&options, |_| signals.look())?;
        let mut files = Vec::new();
        if outcome.report().verdict() == Verdict::Success {
            files = export.write(&outcome, &Case::subject(seed, false), &mut unsaved)?;
            unsaved.commit()?;
        }
        Ok((job, outcome.into_report(), export.job_path(), files, case.coverage()?))
    });
    let (job, report, job_path, files, coverage) = generated?.or_raise()?;
    conclude(py, &report, &job)?;
    if files.is_empty() {
        return Err(Error::in_file(stem, "was not written, because the checker found a fault")).or_raise();
    }
    Ok(RandomCase { job: job_path, files, coverage: pythonize::pythonize(py, &coverage)?.unbind() })
}
