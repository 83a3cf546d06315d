//! The table through which the ICD loader calls us. It has no null slot, since loaders do not look.

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::*;

#[repr(transparent)]
pub(crate) struct Dispatch(cl_icd_dispatch);

// SAFETY: the table is never written, and holds only the addresses of functions.
unsafe impl Sync for Dispatch {}

/// Fills each slot with the function of its name from a module, or with a stand-in.
macro_rules! table {
    ({ $($module:ident: [$($name:ident)*])* } { $($stand_in:ident: [$($slot:ident)*])* }) => {
        // SAFETY: each function's parameters have the layout of the slot's, or of its first ones.
        #[allow(clippy::missing_transmute_annotations, reason = "the slot's type says it")]
        pub(crate) static DISPATCH: Dispatch = Dispatch(unsafe {
            cl_icd_dispatch {
                $($($name: std::mem::transmute($module::$name as *const ()),)*)*
                $($($slot: std::mem::transmute(absent::$stand_in as *const ()),)*)*
            }
        });
    };
}

table!({
    absent: [
        clCreateProgramWithBuiltInKernels clSetProgramReleaseCallback
    ]
    buffer: [
        clCreateBuffer clRetainMemObject clReleaseMemObject clGetMemObjectInfo clEnqueueReadBuffer
        clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueMapBuffer clEnqueueUnmapMemObject
        clCreateSubBuffer clSetMemObjectDestructorCallback clEnqueueReadBufferRect
        clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueFillBuffer
        clEnqueueMigrateMemObjects clCreateBufferWithProperties
    ]
    context: [
        clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
        clSetContextDestructorCallback
    ]
    event: [
        clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo
        clSetEventCallback clCreateUserEvent clSetUserEventStatus
    ]
    image: [
        clCreateImage2D clCreateImage3D clGetSupportedImageFormats clGetImageInfo clEnqueueReadImage
        clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
        clEnqueueMapImage clCreateImage clEnqueueFillImage clCreateImageWithProperties
    ]
    kernel: [
        clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
        clGetKernelInfo clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask
        clEnqueueNativeKernel clGetKernelArgInfo clCloneKernel clGetKernelSubGroupInfo
        clGetKernelSubGroupInfoKHR clGetKernelSuggestedLocalWorkSize
    ]
    pipe: [
        clCreatePipe clGetPipeInfo
    ]
    platform: [
        clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clUnloadCompiler
        clGetExtensionFunctionAddress clRetainDevice clReleaseDevice clCreateSubDevices clUnloadPlatformCompiler
        clGetExtensionFunctionAddressForPlatform clGetDeviceAndHostTimer clGetHostTimer
    ]
    program: [
        clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram
        clBuildProgram clGetProgramInfo clGetProgramBuildInfo clCompileProgram clLinkProgram
        clCreateProgramWithIL clSetProgramSpecializationConstant
    ]
    queue: [
        clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo
        clSetCommandQueueProperty clFlush clFinish clEnqueueMarker clEnqueueWaitForEvents
        clEnqueueBarrier clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clCreateCommandQueueWithProperties clSetDefaultDeviceCommandQueue
    ]
    sampler: [
        clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo
        clCreateSamplerWithProperties
    ]
    svm: [
        clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
        clEnqueueSVMUnmap clEnqueueSVMMigrateMem clSetKernelArgSVMPointer clSetKernelExecInfo
    ]
} {
    no_extension: [
        clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        clGetGLContextInfoKHR clGetDeviceIDsFromD3D10KHR clEnqueueAcquireD3D10ObjectsKHR
        clEnqueueReleaseD3D10ObjectsKHR clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT
        clGetDeviceIDsFromD3D11KHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR
        clEnqueueReleaseDX9MediaSurfacesKHR clEnqueueAcquireEGLObjectsKHR
        clEnqueueReleaseEGLObjectsKHR
    ]
    no_extension_object_2: [
        clCreateEventFromGLsyncKHR
    ]
    no_extension_object_3: [
        clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromD3D10BufferKHR
        clCreateFromD3D11BufferKHR clCreateEventFromEGLSyncKHR
    ]
    no_extension_object_4: [
        clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR
    ]
    no_extension_object_5: [
        clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLTexture
        clCreateFromDX9MediaSurfaceKHR clCreateFromEGLImageKHR
    ]
});
