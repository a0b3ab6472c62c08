//! What a kernel says of itself, of its parameters, and of its work-groups and sub-groups.

use opencl_sys::*;
use ventus_compiler::signature::{Parameter, Passing};

use super::kernel::Kernel;
use crate::boundary::{In, Info, Out, Ref, Result, locked, require};
use crate::gpu::{Gpu, limits};
use crate::platform::device::DeviceId;

/// The ways in which a signature spells an address space before a type. The first that fits counts.
const SPACES: [(&str, cl_kernel_arg_address_qualifier); 4] = [
    ("global const ", CL_KERNEL_ARG_ADDRESS_GLOBAL),
    ("global ", CL_KERNEL_ARG_ADDRESS_GLOBAL),
    ("constant ", CL_KERNEL_ARG_ADDRESS_CONSTANT),
    ("local ", CL_KERNEL_ARG_ADDRESS_LOCAL),
];
const QUALIFIERS: [(&str, cl_uint); 3] = [
    ("const", CL_KERNEL_ARG_TYPE_CONST),
    ("restrict", CL_KERNEL_ARG_TYPE_RESTRICT),
    ("volatile", CL_KERNEL_ARG_TYPE_VOLATILE),
];

pub fn get_info(kernel: Ref<Kernel>, name: cl_kernel_info) -> Result<Info> {
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&kernel.code().name),
        CL_KERNEL_NUM_ARGS => Info::uint(kernel.signature().parameters.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => Info::uint(kernel.reference_count()),
        CL_KERNEL_CONTEXT => Info::pointer(kernel.program.context.handle()),
        CL_KERNEL_PROGRAM => Info::pointer(kernel.program.handle()),
        // OpenCL gives them only for a program that was made from source.
        CL_KERNEL_ATTRIBUTES if kernel.program.source().is_none() => Info::text(""),
        CL_KERNEL_ATTRIBUTES => Info::text(kernel.signature().attributes.join(" ")),
        _ => return Err(CL_INVALID_VALUE),
    })
}

fn space_and_type(parameter: &Parameter) -> (cl_kernel_arg_address_qualifier, &str) {
    let pointer = SPACES.iter().find_map(|&(prefix, space)| Some((space, parameter.r#type.strip_prefix(prefix)?)));
    pointer
        .filter(|_| parameter.passing != Passing::Value)
        .unwrap_or((CL_KERNEL_ARG_ADDRESS_PRIVATE, &parameter.r#type))
}

pub fn get_argument_info(kernel: Ref<Kernel>, index: cl_uint, name: cl_kernel_arg_info) -> Result<Info> {
    let parameter = kernel.parameter(index)?;
    // OpenCL gives a source's information only on request. As on PoCL, a program that gave no options gets it too.
    let is_requested =
        locked(&kernel.program.state).options.as_ref().is_none_or(|all| all.contains("-cl-kernel-arg-info"));
    require(is_requested || kernel.program.source().is_none(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    let (space, type_name) = space_and_type(parameter);
    Ok(match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(space),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(CL_KERNEL_ARG_ACCESS_NONE),
        CL_KERNEL_ARG_TYPE_NAME => Info::text(type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let present = QUALIFIERS.iter().filter(|(word, _)| parameter.qualifiers.contains(word));
            Info::ulong(present.map(|&(_, bit)| u64::from(bit)).sum())
        }
        CL_KERNEL_ARG_NAME => Info::text(&parameter.name),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn get_group_info(kernel: Ref<Kernel>, _: Option<DeviceId>, name: cl_kernel_work_group_info) -> Result<Info> {
    let (machine, signature) = (Gpu::get().machine(), kernel.signature());
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::size(limits::group_size_of(kernel.code(), machine)),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            Info::list(&signature.local_size.unwrap_or([0; 3]).map(|size| size as usize))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(machine.lanes as usize),
        CL_KERNEL_LOCAL_MEM_SIZE => Info::ulong(kernel.local_bytes()),
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(signature.private_bytes.into()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

/// One of its answers has as many dimensions as the program has left room for, so it delivers them itself.
pub fn get_sub_group_info(
    kernel: Ref<Kernel>,
    _: Option<DeviceId>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<u8>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let machine = Gpu::get().machine();
    let (lanes, largest_group) = (machine.lanes as usize, limits::group_size_of(kernel.code(), machine));
    let dimensions_in = |bytes: usize| {
        let count = bytes / size_of::<usize>();
        require(bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&count), CL_INVALID_VALUE).map(|()| count)
    };
    let inputs = || input.cast::<usize>().list(dimensions_in(input_size)? as u32);
    let answer = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => Info::size(inputs().map(|_| lanes)?),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            Info::size(inputs()?.into_iter().fold(1, usize::saturating_mul).div_ceil(lanes))
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let [count] = inputs()?[..] else { return Err(CL_INVALID_VALUE) };
            let wanted = kernel
                .signature()
                .local_size
                .map_or([count.saturating_mul(lanes), 1, 1], |sizes| sizes.map(|size| size as usize));
            let items: usize = wanted.iter().product();
            let is_possible = (1..=largest_group).contains(&items) && items.div_ceil(lanes) == count;
            let dimensions = if value.is_null() { 3 } else { dimensions_in(room)? };
            Info::list(&if is_possible { wanted } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::size(largest_group / lanes),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::size(0),
        _ => return Err(CL_INVALID_VALUE),
    };
    answer.deliver(room, value, size)
}
