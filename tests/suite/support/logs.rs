//! Upstream's logs as lines and words, read without the product's parser.

use std::io::Read;

use super::project_file;

/// Each was written by upstream's Spike or RTL for the probe of that name.
pub const REAL_LOGS: [(&str, &str); 6] = [
    ("gcd_32t1w1g0n", "rtl"),
    ("gcd_32t1w1g0n", "spike"),
    ("reduce_16t4w2g64n", "spike"),
    ("reduce_32t4w4g128n", "rtl"),
    ("stream_32t1w1g0n", "rtl"),
    ("stream_32t1w1g0n", "spike"),
];

pub fn probe(name: &str) -> String {
    format!("'{}'", project_file(&format!("tests/data/probes/{name}.metadata")).display())
}

pub fn real_log_bytes(name: &str, format: &str) -> Vec<u8> {
    let (path, mut bytes) = (project_file(&format!("tests/data/logs/{name}.{format}.log")), Vec::new());
    match std::fs::File::open(path.with_extension("log.gz")) {
        Ok(file) => drop(flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap()),
        Err(_) => bytes = std::fs::read(path).unwrap(),
    }
    bytes
}

pub fn real_log(name: &str, format: &str) -> Vec<String> {
    String::from_utf8_lossy(&real_log_bytes(name, format)).lines().map(str::to_owned).collect()
}

pub fn words_of(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// The pc of one of the RTL's lines or of Spike's commit lines, if it is in the program.
pub fn pc_of(line: &str) -> Option<&str> {
    match words_of(line)[..] {
        ["sm", _, "warp", _, pc, ..] | ["core", _, "3", pc, ..] if pc.starts_with("0x8") => Some(pc),
        _ => None,
    }
}

pub fn joined(lines: &[String]) -> String {
    lines.join("\n") + "\n"
}
