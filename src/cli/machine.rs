//! The `machine` command.

use ventus_base::Error;
use ventus_machine::{KEYS, MachineSpec, PRESETS};

use super::inputs::key_and_value;
use super::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// A preset (ventus-2025, ventus-2026) or a machine file
    #[arg(value_name = "NAME|FILE", default_value = PRESETS[0].0)]
    machine: String,
    /// Change one key first
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

/// What it prints is itself a machine file.
pub fn machine(arguments: &Arguments) -> Result<(), Error> {
    let mut spec = MachineSpec::named(&arguments.machine)?;
    for setting in &arguments.set {
        let (key, value) = key_and_value(setting)?;
        spec.set(key, value)?;
    }
    let mut text = String::from("format = 1\n");
    for section in KEYS.chunk_by(|a, b| a.section == b.section) {
        text += &format!("\n## {}\n", section[0].section);
        for key in section {
            let value = key.value(spec.base());
            let value = if spec.is_automatic(key) { format!("\"auto\" # {value}") } else { value.to_string() };
            text += &format!("\n# {}\n# It is {}.\n{} = {value}\n", key.meaning.join("\n# "), key.values(), key.name);
        }
    }
    print(&text)
}
