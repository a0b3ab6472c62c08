//! The data behind the HTML page, as `web/types.d.ts` declares it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::cause::{Cause, Family};
use crate::html::{self, Script};
use crate::profile::{Detail, Profile, RankedLaunch};

/// Source lines farther than this from any that ran are left out.
const CONTEXT_LINES: u32 = 12;

impl Profile {
    /// The page explains only the launches that have a timeline, so the profiler must have recorded those.
    pub fn page(&self) -> String {
        let mut listed = Vec::from_iter(&self.longest.ranked);
        listed.sort_by_key(|launch| launch.index);
        let data = json!({
            "version": self.report.version,
            "machine": self.report.machine,
            "findings": self.report.findings,
            "notes": self.report.notes,
            "legend": legend(),
            "launch_count": self.report.launches.len(),
            "total_cycles": self.report.launches.iter().filter_map(|launch| launch.cycles).sum::<u64>(),
            "launches": listed.into_iter().map(|launch| self.launch_json(launch)).collect::<Value>(),
        });
        html::render(Script::Profile, &data)
    }

    fn launch_json(&self, launch: &RankedLaunch) -> Value {
        let report = &self.report.launches[launch.index];
        json!({
            "number": report.number,
            "kernel": report.kernel,
            "cycles": launch.cycles,
            "stalls": launch.stalls,
            "detail": launch.detail.as_ref().and_then(detail_json),
        })
    }
}

pub(crate) fn detail_json(detail: &Detail) -> Option<Value> {
    let (profile, timeline) = (&*detail.profile, detail.timeline.as_ref()?);
    let mut json = json!(profile);
    json["timeline"] = timeline.to_json(&profile.row_of_site);
    json["sources"] = sources_json(detail);
    json["occupancy"]["limit_in_words"] = profile.occupancy.limit_in_words().into();
    Some(json)
}

/// The lines that ran and those around them, by file. The kernel's own file comes first.
fn sources_json(detail: &Detail) -> Value {
    let mut files = BTreeMap::<&str, BTreeMap<u32, String>>::new();
    for row in &detail.profile.by_line {
        let (Some(file), Some(line)) = (&row.file, row.line) else { continue };
        let texts = detail.source.lines(Path::new(file));
        let shown = files.entry(file).or_default();
        shown.entry(line).or_default();
        for near in line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES) {
            if let Some(text) = texts.get(near as usize - 1) {
                shown.insert(near, text.clone());
            }
        }
    }
    let main_file = detail.profile.main_file();
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|&(file, _)| Some(file) != main_file);
    files.into_iter().map(|(file, lines)| json!({ "file": file, "lines": Vec::from_iter(lines) })).collect()
}

/// The causes and their families, for any page that draws stalls.
pub fn legend() -> Value {
    json!({
        "causes": Cause::ALL.map(|it| json!({ "key": it.key(), "label": it.label(), "family": it.family().key() })),
        "families": Family::ALL.map(|family| json!({ "key": family.key(), "label": family.label() })),
    })
}
