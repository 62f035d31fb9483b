//go:build gpu

// The driver's functions, bound when they are first called. Linked directly, they would
// stop the binary from starting on a machine that has no driver.

#include <cuda.h>
#include <dlfcn.h>
#include <stdint.h>

// Hidden, so that the driver's calls to itself do not come here.
#pragma GCC visibility push(hidden)

static void *library;

// No call that mote makes has more than 11 arguments, or one that is a float.
#define PARAMETERS \
  intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, intptr_t h, intptr_t i, intptr_t j, intptr_t k
typedef CUresult (*Function)(PARAMETERS);

// cuda.h renames some functions, such as cuMemAlloc to cuMemAlloc_v2: the second macro gets the true name.
#define FORWARD(name) FORWARD_SYMBOL(name)
#define FORWARD_SYMBOL(symbol)                                                          \
  CUresult forward_##symbol(PARAMETERS) __asm__(#symbol);                               \
  CUresult forward_##symbol(PARAMETERS) {                                               \
    static _Atomic Function function;                                                   \
    if (!function && library) function = (Function)dlsym(library, #symbol);             \
    return function ? function(a, b, c, d, e, f, g, h, i, j, k) : CUDA_ERROR_NOT_FOUND; \
  }

// gorgonia.org/cu calls this as the program starts, and exits if it fails.
CUresult pretendInit(unsigned flags) __asm__("cuInit");
CUresult pretendInit(unsigned flags) { return CUDA_SUCCESS; }

// moteLoadDriver returns null, or why it failed.
const char *moteLoadDriver(void) {
  if (!library) library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library ? NULL : dlerror();
}

CUresult moteInitDriver(void) {
  CUresult (*init)(unsigned) = dlsym(library, "cuInit");
  return init ? init(0) : CUDA_ERROR_NOT_FOUND;
}

// What driver.go adds.
FORWARD(cuFuncSetAttribute) FORWARD(cuGetErrorString) FORWARD(cuGraphInstantiateWithFlags) FORWARD(cuGraphLaunch)
FORWARD(cuMemAllocHost)
FORWARD(cuMemHostRegister) FORWARD(cuMemHostUnregister) FORWARD(cuLaunchCooperativeKernel)

// All that gorgonia.org/cu refers to.
FORWARD(cuArray3DCreate) FORWARD(cuArray3DGetDescriptor) FORWARD(cuArrayCreate) FORWARD(cuArrayDestroy)
FORWARD(cuArrayGetDescriptor) FORWARD(cuCtxCreate) FORWARD(cuCtxDestroy) FORWARD(cuCtxDisablePeerAccess)
FORWARD(cuCtxEnablePeerAccess) FORWARD(cuCtxGetApiVersion) FORWARD(cuCtxGetCacheConfig) FORWARD(cuCtxGetCurrent)
FORWARD(cuCtxGetDevice) FORWARD(cuCtxGetFlags) FORWARD(cuCtxGetLimit) FORWARD(cuCtxGetSharedMemConfig)
FORWARD(cuCtxGetStreamPriorityRange) FORWARD(cuCtxPopCurrent) FORWARD(cuCtxPushCurrent) FORWARD(cuCtxResetPersistingL2Cache)
FORWARD(cuCtxSetCacheConfig) FORWARD(cuCtxSetCurrent) FORWARD(cuCtxSetLimit) FORWARD(cuCtxSetSharedMemConfig)
FORWARD(cuCtxSynchronize) FORWARD(cuDeviceCanAccessPeer) FORWARD(cuDeviceGet) FORWARD(cuDeviceGetAttribute)
FORWARD(cuDeviceGetCount) FORWARD(cuDeviceGetName) FORWARD(cuDeviceGetP2PAttribute) FORWARD(cuDeviceGetUuid)
FORWARD(cuDevicePrimaryCtxGetState) FORWARD(cuDevicePrimaryCtxRelease) FORWARD(cuDevicePrimaryCtxReset)
FORWARD(cuDevicePrimaryCtxRetain) FORWARD(cuDevicePrimaryCtxSetFlags) FORWARD(cuDeviceTotalMem) FORWARD(cuDriverGetVersion)
FORWARD(cuEventCreate) FORWARD(cuEventDestroy) FORWARD(cuEventElapsedTime) FORWARD(cuEventQuery) FORWARD(cuEventRecord)
FORWARD(cuEventSynchronize) FORWARD(cuFuncGetAttribute) FORWARD(cuFuncSetCacheConfig) FORWARD(cuFuncSetSharedMemConfig)
FORWARD(cuGraphAddChildGraphNode) FORWARD(cuGraphAddDependencies) FORWARD(cuGraphAddEmptyNode) FORWARD(cuGraphAddHostNode)
FORWARD(cuGraphAddKernelNode) FORWARD(cuGraphAddMemcpyNode) FORWARD(cuGraphAddMemsetNode) FORWARD(cuGraphClone)
FORWARD(cuGraphCreate) FORWARD(cuGraphDestroy) FORWARD(cuGraphDestroyNode) FORWARD(cuGraphExecDestroy) FORWARD(cuGraphGetEdges)
FORWARD(cuLaunchKernel) FORWARD(cuLinkAddData) FORWARD(cuLinkAddFile) FORWARD(cuLinkComplete) FORWARD(cuLinkCreate)
FORWARD(cuLinkDestroy) FORWARD(cuMemAdvise) FORWARD(cuMemAlloc) FORWARD(cuMemAllocManaged) FORWARD(cuMemAllocPitch)
FORWARD(cuMemFree) FORWARD(cuMemFreeHost) FORWARD(cuMemGetAddressRange) FORWARD(cuMemGetInfo) FORWARD(cuMemPrefetchAsync)
FORWARD(cuMemcpy) FORWARD(cuMemcpy2D) FORWARD(cuMemcpy2DAsync) FORWARD(cuMemcpy2DUnaligned) FORWARD(cuMemcpy3D)
FORWARD(cuMemcpy3DAsync) FORWARD(cuMemcpy3DPeer) FORWARD(cuMemcpy3DPeerAsync) FORWARD(cuMemcpyAsync) FORWARD(cuMemcpyAtoA)
FORWARD(cuMemcpyAtoD) FORWARD(cuMemcpyAtoH) FORWARD(cuMemcpyAtoHAsync) FORWARD(cuMemcpyDtoA) FORWARD(cuMemcpyDtoD)
FORWARD(cuMemcpyDtoDAsync) FORWARD(cuMemcpyDtoH) FORWARD(cuMemcpyDtoHAsync) FORWARD(cuMemcpyHtoA) FORWARD(cuMemcpyHtoAAsync)
FORWARD(cuMemcpyHtoD) FORWARD(cuMemcpyHtoDAsync) FORWARD(cuMemcpyPeer) FORWARD(cuMemcpyPeerAsync) FORWARD(cuMemsetD16)
FORWARD(cuMemsetD16Async) FORWARD(cuMemsetD2D16) FORWARD(cuMemsetD2D16Async) FORWARD(cuMemsetD2D32) FORWARD(cuMemsetD2D32Async)
FORWARD(cuMemsetD2D8) FORWARD(cuMemsetD2D8Async) FORWARD(cuMemsetD32) FORWARD(cuMemsetD32Async) FORWARD(cuMemsetD8)
FORWARD(cuMemsetD8Async) FORWARD(cuModuleGetFunction) FORWARD(cuModuleGetGlobal) FORWARD(cuModuleGetSurfRef)
FORWARD(cuModuleGetTexRef) FORWARD(cuModuleLoad) FORWARD(cuModuleLoadData) FORWARD(cuModuleLoadDataEx)
FORWARD(cuModuleLoadFatBinary) FORWARD(cuModuleUnload) FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor)
FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) FORWARD(cuPointerGetAttribute) FORWARD(cuPointerSetAttribute)
FORWARD(cuStreamAttachMemAsync) FORWARD(cuStreamCreate) FORWARD(cuStreamCreateWithPriority) FORWARD(cuStreamDestroy)
FORWARD(cuStreamGetFlags) FORWARD(cuStreamGetPriority) FORWARD(cuStreamQuery) FORWARD(cuStreamSynchronize)
FORWARD(cuStreamWaitEvent) FORWARD(cuStreamWaitValue32) FORWARD(cuStreamWriteValue32) FORWARD(cuSurfRefGetArray)
FORWARD(cuSurfRefSetArray) FORWARD(cuTexRefGetAddress) FORWARD(cuTexRefGetAddressMode) FORWARD(cuTexRefGetArray)
FORWARD(cuTexRefGetBorderColor) FORWARD(cuTexRefGetFilterMode) FORWARD(cuTexRefGetFlags) FORWARD(cuTexRefGetFormat)
FORWARD(cuTexRefGetMaxAnisotropy) FORWARD(cuTexRefSetAddress) FORWARD(cuTexRefSetAddress2D) FORWARD(cuTexRefSetAddressMode)
FORWARD(cuTexRefSetArray) FORWARD(cuTexRefSetBorderColor) FORWARD(cuTexRefSetFilterMode) FORWARD(cuTexRefSetFlags)
FORWARD(cuTexRefSetFormat) FORWARD(cuTexRefSetMaxAnisotropy) FORWARD(cuTexRefSetMipmapFilterMode)
FORWARD(cuTexRefSetMipmapLevelBias) FORWARD(cuTexRefSetMipmapLevelClamp)
