//! The data behind the HTML page, as `web/types.d.ts` declares it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::html::{self, Script};
use crate::{Cause, Family, Profile};

/// The page lists no more launches than this: the longest.
const LISTED_LAUNCHES: usize = 200;
/// Source lines farther than this from any that ran are left out.
const CONTEXT_LINES: u32 = 12;

impl Profile {
    /// It needs [`super::Wishes::timelines`].
    pub fn page(&self) -> String {
        let mut listed: Vec<_> = (0..self.launches.len()).collect();
        let timeline_of = |index: usize| self.detailed.iter().find(|it| it.launch == index)?.timeline.as_ref();
        listed.sort_by_key(|&index| (timeline_of(index).is_none(), std::cmp::Reverse(self.launches[index].cycles)));
        listed.truncate(LISTED_LAUNCHES);
        listed.sort_unstable();
        let launch = |&index: &usize| {
            let (report, profile) = (&self.report.launches[index], &self.launches[index]);
            let detail = timeline_of(index).map(|timeline| {
                let mut detail = json!(self.launch(index));
                detail["timeline"] = timeline.to_json(&profile.row_of_site);
                detail["sources"] = self.sources_json(index);
                detail["occupancy"]["limit_in_words"] = profile.occupancy.limit_in_words().into();
                detail
            });
            json!({ "number": report.number, "kernel": report.kernel, "cycles": profile.cycles, "stalls": profile.stalls, "detail": detail })
        };
        let data = json!({
            "version": self.report.version,
            "machine": self.report.machine,
            "findings": self.report.findings,
            "notes": self.report.notes,
            "legend": legend(),
            "launch_count": self.launches.len(),
            "total_cycles": self.launches.iter().map(|launch| launch.cycles).sum::<u64>(),
            "launches": listed.iter().map(launch).collect::<Vec<_>>(),
        });
        html::render(Script::Profile, &data)
    }

    /// The kernel's own file comes first.
    fn sources_json(&self, index: usize) -> Value {
        let (profile, source) = (&self.launches[index], self.sources.open(index));
        let main_file = profile.main_file();
        let mut files = BTreeMap::<_, BTreeMap<u32, String>>::new();
        for (file, line) in profile.by_line.iter().filter_map(|row| row.file.as_deref().zip(row.line)) {
            let (texts, shown) =
                (source.lines(Path::new(file)), files.entry((Some(file) != main_file, file)).or_default());
            shown.entry(line).or_default();
            let near = line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES);
            shown.extend(near.filter_map(|line| Some((line, texts.get(line as usize - 1)?.clone()))));
        }
        let file = |((_, file), lines): (_, BTreeMap<_, _>)| json!({ "file": file, "lines": Vec::from_iter(lines) });
        files.into_iter().map(file).collect()
    }
}

/// The causes and their families, for any page that draws stalls.
pub fn legend() -> Value {
    json!({
        "causes": Cause::ALL.map(|it| json!({ "key": it.key(), "label": it.label(), "family": it.family().key() })),
        "families": Family::ALL.map(|family| json!({ "key": family.key(), "label": family.label() })),
    })
}
