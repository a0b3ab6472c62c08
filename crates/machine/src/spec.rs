//! What the user asked for, and fitting it to a launch.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ventus_base::Error;

use crate::keys::{KEYS, Key, Machine};
use crate::spelling::nearest;

/// What one work-group takes from an SM.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Needs {
    pub lanes: u32,
    pub warps: u32,
    /// The vector registers of all the group's warps together.
    pub vector_registers: u32,
    /// The scalar registers of all the group's warps together.
    pub scalar_registers: u32,
    pub local_bytes: u32,
}

/// A machine as the user gave it. The default is `ventus-2025` with every key free to adapt to a launch.
#[derive(Debug, Clone)]
pub struct MachineSpec {
    pub(super) machine: Machine,
    /// The keys whose value is "auto".
    automatic: BTreeSet<&'static str>,
    /// The keys that must not adapt.
    pub(super) named: BTreeSet<&'static str>,
    pub(super) files: Vec<PathBuf>,
}

impl MachineSpec {
    /// Makes a machine with every key at zero, for the first preset to fill in.
    pub(super) fn blank() -> Self {
        Self { machine: Machine::blank(), automatic: BTreeSet::new(), named: BTreeSet::new(), files: Vec::new() }
    }

    /// Returns the machine file that it was read from, if any, and all the files that this extends.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Asks for exactly this machine. None of its keys adapts to a launch.
    pub fn fixed(machine: Machine) -> Self {
        Self {
            machine,
            automatic: BTreeSet::new(),
            named: KEYS.iter().map(|key| key.name).collect(),
            files: Vec::new(),
        }
    }

    pub fn is_named(&self, key: &str) -> bool {
        self.named.contains(key)
    }

    /// Changes one key, which then does not adapt to a launch.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let key = self.assign(key, value)?;
        self.named.insert(key.name);
        Ok(())
    }

    /// The machine before it adapts to any launch.
    pub fn base(&self) -> &Machine {
        &self.machine
    }

    pub fn is_automatic(&self, key: &Key) -> bool {
        self.automatic.contains(key.name)
    }

    /// The machine for a launch, and a sentence for each key that had to adapt.
    pub fn resolve(&self, needs: &Needs) -> Result<(Machine, Vec<String>), Error> {
        // Nearly every launch fits as it is, and an application may make millions.
        let Machine { lanes, warps_per_sm, vector_registers, scalar_registers, local_memory_bytes, .. } = self.machine;
        if needs.lanes == lanes
            && needs.warps <= warps_per_sm
            && needs.vector_registers <= vector_registers
            && needs.scalar_registers <= scalar_registers
            && needs.local_bytes <= local_memory_bytes
        {
            return Ok((self.machine.clone(), Vec::new()));
        }
        let mut spec = self.clone();
        let mut changes = Vec::new();
        for (name, needed, what) in [
            ("lanes", needs.lanes, "lanes"),
            ("warps_per_sm", needs.warps, "warps"),
            ("vector_registers", needs.vector_registers, "vector registers"),
            ("scalar_registers", needs.scalar_registers, "scalar registers"),
            ("local_memory_bytes", needs.local_bytes, "bytes of local memory"),
        ] {
            let key = find_key(name)?;
            let held = (key.get)(&spec.machine);
            let need = format!("a work-group needs {needed} {what}");
            if self.named.contains(name) {
                if needed > held {
                    return Err(Error::new(format!("{need}, but the machine has {name} = {held}")));
                }
            } else if needed > held || (name == "lanes" && needed < held) {
                if spec.assign(name, &needed.to_string()).is_err() {
                    return Err(Error::new(format!("{need}, which no machine has, since {name} is {}", key.domain)));
                }
                changes.push(format!("{name} is {needed}, not {held}, to suit the launch"));
            }
        }
        Ok((spec.machine, changes))
    }

    pub(super) fn assign(&mut self, key: &str, value: &str) -> Result<&'static Key, Error> {
        let key = find_key(key)?;
        let text = value.trim().to_ascii_lowercase();
        if text == "auto" && key.auto.is_some() {
            self.automatic.insert(key.name);
        } else {
            let code = key.domain.parse(&text).map_err(|advice| {
                let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
                Error::new(format!("{} cannot be `{value}`: it is {}{advice}", key.name, key.values()))
            })?;
            (key.set)(&mut self.machine, code);
            self.automatic.remove(key.name);
        }
        for key in KEYS {
            if let Some(rule) = key.auto
                && self.automatic.contains(key.name)
            {
                let code = rule(&self.machine);
                (key.set)(&mut self.machine, code);
            }
        }
        Ok(key)
    }
}

pub fn find_key(typed: &str) -> Result<&'static Key, Error> {
    let name = typed.trim().to_ascii_lowercase().replace('-', "_");
    KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
        let advice = nearest(&name, KEYS.iter().map(|key| key.name)).map(|name| format!("did you mean {name}? "));
        let advice = advice.unwrap_or_default();
        Error::new(format!("a machine has no key `{typed}`; {advice}`ventus-emu machine` lists them"))
    })
}
