//! Reading files within a size limit.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::Error;

/// The limit on files that people write: jobs, machines, sources and `.metadata`.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;

/// The size of a regular file, if it is within `limit`. Devices and pipes are refused because they may never end.
pub fn checked_size(path: &Path, limit: u64) -> Result<u64, Error> {
    let metadata = fs::metadata(path).map_err(|cause| Error::in_file(path, cause))?;
    match metadata.len() {
        _ if !metadata.is_file() => Err(Error::in_file(path, "not a regular file")),
        size if size > limit => {
            Err(Error::in_file(path, format!("{size} bytes is over the limit of {} MiB for such a file", limit >> 20)))
        }
        size => Ok(size),
    }
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    checked_size(path, limit)?;
    fs::read(path).map_err(|cause| Error::in_file(path, cause))
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_TEXT_BYTES)
}

pub fn read_text_within(path: &Path, limit: u64) -> Result<String, Error> {
    let bytes = read_bytes(path, limit)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Keys are read in lower case.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let located = |cause: toml::de::Error| match cause.span() {
        Some(span) => Error::at_line(path, line_of(text, span.start), cause.message().trim_end()),
        None => Error::in_file(path, cause.message().trim_end()),
    };
    let mut table = DeTable::parse(text).map_err(located)?;
    lower_keys(table.get_mut())
        .map_err(|offset| Error::at_line(path, line_of(text, offset), "this key is given twice"))?;
    T::deserialize(toml::Deserializer::from(table)).map_err(located)
}

/// The error is the offset of a key that differs from another only in case.
fn lower_keys(table: &mut DeTable) -> Result<(), usize> {
    let mut entries: Vec<_> = std::mem::take(table).into_iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    for (mut key, mut value) in entries {
        match value.get_mut() {
            DeValue::Table(inner) => lower_keys(inner)?,
            DeValue::Array(items) => items.iter_mut().try_for_each(|item| match item.get_mut() {
                DeValue::Table(inner) => lower_keys(inner),
                _ => Ok(()),
            })?,
            _ => {}
        }
        key.get_mut().to_mut().make_ascii_lowercase();
        let offset = key.span().start;
        if table.insert(key, value).is_some() {
            return Err(offset);
        }
    }
    Ok(())
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The file's ending, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
