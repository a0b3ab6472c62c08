//! Command queues. They are in order, and on the host.

use opencl_sys::*;

use super::schedule::Schedule;
use crate::boundary::{In, Info, Object, Ref, Result, Shared, require};
use crate::platform::context::Context;
use crate::platform::device::DeviceId;

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const KNOWN_FLAGS: cl_command_queue_properties =
    OUT_OF_ORDER | CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

pub struct Queue {
    pub context: Ref<Context>,
    flags: cl_command_queue_properties,
    /// The list that the program gave, if it gave one.
    properties: Vec<cl_queue_properties>,
    pub(super) schedule: Schedule,
}

impl Object for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    fn new(context: Ref<Context>, flags: cl_bitfield, properties: Vec<cl_queue_properties>) -> Result<Ref<Self>> {
        let has = |flag| flags & flag != 0;
        require(flags & !KNOWN_FLAGS == 0, CL_INVALID_VALUE)?;
        require(has(OUT_OF_ORDER) || !has(CL_QUEUE_ON_DEVICE), CL_INVALID_VALUE)?;
        require(has(CL_QUEUE_ON_DEVICE) || !has(CL_QUEUE_ON_DEVICE_DEFAULT), CL_INVALID_VALUE)?;
        if has(OUT_OF_ORDER) {
            return Err(context.refuse(CL_INVALID_QUEUE_PROPERTIES, "the device has only in-order queues on the host"));
        }
        Ok(Shared::new(Self { context, flags, properties, schedule: Schedule::default() }))
    }

    pub fn is_profiled(&self) -> bool {
        self.flags & CL_QUEUE_PROFILING_ENABLE != 0
    }
}

pub fn create(context: Ref<Context>, _: DeviceId, flags: cl_command_queue_properties) -> Result<Ref<Queue>> {
    require(flags & !(OUT_OF_ORDER | CL_QUEUE_PROFILING_ENABLE) == 0, CL_INVALID_VALUE)?;
    Queue::new(context, flags, Vec::new())
}

pub fn create_with_properties(context: Ref<Context>, _: DeviceId, list: In<cl_queue_properties>) -> Result<Ref<Queue>> {
    let properties = list.properties();
    let (mut flags, mut size) = (None, None);
    for &[name, value] in properties.as_chunks().0 {
        let property = match cl_uint::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => &mut flags,
            Ok(CL_QUEUE_SIZE) => &mut size,
            _ => return Err(CL_INVALID_VALUE),
        };
        require(property.replace(value).is_none(), CL_INVALID_VALUE)?;
    }
    let flags = flags.unwrap_or(0);
    require(size.is_none() || flags & CL_QUEUE_ON_DEVICE != 0, CL_INVALID_VALUE)?;
    Queue::new(context, flags, properties)
}

pub fn get_info(queue: Ref<Queue>, name: cl_command_queue_info) -> Result<Info> {
    Ok(match name {
        CL_QUEUE_CONTEXT => Info::pointer(queue.context.handle()),
        CL_QUEUE_DEVICE => Info::pointer(DeviceId::handle()),
        CL_QUEUE_REFERENCE_COUNT => Info::uint(queue.reference_count()),
        CL_QUEUE_PROPERTIES => Info::ulong(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => Info::null(),
        // Only a queue on the device has a size.
        CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
        _ => return Err(CL_INVALID_VALUE),
    })
}
