//! Buffers and sub-buffers.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use super::maps::Mapping;
use super::place::Place;
use super::storage::Storage;
use crate::boundary::{Destructors, HostPointer, In, Info, Object, Ref, Result, Shared, locked, require};
use crate::commands::queue::Queue;
use crate::gpu::{Gpu, limits};
use crate::platform::context::Context;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_MEMORY: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// The fields are dropped in this order: the memory is free when the destructors run, and the parent still lives.
pub struct Buffer {
    pub(super) storage: Arc<Storage>,
    destructors: Destructors,
    parent: Option<Ref<Buffer>>,
    pub context: Ref<Context>,
    flags: cl_mem_flags,
    /// Where it starts in its storage.
    pub(super) origin: usize,
    pub size: usize,
    properties: Vec<cl_mem_properties>,
    pub(super) mappings: Mutex<Vec<Mapping>>,
}

impl Object for Buffer {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl Buffer {
    /// The address at which kernels see it.
    pub fn address(&self) -> u32 {
        self.storage.address + self.origin as u32
    }

    pub(super) fn place(&self) -> Place {
        self.storage.place().offset(self.origin)
    }

    /// The place of a range that a command in this queue is to use.
    pub(super) fn range(&self, queue: &Queue, offset: usize, size: usize) -> Result<Place> {
        self.context.check_same(&queue.context)?;
        require(offset.checked_add(size).is_some_and(|end| end <= self.size), CL_INVALID_VALUE)?;
        // An empty range may lie at the very end of the address space.
        Ok(self.place().offset(if size == 0 { 0 } else { offset }))
    }

    pub(super) fn check_host_reads(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub(super) fn check_host_writes(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }
}

fn check_flags(flags: cl_mem_flags, allowed: cl_mem_flags) -> Result {
    let has_one_at_most = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let lends_alone = flags & CL_MEM_USE_HOST_PTR == 0 || has_one_at_most(HOST_MEMORY);
    let is_consistent = has_one_at_most(KERNEL_ACCESS) && has_one_at_most(HOST_ACCESS) && lends_alone;
    require(flags & !allowed == 0 && is_consistent, CL_INVALID_VALUE)
}

pub fn create(context: Ref<Context>, flags: cl_mem_flags, size: usize, host: HostPointer) -> Result<Ref<Buffer>> {
    new_buffer(context, Vec::new(), flags, size, host)
}

pub fn create_with_properties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Ref<Buffer>> {
    let properties = properties.properties();
    // OpenCL itself defines no property, so a list can only be its own end.
    require(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    new_buffer(context, properties, flags, size, host)
}

fn new_buffer(
    context: Ref<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Ref<Buffer>> {
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY)?;
    require(size > 0, CL_INVALID_BUFFER_SIZE)?;
    if size > limits::BUFFER_BYTES {
        let why = format!("a buffer of {size} bytes is over the limit of {} MiB", limits::BUFFER_BYTES >> 20);
        return Err(context.refuse(CL_INVALID_BUFFER_SIZE, why));
    }
    require(host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0), CL_INVALID_HOST_PTR)?;
    let lacks_memory = |error| context.refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
    let storage = Storage::new(size, (flags & CL_MEM_USE_HOST_PTR != 0).then_some(host)).map_err(lacks_memory)?;
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        let copied = Place::Host(host).copy_to(storage.place(), size, &mut Gpu::get().device());
        copied.map_err(lacks_memory)?;
    }
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    let (storage, (destructors, mappings)) = (Arc::new(storage), Default::default());
    Ok(Shared::new(Buffer {
        storage,
        destructors,
        parent: None,
        context,
        flags,
        origin: 0,
        size,
        properties,
        mappings,
    }))
}

pub fn create_sub_buffer(
    parent: Ref<Buffer>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<u8>,
) -> Result<Ref<Buffer>> {
    require(parent.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS)?;
    let own_or_inherited = |group| if flags & group != 0 { flags & group } else { parent.flags & group };
    let (kernel_access, host_access) = (own_or_inherited(KERNEL_ACCESS), own_or_inherited(HOST_ACCESS));
    let kernel_limit = parent.flags & (CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
    require(kernel_limit == 0 || kernel_access == kernel_limit, CL_INVALID_VALUE)?;
    let host_limit = parent.flags & HOST_ACCESS;
    require(host_limit == 0 || host_access == host_limit || host_access == CL_MEM_HOST_NO_ACCESS, CL_INVALID_VALUE)?;

    require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
    let cl_buffer_region { origin, size } = region.cast().list(1)?[0];
    require(origin.checked_add(size).is_some_and(|end| end <= parent.size), CL_INVALID_VALUE)?;
    require(size > 0, CL_INVALID_BUFFER_SIZE)?;
    require(origin.is_multiple_of(limits::ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
    Ok(Shared::new(Buffer {
        storage: parent.storage.clone(),
        destructors: Destructors::default(),
        context: parent.context.clone(),
        flags: kernel_access | host_access | parent.flags & HOST_MEMORY,
        parent: Some(parent),
        origin,
        size,
        properties: Vec::new(),
        mappings: Mutex::default(),
    }))
}

pub fn set_destructor(
    buffer: Ref<Buffer>,
    callback: Option<unsafe extern "C" fn(cl_mem, *mut c_void)>,
    data: HostPointer,
) -> Result {
    buffer.destructors.add(buffer.handle(), callback, data)
}

pub fn get_info(buffer: Ref<Buffer>, name: cl_mem_info) -> Result<Info> {
    Ok(match name {
        CL_MEM_TYPE => Info::uint(CL_MEM_OBJECT_BUFFER),
        CL_MEM_FLAGS => Info::ulong(buffer.flags),
        CL_MEM_SIZE => Info::size(buffer.size),
        CL_MEM_OFFSET => Info::size(buffer.origin),
        CL_MEM_HOST_PTR => {
            Info::pointer(buffer.storage.lent.map_or(HostPointer::NULL, |lent| lent.offset(buffer.origin)).as_c())
        }
        CL_MEM_MAP_COUNT => Info::uint(locked(&buffer.mappings).len() as u32),
        CL_MEM_REFERENCE_COUNT => Info::uint(buffer.reference_count()),
        CL_MEM_CONTEXT => Info::pointer(buffer.context.handle()),
        CL_MEM_ASSOCIATED_MEMOBJECT => {
            buffer.parent.as_ref().map_or_else(Info::null, |parent| Info::pointer(parent.handle()))
        }
        CL_MEM_USES_SVM_POINTER => Info::flag(false),
        CL_MEM_PROPERTIES => Info::list(&buffer.properties),
        _ => return Err(CL_INVALID_VALUE),
    })
}
