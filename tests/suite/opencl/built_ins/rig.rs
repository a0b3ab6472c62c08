//! Builds a program once, and runs its kernels in both modes.

use ventus_emu::{Device, Kind, Mode, Module, Options};

pub const BEYOND_RTL: &str = "-O2 --beyond-rtl";
const GROUP_SIZE: usize = 32;

/// How a program is built and launched.
#[derive(Debug, Clone, Copy)]
pub struct Setup {
    /// With `--beyond-rtl` among them, the machine is `ventus-2026`.
    pub options: &'static str,
    /// Each group has one work-item, so that the compiler may keep operands in scalar registers.
    pub is_uniform: bool,
}

impl Setup {
    pub const fn in_lanes(options: &'static str) -> Self {
        Self { options, is_uniform: false }
    }

    pub const fn uniform(options: &'static str) -> Self {
        Self { options, is_uniform: true }
    }

    fn is_beyond_rtl(self) -> bool {
        self.options.contains("--beyond-rtl")
    }
}

pub struct Rig {
    setup: Setup,
    module: Module,
    functional: Device,
    timed: Device,
}

impl Rig {
    /// The source may use `half`, and `ITEM` for the number of the work-item.
    pub fn new(source: &str, setup: Setup) -> Self {
        let machine = if setup.is_beyond_rtl() { "ventus-2026" } else { "ventus-2025" };
        let options = Options::default().machine(machine).unwrap().threads(1);
        let functional = Device::new(&options.clone().mode(Mode::Functional)).unwrap();
        let timed = Device::new(&options.mode(Mode::Timed).check(true)).unwrap();
        let item = if setup.is_uniform { "get_group_id" } else { "get_global_id" };
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#define ITEM {item}(0)\n{source}");
        let module = functional.build_with(&source, setup.options).unwrap_or_else(|why| panic!("{setup:?}: {why}"));
        Self { setup, module, functional, timed }
    }

    /// The kernel takes a `global void *` for each input, and a last one for the output, which starts as zeros.
    pub fn run(
        &mut self,
        kernel: &str,
        items: usize,
        inputs: &[&[u8]],
        output_bytes: usize,
    ) -> Result<Vec<u8>, String> {
        let group_size = if self.setup.is_uniform { 1 } else { GROUP_SIZE.min(items) };
        let mut launch = |mode, items: usize| {
            let device = if mode == Mode::Timed { &mut self.timed } else { &mut self.functional };
            let mut buffers: Vec<_> = inputs.iter().map(|input| device.allocate_from(input).unwrap()).collect();
            buffers.push(device.allocate(output_bytes).unwrap());
            let call = self.module.call(kernel, &[items as u32]).local(&[group_size as u32]);
            let call = buffers.iter().fold(call, |call, &buffer| call.arg(buffer));
            device.run(&call).map_err(|error| error.to_string())?;
            let output = device.read(buffers[inputs.len()]).unwrap();
            buffers.into_iter().for_each(|buffer| device.free(buffer).unwrap());

            let report = device.take_report();
            let is_problem = |kind| kind == Kind::RtlDiffers || (kind == Kind::RtlLacks && !self.setup.is_beyond_rtl());
            match report.findings.first().or(report.notes.iter().find(|note| is_problem(note.kind))) {
                Some(problem) => Err(problem.message.clone()),
                None => Ok(output),
            }
        };
        // Timed mode and the checker are slow, so they see only the first group.
        if launch(Mode::Timed, group_size)? != launch(Mode::Functional, group_size)? {
            return Err("the two modes differ".to_owned());
        }
        launch(Mode::Functional, items)
    }
}
