//! What the device says of itself.

use opencl_sys::*;
use ventus_compiler::toolchain::features::{EXTENSIONS, FEATURES};
use ventus_program::PRINT_BUFFER_BYTES;

use super::device::DeviceId;
use super::{EXTENSION, NUMERIC_VERSION, PROFILE, PlatformId, VENDOR, VERSION, version};
use crate::boundary::{Info, Result};
use crate::gpu::{Gpu, limits};

/// Ventus has no id of PCI's or Khronos's. This one spells "VENT", far from both of their ranges.
const VENDOR_ID: cl_uint = u32::from_be_bytes(*b"VENT");
const FLOATS: cl_device_fp_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
const FEATURE_PREFIX: &str = "__opencl_c_";
/// Kernels may use it. But a host that sees it takes the device for one of Intel's, as CLBlast does: it assumes
/// sub-groups of 8, and functions that the extension does not have.
const UNLISTED_EXTENSION: &str = "cl_intel_subgroups";
/// The queries of `cl_ext_float_atomics`, and its bits for sums, minima and maxima in global and local memory.
const SINGLE_FP_ATOMICS: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMICS: cl_device_info = 0x4232;
const HALF_FP_ATOMICS: cl_device_info = 0x4233;
const FP_ATOMIC_ARITHMETIC: cl_bitfield = 0b110 << 16 | 0b110;

pub fn get_info(_: DeviceId, name: cl_device_info) -> Result<Info> {
    let answer = identity(name).or_else(|| shape(name)).or_else(|| language(name)).or_else(|| lacking(name));
    answer.ok_or(CL_INVALID_VALUE)
}

fn extensions() -> impl Iterator<Item = &'static str> {
    let all = [EXTENSION].into_iter().chain(EXTENSIONS).chain(FEATURES);
    all.filter(|&name| !name.starts_with(FEATURE_PREFIX) && name != UNLISTED_EXTENSION)
}

fn identity(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_NAME => Info::text(format!("Ventus GPGPU ({})", Gpu::get().revision_name())),
        CL_DEVICE_VENDOR => Info::text(VENDOR),
        CL_DEVICE_VENDOR_ID => Info::uint(VENDOR_ID),
        CL_DEVICE_PLATFORM => Info::pointer(PlatformId::handle()),
        CL_DEVICE_PROFILE => Info::text(PROFILE),
        CL_DEVICE_VERSION => Info::text(VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::uint(NUMERIC_VERSION),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        // The form is fixed, and this date says that no version has been passed.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_REFERENCE_COUNT => Info::uint(1),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::ulong(CL_QUEUE_PROFILING_ENABLE),
        _ => return None,
    })
}

fn shape(name: cl_device_info) -> Option<Info> {
    let machine = Gpu::get().machine();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::uint(machine.sms),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(machine.clock_mhz),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(1000u32.div_ceil(machine.clock_mhz) as usize),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&[limits::group_size(machine); 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(limits::group_size(machine)),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(machine.lanes as usize),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Info::uint(machine.warps_per_sm),
        CL_DEVICE_ADDRESS_BITS => Info::uint(32),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(limits::GLOBAL_BYTES),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::ulong(limits::BUFFER_BYTES as u64),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(8 * limits::ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(limits::ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(machine.line_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong((machine.l2_sets * machine.l2_ways * machine.line_bytes).into()),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(limits::local_bytes(machine)),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::ulong(limits::CONSTANT_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::uint(limits::CONSTANT_ARGUMENTS),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::size(limits::PARAMETER_BYTES),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::size(limits::VARIABLE_BYTES)
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(PRINT_BUFFER_BYTES as usize),
        // A lane works on one scalar at a time.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::uint(1),
        _ => return None,
    })
}

fn language(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(true),
        // Only a device with every feature of 2.0 may name a later version here.
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 ventus-emu"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            Info::versioned([(1, 0), (1, 1), (1, 2), (3, 0)].map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            let features = FEATURES.into_iter().filter(|name| name.starts_with(FEATURE_PREFIX));
            Info::versioned(features.map(|name| (name, NUMERIC_VERSION)))
        }
        CL_DEVICE_EXTENSIONS => Info::text(extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::versioned(extensions().map(|name| (name, version(1, 0)))),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::ulong(FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::ulong(FLOATS | CL_FP_SOFT_FLOAT),
        CL_DEVICE_HALF_FP_CONFIG => Info::ulong(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::ulong(ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Info::ulong(ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        SINGLE_FP_ATOMICS | DOUBLE_FP_ATOMICS => Info::ulong(FP_ATOMIC_ARITHMETIC),
        // 0 asks for a type's own alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::uint(0),
        _ => return None,
    })
}

fn lacking(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(false),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::uint(0),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::size(0),
        CL_DEVICE_SVM_CAPABILITIES
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | HALF_FP_ATOMICS => Info::ulong(0),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES => Info::null(),
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => {
            Info::empty()
        }
        _ => return None,
    })
}
