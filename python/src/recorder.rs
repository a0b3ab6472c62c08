//! Profiles the launches of a device, and hands the result to Python.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::Value;
use ventus_application::{Kernels, Profiled, Profiles};
use ventus_base::Error;
use ventus_base::output::{Content, Plan, write_whole};
use ventus_device::Running;
use ventus_profile::{ProfileSums, RecordedLaunch};
use ventus_report::{LaunchReport, Report};

use crate::errors::OrRaise;

#[derive(Default)]
pub struct Recorder {
    /// A sweep needs only the sums.
    keeps_details: bool,
    pub sums: ProfileSums,
    kernels: Kernels,
    profiles: Profiles,
    /// Each launch's profile in JSON, which is far smaller as text.
    launches: Vec<String>,
}

impl Recorder {
    pub fn with_details() -> Self {
        Self { keeps_details: true, ..Self::default() }
    }

    pub fn run(&self, running: &mut Running) -> Result<Option<RecordedLaunch>, Error> {
        RecordedLaunch::run(running, self.keeps_details)
    }

    pub fn add(&mut self, recorded: RecordedLaunch, record: LaunchReport) {
        let (number, kernel, cycles) = (record.number, record.kernel.clone(), record.cycles.unwrap_or(0));
        self.kernels.add(record.clone());
        let (sums, detail) = recorded.explain(record, self.keeps_details);
        self.sums += sums;
        if let Some(Value::Object(fields)) = &detail {
            let is_for_page = |name: &str| matches!(name, "timeline" | "sources");
            let counts = fields.iter().filter(|(name, _)| !is_for_page(name));
            self.launches.push(Value::from_iter(counts.map(|(name, value)| (name, value.clone()))).to_string());
        }
        self.profiles.add(Profiled { number, kernel, cycles, sums, detail });
    }

    /// The profile stays empty if no launch was timed.
    pub fn fill(self, profile: &Bound<PyAny>, report: &Report) -> PyResult<()> {
        let page = self.profiles.page(report, &self.kernels.ranked());
        page.map_or(Ok(()), |page| fill_profile(profile, &self.launches, &page))
    }
}

pub fn empty_profile(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    py.import("ventus_emu._profile")?.call_method0("Profile")
}

pub fn fill_profile(profile: &Bound<PyAny>, launches: &[String], page: &str) -> PyResult<()> {
    let json = profile.py().import("json")?;
    let launches = launches.iter().map(|text| json.call_method1("loads", (text,))).collect::<PyResult<Vec<_>>>()?;
    profile.call_method1("_fill", (launches, page)).map(drop)
}

/// Writes a page whole or not at all, and never over a source, a job or a buffer.
#[pyfunction]
pub fn _save_page(path: PathBuf, html: &str) -> PyResult<()> {
    let mut plan = Plan::default();
    plan.write(&path, Content::View);
    plan.check().and_then(|()| write_whole(&path, |file| file.write_all(html.as_bytes()))).or_raise()
}
