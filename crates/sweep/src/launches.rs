//! The launches of one point. A sweep keeps those of all its points, and each may have 100,000.

use std::io::{self, BufReader, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};
use ventus_profile::for_each_element;
use ventus_report::LaunchReport;

/// In JSON this is an array of launch reports. It keeps every field, even those that another version wrote.
#[derive(Debug, Clone)]
pub(crate) struct Launches {
    /// The reports differ in little but their numbers, so their JSON shrinks to a few bytes each.
    compressed_json: Vec<u8>,
    /// Each local size comes with the number of launches in a row that have it.
    pub local_sizes: Vec<(String, usize)>,
}

impl Launches {
    pub fn of(reports: &[LaunchReport]) -> Self {
        let compress = || {
            let mut compressor = Compressor::new();
            for report in reports {
                compressor.add(&json!(report))?;
            }
            compressor.finish()
        };
        compress().expect("writing to memory cannot fail")
    }

    /// Lists the local sizes, and gives one only once if several launches in a row have it.
    pub fn local_sizes_text(&self) -> String {
        self.local_sizes.iter().map(|(size, _)| size.as_str()).collect::<Vec<_>>().join(" ")
    }
}

impl Serialize for Launches {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = BufReader::new(DeflateDecoder::new(&self.compressed_json[..]));
        let mut array = serializer.serialize_seq(None)?;
        for launch in serde_json::Deserializer::from_reader(json).into_iter::<Value>() {
            array.serialize_element(&launch.map_err(S::Error::custom)?)?;
        }
        array.end()
    }
}

impl<'de> Deserialize<'de> for Launches {
    fn deserialize<D: Deserializer<'de>>(array: D) -> Result<Self, D::Error> {
        let mut compressor = Compressor::new();
        for_each_element(array, |launch| compressor.add(&launch))?;
        compressor.finish().map_err(de::Error::custom)
    }
}

struct Compressor {
    encoder: DeflateEncoder<Vec<u8>>,
    local_sizes: Vec<(String, usize)>,
}

impl Compressor {
    fn new() -> Self {
        Self { encoder: DeflateEncoder::new(Vec::new(), Compression::fast()), local_sizes: Vec::new() }
    }

    fn add(&mut self, launch: &Value) -> io::Result<()> {
        let size = size_text(&launch["local_size"]);
        match self.local_sizes.last_mut() {
            Some((last, count)) if *last == size => *count += 1,
            _ => self.local_sizes.push((size, 1)),
        }
        self.encoder.write_all(format!("{launch}\n").as_bytes())
    }

    fn finish(self) -> io::Result<Launches> {
        let mut compressed_json = self.encoder.finish()?;
        compressed_json.shrink_to_fit();
        Ok(Launches { compressed_json, local_sizes: self.local_sizes })
    }
}

/// Spells a local size like `64` or `16x4`.
fn size_text(size: &Value) -> String {
    let mut extents: Vec<String> = size.as_array().into_iter().flatten().map(Value::to_string).collect();
    while extents.len() > 1 && extents.last().is_some_and(|last| last == "1") {
        extents.pop();
    }
    extents.join("x")
}
