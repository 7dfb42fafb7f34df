// The functions of OpenCL. Its loader is opened when a device is first looked for, so that a
// machine without OpenCL need not have it.
#pragma once

#include <CL/cl.h>
#include <stdbool.h>

// clang-format off
#define MA_OPENCL_FUNCTIONS(X) \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
    X(CreateProgramWithSource) X(EnqueueMapBuffer) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
    X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer) X(Finish) X(Flush) X(GetDeviceIDs) \
    X(GetDeviceInfo) X(GetEventProfilingInfo) X(GetKernelWorkGroupInfo) X(GetPlatformIDs) \
    X(GetPlatformInfo) X(GetProgramBuildInfo) X(ReleaseCommandQueue) X(ReleaseContext) \
    X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) X(SetKernelArg) \
    X(WaitForEvents)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define MA_OPENCL_MEMBER(name) __typeof__(cl##name) *name;
typedef struct {
    MA_OPENCL_FUNCTIONS(MA_OPENCL_MEMBER)
} ma_opencl_functions;

extern ma_opencl_functions ma_cl;

// Fills ma_cl the first time. False if there is no loader.
bool ma_opencl_load(void);
