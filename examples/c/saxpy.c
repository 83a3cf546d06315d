// Runs a kernel through the OpenCL API. The driver exports that API itself, so no ICD loader is needed:
//
//     cargo build --release
//     cc examples/c/saxpy.c -o target/saxpy -L target/release -lcranecl_icd -Wl,-rpath,$PWD/target/release
//     target/saxpy

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "kernel void saxpy(float a, global const float *x, global float *y) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] += a * x[i];\n"
    "}\n";

static void check(cl_int status, const char *action) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", action, status);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), "name the platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "find a CPU device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "make a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "make a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "make the program");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "find the kernel");

    float a = 2.5f, x[] = {1, 2, 3}, y[] = {10, 10, 10};
    size_t count = sizeof y / sizeof *y;
    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    check(status, "make the buffer x");
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    check(status, "make the buffer y");
    check(clSetKernelArg(kernel, 0, sizeof a, &a), "set a");
    check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "set x");
    check(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer), "set y");

    // The read waits for the launch's event, so it fails if the launch does.
    cl_event launch;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, &launch), "launch");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 1, &launch, NULL), "read y");
    printf("%s: %g %g %g\n", name, y[0], y[1], y[2]);

    clReleaseEvent(launch);
    clReleaseMemObject(y_buffer);
    clReleaseMemObject(x_buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
