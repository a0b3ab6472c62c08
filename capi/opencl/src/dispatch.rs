//! The table through which the loader calls the platform. The loader checks no slot, so each has a function.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER, CL_INVALID_VALUE, cl_context, cl_svm_mem_flags, cl_uint};

use crate::boundary::entries::{call, create, enqueue, fails_with, lacking, query};
use crate::boundary::{Ref, release, retain};
use crate::commands::event::{self, Event};
use crate::commands::markers;
use crate::commands::queue::{self, Queue};
use crate::memory::buffer::{self, Buffer};
use crate::memory::{maps, rectangles, transfers};
use crate::platform::context::{self, Context};
use crate::platform::device::{self, DeviceId};
use crate::platform::{self, PlatformId, device_info};
use crate::programs::kernel::{self, Kernel};
use crate::programs::program::{self, Program};
use crate::programs::{building, kernel_info, nd_range};

pub static DISPATCH: cl_icd_dispatch = cl_icd_dispatch {
    clGetPlatformIDs: call(platform::get_ids),
    clGetPlatformInfo: query(platform::get_info),
    clGetExtensionFunctionAddress: Some(platform::function_address),
    clGetExtensionFunctionAddressForPlatform: Some(platform::function_address_for),
    clGetDeviceIDs: call(device::get_ids),
    clGetDeviceInfo: query(device_info::get_info),
    clCreateContext: create(context::create),
    clCreateContextFromType: create(context::create_from_type),
    clRetainContext: call(retain::<Context>),
    clReleaseContext: call(release::<Context>),
    clGetContextInfo: query(context::get_info),
    clSetContextDestructorCallback: call(context::set_destructor),
    clGetSupportedImageFormats: call(context::get_image_formats),

    clCreateCommandQueue: create(queue::create),
    clCreateCommandQueueWithProperties: create(queue::create_with_properties),
    clRetainCommandQueue: call(retain::<Queue>),
    clReleaseCommandQueue: call(release::<Queue>),
    clGetCommandQueueInfo: query(queue::get_info),
    clFinish: call(markers::finish),
    clEnqueueMarker: call(markers::plain_marker),
    clEnqueueBarrier: call(markers::plain_barrier),
    clEnqueueWaitForEvents: call(markers::wait_for_events),
    clEnqueueMarkerWithWaitList: enqueue(markers::marker),
    clEnqueueBarrierWithWaitList: enqueue(markers::barrier),

    clCreateUserEvent: create(event::create_for_user),
    clSetUserEventStatus: call(event::set_user_status),
    clRetainEvent: call(retain::<Event>),
    clReleaseEvent: call(release::<Event>),
    clSetEventCallback: call(event::set_callback),
    clWaitForEvents: call(event::wait_for_all),
    clGetEventInfo: query(event::get_info),
    clGetEventProfilingInfo: query(event::get_profiling_info),

    clCreateBuffer: create(buffer::create),
    clCreateBufferWithProperties: create(buffer::create_with_properties),
    clCreateSubBuffer: create(buffer::create_sub_buffer),
    clRetainMemObject: call(retain::<Buffer>),
    clReleaseMemObject: call(release::<Buffer>),
    clGetMemObjectInfo: query(buffer::get_info),
    clSetMemObjectDestructorCallback: call(buffer::set_destructor),
    clEnqueueReadBuffer: enqueue(transfers::read),
    clEnqueueWriteBuffer: enqueue(transfers::write),
    clEnqueueCopyBuffer: enqueue(transfers::copy),
    clEnqueueFillBuffer: enqueue(transfers::fill),
    clEnqueueMigrateMemObjects: enqueue(transfers::migrate),
    clEnqueueReadBufferRect: enqueue(rectangles::exchange::<true>),
    clEnqueueWriteBufferRect: enqueue(rectangles::exchange::<false>),
    clEnqueueCopyBufferRect: enqueue(rectangles::copy),
    clEnqueueMapBuffer: create(maps::map),
    clEnqueueUnmapMemObject: enqueue(maps::unmap),

    clCreateProgramWithSource: create(program::create_with_source),
    clCreateProgramWithBinary: create(program::create_with_binary),
    clCreateProgramWithBuiltInKernels: create(program::create_with_built_in_kernels),
    clRetainProgram: call(retain::<Program>),
    clReleaseProgram: call(release::<Program>),
    clGetProgramInfo: query(program::get_info),
    clGetProgramBuildInfo: query(program::get_build_info),
    clBuildProgram: call(building::build),
    clCompileProgram: call(building::compile),
    clLinkProgram: create(building::link),

    clCreateKernel: create(kernel::create),
    clCreateKernelsInProgram: call(kernel::create_all),
    clCloneKernel: create(kernel::clone),
    clRetainKernel: call(retain::<Kernel>),
    clReleaseKernel: call(release::<Kernel>),
    clSetKernelArg: call(kernel::set_argument),
    clGetKernelInfo: query(kernel_info::get_info),
    clGetKernelArgInfo: query(kernel_info::get_argument_info),
    clGetKernelWorkGroupInfo: query(kernel_info::get_group_info),
    clGetKernelSubGroupInfo: call(kernel_info::get_sub_group_info),
    clGetKernelSubGroupInfoKHR: call(kernel_info::get_sub_group_info),
    clEnqueueNDRangeKernel: enqueue(nd_range::enqueue),
    clEnqueueTask: enqueue(nd_range::enqueue_task),

    // These have nothing to do: commands never wait to be flushed, the device is never freed, and no compiler stays
    // loaded.
    clFlush: call(|_: Ref<Queue>| Ok(())),
    clRetainDevice: call(|_: DeviceId| Ok(())),
    clReleaseDevice: call(|_: DeviceId| Ok(())),
    clUnloadCompiler: call(|| Ok(())),
    clUnloadPlatformCompiler: call(|_: PlatformId| Ok(())),

    // No way to partition the device is valid, and no handle can be an image, a pipe or a sampler.
    clCreateSubDevices: fails_with::<CL_INVALID_VALUE, _>(),
    clGetImageInfo: fails_with::<CL_INVALID_MEM_OBJECT, _>(),
    clGetPipeInfo: fails_with::<CL_INVALID_MEM_OBJECT, _>(),
    clRetainSampler: fails_with::<CL_INVALID_SAMPLER, _>(),
    clReleaseSampler: fails_with::<CL_INVALID_SAMPLER, _>(),
    clGetSamplerInfo: fails_with::<CL_INVALID_SAMPLER, _>(),
    clSVMAlloc: Some(allocate_no_svm),
    clSVMFree: Some(free_no_svm),

    // The rest belong to optional features and extensions that the device does not list.
    clSetCommandQueueProperty: lacking(),
    clCreateImage2D: lacking(),
    clCreateImage3D: lacking(),
    clCreateSampler: lacking(),
    clEnqueueReadImage: lacking(),
    clEnqueueWriteImage: lacking(),
    clEnqueueCopyImage: lacking(),
    clEnqueueCopyImageToBuffer: lacking(),
    clEnqueueCopyBufferToImage: lacking(),
    clEnqueueMapImage: lacking(),
    clEnqueueNativeKernel: lacking(),
    clCreateFromGLBuffer: lacking(),
    clCreateFromGLTexture2D: lacking(),
    clCreateFromGLTexture3D: lacking(),
    clCreateFromGLRenderbuffer: lacking(),
    clGetGLObjectInfo: lacking(),
    clGetGLTextureInfo: lacking(),
    clEnqueueAcquireGLObjects: lacking(),
    clEnqueueReleaseGLObjects: lacking(),
    clGetGLContextInfoKHR: lacking(),
    clGetDeviceIDsFromD3D10KHR: lacking(),
    clCreateFromD3D10BufferKHR: lacking(),
    clCreateFromD3D10Texture2DKHR: lacking(),
    clCreateFromD3D10Texture3DKHR: lacking(),
    clEnqueueAcquireD3D10ObjectsKHR: lacking(),
    clEnqueueReleaseD3D10ObjectsKHR: lacking(),
    clCreateSubDevicesEXT: lacking(),
    clRetainDeviceEXT: lacking(),
    clReleaseDeviceEXT: lacking(),
    clCreateEventFromGLsyncKHR: lacking(),
    clCreateImage: lacking(),
    clEnqueueFillImage: lacking(),
    clCreateFromGLTexture: lacking(),
    clGetDeviceIDsFromD3D11KHR: lacking(),
    clCreateFromD3D11BufferKHR: lacking(),
    clCreateFromD3D11Texture2DKHR: lacking(),
    clCreateFromD3D11Texture3DKHR: lacking(),
    clCreateFromDX9MediaSurfaceKHR: lacking(),
    clEnqueueAcquireD3D11ObjectsKHR: lacking(),
    clEnqueueReleaseD3D11ObjectsKHR: lacking(),
    clGetDeviceIDsFromDX9MediaAdapterKHR: lacking(),
    clEnqueueAcquireDX9MediaSurfacesKHR: lacking(),
    clEnqueueReleaseDX9MediaSurfacesKHR: lacking(),
    clCreateFromEGLImageKHR: lacking(),
    clEnqueueAcquireEGLObjectsKHR: lacking(),
    clEnqueueReleaseEGLObjectsKHR: lacking(),
    clCreateEventFromEGLSyncKHR: lacking(),
    clCreatePipe: lacking(),
    clEnqueueSVMFree: lacking(),
    clEnqueueSVMMemcpy: lacking(),
    clEnqueueSVMMemFill: lacking(),
    clEnqueueSVMMap: lacking(),
    clEnqueueSVMUnmap: lacking(),
    clCreateSamplerWithProperties: lacking(),
    clSetKernelArgSVMPointer: lacking(),
    clSetKernelExecInfo: lacking(),
    clCreateProgramWithIL: lacking(),
    clEnqueueSVMMigrateMem: lacking(),
    clGetDeviceAndHostTimer: lacking(),
    clGetHostTimer: lacking(),
    clSetDefaultDeviceCommandQueue: lacking(),
    clSetProgramReleaseCallback: lacking(),
    clSetProgramSpecializationConstant: lacking(),
    clCreateImageWithProperties: lacking(),
    // A loader does not call a function of OpenCL 3.1 on a platform of 3.0.
    clGetKernelSuggestedLocalWorkSize: 0,
};

extern "C" fn allocate_no_svm(_: cl_context, _: cl_svm_mem_flags, _: usize, _: cl_uint) -> *mut c_void {
    std::ptr::null_mut()
}

extern "C" fn free_no_svm(_: cl_context, _: *mut c_void) {}
