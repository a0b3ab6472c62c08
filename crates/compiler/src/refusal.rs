//! Finds the kernels that cannot run. Such a kernel is refused when it is launched, so its neighbours still build.

use crate::llvm::{Function, Module, Type, demangle};
use crate::program::Program;

/// The body that such a kernel gets, for a driver that launches it without reading its signature.
pub const STAND_IN: &str = "define void @refused() {\n  call void @llvm.trap()\n  ret void\n}\n";

struct Feature {
    name: &'static str,
    /// How the names of its types start.
    types: &'static [&'static str],
    /// The names of its built-in functions have one of these.
    functions: &'static [&'static str],
}

const LACKING: [Feature; 3] = [
    Feature {
        name: "images",
        types: &["image1d", "image2d", "image3d", "sampler_t"],
        functions: &["read_image", "write_image", "get_image_", "__translate_sampler"],
    },
    PIPES,
    Feature {
        name: "device-side enqueue",
        types: &["queue_t", "clk_event_t"],
        functions: &[
            "__enqueue_kernel",
            "__get_kernel_",
            "enqueue_marker",
            "get_default_queue",
            "ndrange_",
            "retain_event",
            "release_event",
            "user_event",
            "is_valid_event",
            "capture_event_profiling_info",
        ],
    },
];
const PIPES: Feature = Feature {
    name: "pipes",
    types: &[],
    functions: &["read_pipe", "write_pipe", "__get_pipe_", "is_valid_reserve_id"],
};

/// Why the kernel with this index cannot run, with its file and line.
pub fn reason(kernel: &Function, index: usize, module: &Module, program: &mut Program) -> Option<String> {
    let own_place = kernel.attachments.get("dbg").copied();
    let (place, why) = if let Some(why) = lacking_parameter(kernel, module) {
        (own_place, why)
    } else if let Some((place, why)) = lacking_function(index, module, program) {
        (place.or(own_place), why)
    } else if is_undefined(kernel) {
        (own_place, "its behaviour is undefined on every path, so the optimiser has left nothing of it".to_owned())
    } else {
        return None;
    };
    let line = program.line(module, place);
    Some(program.placed(line, format!("the kernel `{}` cannot run: {why}", kernel.name)))
}

fn lacking_parameter(kernel: &Function, module: &Module) -> Option<String> {
    let strings = |kind| kernel.attachments.get(kind).map(|&node| module.metadata.strings(node)).unwrap_or_default();
    let [names, types, qualifiers] = ["kernel_arg_name", "kernel_arg_base_type", "kernel_arg_type_qual"].map(strings);
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let name = names.get(index).map_or(parameter.name, String::as_str);
        let ty = types.get(index).map_or("", String::as_str);
        let has_type = |feature: &&Feature| {
            parameter.by_value.is_none()
                && ty.ends_with("_t")
                && feature.types.iter().any(|start| ty.starts_with(start))
        };
        let is_pipe = qualifiers.get(index).is_some_and(|qualifier| qualifier.contains("pipe"));
        if let Some(feature) = if is_pipe { Some(&PIPES) } else { LACKING.iter().find(has_type) } {
            return Some(format!("it has the parameter `{name}`, and Ventus has no {}", feature.name));
        }
        if parameter.ty == Type::Void {
            return Some(format!("its parameter `{name}` has a type that Ventus lacks"));
        }
    }
    None
}

/// Also returns the location of the call.
fn lacking_function(kernel: usize, module: &Module, program: &Program) -> Option<(Option<u32>, String)> {
    let reached = module.functions.iter().filter(|function| program.reaches(kernel, function.name));
    for call in reached.flat_map(Function::instructions).filter(|instruction| instruction.opcode == "call") {
        // A built-in function is overloaded, or else has a reserved name.
        let is_built_in = call.detail.starts_with("_Z") || call.detail.starts_with("__");
        let name = demangle(call.detail).0;
        let feature = LACKING.iter().find(|feature| feature.functions.iter().any(|part| name.contains(part)));
        if let Some(feature) = feature.filter(|_| is_built_in)
            && !module.functions.iter().any(|function| function.name == call.detail)
        {
            let name = name.trim_start_matches('_');
            return Some((call.location, format!("it calls `{name}`, and Ventus has no {}", feature.name)));
        }
    }
    None
}

/// Whether it neither returns, nor loops, nor stops on purpose.
fn is_undefined(kernel: &Function) -> bool {
    let traps = kernel.instructions().any(|instruction| instruction.detail.ends_with("trap"));
    let last = kernel.instructions().last();
    kernel.blocks.len() == 1 && !traps && last.is_some_and(|last| last.opcode == "unreachable")
}

/// Whether it returns at once.
pub fn is_empty(kernel: &Function) -> bool {
    kernel.instructions().all(|instruction| instruction.opcode == "ret")
}
