//! What one instruction of the lock-step model did.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use ventus_device::raw;
use ventus_exec::lanes_in;
use ventus_isa::Operand;

/// One instruction that a warp has run. Its dicts go by lane, and a scalar instruction acts as lane 0.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Step(
    /// Its lanes are aligned to more than Python aligns its objects to, so it must stay in a box.
    pub Box<ventus_device::Step>,
);

#[pymethods]
impl Step {
    /// The work-group's index. Groups are numbered from 0, with x fastest.
    #[getter]
    fn group(&self) -> u32 {
        self.0.group
    }

    /// The warp's number in its group.
    #[getter]
    fn warp(&self) -> u32 {
        self.0.warp
    }

    /// The instruction's address.
    #[getter]
    fn pc(&self) -> u32 {
        self.0.pc
    }

    /// The instruction as it lies in memory.
    #[getter]
    fn word(&self) -> u32 {
        self.0.word()
    }

    /// The instruction as assembly.
    #[getter]
    fn disassembly(&self) -> String {
        self.0.disassembly()
    }

    /// The lanes that were active, a bit for each.
    #[getter]
    fn mask(&self) -> u32 {
        self.0.mask
    }

    /// Where the warp goes on.
    #[getter]
    fn next_pc(&self) -> u32 {
        self.0.next_pc
    }

    /// The lanes that are active there.
    #[getter]
    fn next_mask(&self) -> u32 {
        self.0.next_mask
    }

    /// The register that it wrote, with any prefix applied, or None.
    #[getter]
    fn destination(&self) -> Option<String> {
        Some(raw::executed(&self.0).instruction.destination).filter(|it| *it != Operand::Scalar(0))?.register_name()
    }

    /// The value that each lane wrote there.
    #[getter]
    fn results(&self) -> BTreeMap<usize, u32> {
        self.0.results().collect()
    }

    /// For each register that it read, the value in each lane before the instruction.
    #[getter]
    fn operands(&self) -> BTreeMap<String, BTreeMap<usize, u32>> {
        let executed = raw::executed(&self.0);
        let sources = executed.instruction.sources.iter().zip(&executed.sources);
        let by_lane = |values: &[u32]| lanes_in(executed.lanes).map(|lane| (lane, values[lane])).collect();
        sources.filter_map(|(source, values)| Some((source.register_name()?, by_lane(&values.0)))).collect()
    }

    /// The address that each lane read.
    #[getter]
    fn loads(&self) -> BTreeMap<usize, u32> {
        self.0.loads().collect()
    }

    /// The address and the value that each lane wrote.
    #[getter]
    fn stores(&self) -> BTreeMap<usize, (u32, u32)> {
        self.0.stores().map(|(lane, address, value)| (lane, (address, value))).collect()
    }

    fn __repr__(&self) -> String {
        format!("<Step of group {}, warp {} at {:#x}: {}>", self.0.group, self.0.warp, self.0.pc, self.disassembly())
    }
}
