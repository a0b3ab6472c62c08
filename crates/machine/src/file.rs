//! Machine files: the built-in presets and a user's own, each of which may extend another.

use std::collections::BTreeMap;
use std::path::Path;

use toml::{Spanned, Value};

use ventus_base::{Error, files};

use crate::keys::{KEYS, Revision};
use crate::spec::MachineSpec;
use crate::spelling::nearest;

/// The name and the text of each built-in machine. The first is the default, and sets every key.
pub const PRESETS: [(&str, &str); 2] = [
    ("ventus-2025", include_str!("../presets/ventus-2025.toml")),
    ("ventus-2026", include_str!("../presets/ventus-2026.toml")),
];

const FORMAT: &str = "1";
const MAX_EXTENDS: usize = 16;

impl Default for MachineSpec {
    fn default() -> Self {
        let mut spec = Self::blank();
        apply(&mut spec, PRESETS[0].0, Path::new(""), 0).expect("the default preset is valid");
        spec
    }
}

impl MachineSpec {
    /// Reads a preset or a machine file. None of its keys adapts to a launch.
    pub fn named(preset_or_path: &str) -> Result<Self, Error> {
        Self::named_in(preset_or_path, Path::new(""))
    }

    /// Does what [`Self::named`] does, for a path that is relative to `folder`.
    pub fn named_in(preset_or_path: &str, folder: &Path) -> Result<Self, Error> {
        let mut spec = Self::default();
        apply(&mut spec, preset_or_path, folder, 0)?;
        spec.named.extend(KEYS.iter().map(|key| key.name));
        Ok(spec)
    }

    /// Does what [`Self::named`] does, but leaves every key free to adapt.
    pub fn adapting(preset_or_path: &str) -> Result<Self, Error> {
        let mut spec = Self::default();
        apply(&mut spec, preset_or_path, Path::new(""), 0)?;
        Ok(spec)
    }

    /// Asks for a machine that has the instructions of this revision, and adapts to any launch.
    pub fn of_revision(revision: Revision) -> Self {
        let mut spec = Self::default();
        spec.machine.revision = revision;
        spec.named.insert("revision");
        spec
    }
}

/// Applies the preset `name`, or else the file of that name in `folder`, after all that it extends.
fn apply(spec: &mut MachineSpec, name: &str, folder: &Path, depth: usize) -> Result<(), Error> {
    if let Some((name, text)) = PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name.trim())) {
        return apply_text(spec, Path::new(name), text, depth);
    }
    let path = folder.join(name);
    if files::extension(&path) != "toml" && !path.exists() {
        let presets = PRESETS.map(|(name, _)| name);
        let advice = nearest(name, presets.into_iter()).map(|name| format!(" (did you mean {name}?)"));
        let (advice, presets) = (advice.unwrap_or_default(), presets.join(", "));
        return Err(Error::new(format!("no machine is called `{name}`{advice}: name {presets} or a TOML file")));
    }
    spec.files.push(path.clone());
    apply_text(spec, &path, &files::read_text(&path)?, depth)
}

fn apply_text(spec: &mut MachineSpec, path: &Path, text: &str, depth: usize) -> Result<(), Error> {
    let table: BTreeMap<Spanned<String>, Value> = files::parse_toml(path, text)?;
    if table.is_empty() {
        return Err(Error::in_file(path, "this machine file sets no key"));
    }
    let mut entries: Vec<_> = table.iter().map(|(key, value)| (key, key.span().start, value)).collect();
    // The format decides how to read the rest, and the rest overrides what is extended.
    let rank = |key: &str| ["format", "extends"].iter().position(|first| *first == key).unwrap_or(2);
    entries.sort_by_key(|(key, offset, _)| (rank(key.get_ref()), *offset));
    for (key, offset, value) in entries {
        apply_entry(spec, key.get_ref(), value, path, depth)
            .map_err(|cause| Error::at_line(path, files::line_of(text, offset), cause))?;
    }
    Ok(())
}

fn apply_entry(spec: &mut MachineSpec, key: &str, value: &Value, path: &Path, depth: usize) -> Result<(), Error> {
    let value = match value {
        Value::String(text) => text.clone(),
        Value::Table(_) => return Err(Error::new(format!("a machine file has no tables: remove `{key}`"))),
        other => other.to_string(),
    };
    match key {
        "format" if value == FORMAT => Ok(()),
        "format" => Err(Error::new(format!("this version reads machine files of format {FORMAT}, not {value}"))),
        "extends" if depth == MAX_EXTENDS => Err(Error::new("machine files extend each other in a circle")),
        "extends" => apply(spec, &value, files::folder_of(path), depth + 1),
        _ => spec.assign(key, &value).map(drop),
    }
}
