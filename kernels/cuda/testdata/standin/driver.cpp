// The driver's calls that mote makes, for one device with one stream.

#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <mutex>
#include <vector>

#include "machine.h"

struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {};
struct CUgraph_st {
  std::vector<Launch> launches;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUfunc_st {
  void* code;
  unsigned args, mostThreads, mostSharedBytes = 48 << 10;
};
struct CUmod_st {
  void* library;
  CUfunc_st function;
};

namespace {

std::mutex mutex;
CUctx_st context;
thread_local CUcontext current;
bool started;
int retained, runs;
size_t used;
std::map<uintptr_t, size_t> pinned;
std::vector<std::function<void()>> queue;
CUgraph capture;
CUresult broken;  // as on a GPU, a fault lasts as long as the context
std::string detail;

constexpr size_t Gap = 1 << 20;  // after each allocation

int architecture() { return setting("STAND_IN_ARCH", 90); }
size_t capacity() { return setting("STAND_IN_MEGABYTES", 4000) * 1000000; }
int sharedLimit() { return architecture() < 80 ? 64 << 10 : architecture() < 90 ? 163 << 10 : MostSharedBytes; }

void run(const Launch& launch, unsigned order) {
  if (!broken && !(detail = execute(launch, order)).empty()) broken = CUDA_ERROR_ILLEGAL_ADDRESS;
}

CUresult drain() {
  for (auto& work : queue) work();
  queue.clear();
  return broken;
}

bool isPinned(const void* host, size_t bytes) {
  auto after = pinned.upper_bound(uintptr_t(host));
  return after != pinned.begin() && (--after, uintptr_t(host) + bytes <= after->first + after->second);
}

CUresult enqueue(bool valid, std::function<void()> work) {
  if (valid) queue.push_back(work);
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

#define STARTED              \
  std::lock_guard lock(mutex); \
  if (!started) return CUDA_ERROR_NOT_INITIALIZED
#define IN_CONTEXT                                                     \
  STARTED;                                                             \
  if (current != &context || !retained) return CUDA_ERROR_INVALID_CONTEXT; \
  if (broken) return broken
#define NOT_CAPTURING \
  IN_CONTEXT;         \
  if (capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
#define ANSWER(pointer, value) return *(pointer) = (value), CUDA_SUCCESS

CUresult cuInit(unsigned) {
  std::lock_guard lock(mutex);
  started = setting("STAND_IN_DEVICES", 1) > 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}
// The real NVRTC asks any driver in the process for this.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuDriverGetVersion(int* version) { ANSWER(version, setting("STAND_IN_DRIVER", 13000)); }
CUresult cuGetErrorString(CUresult code, const char** text) { ANSWER(text, code == CUDA_ERROR_ILLEGAL_ADDRESS ? detail.c_str() : "refused"); }

CUresult cuDeviceGetCount(int* count) { STARTED; ANSWER(count, setting("STAND_IN_DEVICES", 1)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  STARTED;
  if (ordinal < 0 || ordinal >= setting("STAND_IN_DEVICES", 1)) return CUDA_ERROR_INVALID_DEVICE;
  ANSWER(device, ordinal);
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return strncpy(name, "stand-in", size), CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: ANSWER(value, architecture() / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: ANSWER(value, architecture() % 10);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: ANSWER(value, setting("STAND_IN_PROCESSORS", 132));
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: ANSWER(value, sharedLimit());
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* c, CUdevice device) {
  STARTED;
  if (device == setting("STAND_IN_BUSY", -1)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  retained++;
  ANSWER(c, &context);
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  STARTED;
  if (--retained > 0) return CUDA_SUCCESS;
  const bool leaked = !broken && (!allocations.empty() || !pinned.empty());
  queue.clear(), allocations.clear(), pinned.clear(), used = 0, broken = CUDA_SUCCESS;
  return leaked ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext c) { STARTED; ANSWER(&current, c); }

CUresult cuMemGetInfo(size_t* free, size_t* total) { IN_CONTEXT; *total = capacity(); ANSWER(free, capacity() - used); }
CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  NOT_CAPTURING;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > capacity() - used) return CUDA_ERROR_OUT_OF_MEMORY;
  void* start = mmap(nullptr, bytes + Gap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(start, 0xff, bytes);
  allocations[uintptr_t(start)] = bytes, used += bytes;
  ANSWER(pointer, CUdeviceptr(start));
}
CUresult cuMemFree(CUdeviceptr pointer) {
  NOT_CAPTURING;
  if (drain() || !allocations.count(pointer)) return broken ? broken : CUDA_ERROR_INVALID_VALUE;
  munmap(reinterpret_cast<void*>(pointer), allocations[pointer] + Gap);
  used -= allocations[pointer], allocations.erase(pointer);
  return CUDA_SUCCESS;
}
CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  NOT_CAPTURING;
  pinned[uintptr_t(*pointer = malloc(bytes))] = bytes;
  return CUDA_SUCCESS;
}
CUresult cuMemFreeHost(void* pointer) {
  NOT_CAPTURING;
  return pinned.erase(uintptr_t(pointer)) ? (free(pointer), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t words, CUstream) {
  NOT_CAPTURING;
  return enqueue(isAllocated(to, 4 * words), [=] { std::fill_n(reinterpret_cast<unsigned*>(to), words, value); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  NOT_CAPTURING;
  return enqueue(isAllocated(to, bytes) && isPinned(from, bytes), [=] { memcpy(reinterpret_cast<void*>(to), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  NOT_CAPTURING;
  return enqueue(isAllocated(from, bytes) && isPinned(to, bytes), [=] { memcpy(to, reinterpret_cast<void*>(from), bytes); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { IN_CONTEXT; ANSWER(stream, new CUstream_st); }
CUresult cuStreamDestroy(CUstream stream) { IN_CONTEXT; return delete stream, CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { NOT_CAPTURING; return drain(); }

CUresult cuEventCreate(CUevent* event, unsigned) { IN_CONTEXT; ANSWER(event, new CUevent_st); }
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; return delete event, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { NOT_CAPTURING; return CUDA_SUCCESS; }
CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) {
  IN_CONTEXT;
  if (!queue.empty()) return CUDA_ERROR_NOT_READY;
  ANSWER(milliseconds, 0);
}

// An image is its size, and then a shared library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  NOT_CAPTURING;
  char path[] = "/tmp/stand-in-XXXXXX";
  const auto* size = static_cast<const int64_t*>(image);
  const int file = mkstemp(path);
  void* library = write(file, size + 1, *size) == *size ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  close(file), unlink(path);
  if (!library) return fprintf(stderr, "%s\n", dlerror()), CUDA_ERROR_INVALID_IMAGE;
  ANSWER(module, new CUmod_st{library});
}
CUresult cuModuleUnload(CUmodule module) {
  NOT_CAPTURING;
  drain(), dlclose(module->library), delete module;
  return broken;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  IN_CONTEXT;
  const auto* facts = static_cast<const unsigned*>(dlsym(module->library, "standInFacts"));
  module->function = {dlsym(module->library, name), facts[0], facts[1]};
  if (!module->function.code || facts[0] > MostArgs) return CUDA_ERROR_NOT_FOUND;
  if (int(facts[2]) != architecture()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  ANSWER(function, &module->function);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  IN_CONTEXT;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > sharedLimit()) return CUDA_ERROR_INVALID_VALUE;
  ANSWER(&function->mostSharedBytes, value);
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY, unsigned blockZ,
                        unsigned sharedBytes, CUstream, void** args, void**) {
  IN_CONTEXT;
  if (gridY * gridZ * blockY * blockZ != 1) return CUDA_ERROR_NOT_SUPPORTED;
  if (blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > 1024 || threads > f->mostThreads || sharedBytes > f->mostSharedBytes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Launch launch{f->code, blocks, threads, sharedBytes, {}};
  for (unsigned i = 0; i < f->args; i++) launch.args[i] = *static_cast<void**>(args[i]);
  if (capture) return capture->launches.push_back(launch), CUDA_SUCCESS;
  return enqueue(true, [=] { run(launch, 0); });
}

CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) { NOT_CAPTURING; ANSWER(&capture, new CUgraph_st); }
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) {
  IN_CONTEXT;
  *graph = capture, capture = nullptr;
  return *graph ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long) { IN_CONTEXT; ANSWER(exec, new CUgraphExec_st{*graph}); }
CUresult cuGraphDestroy(CUgraph graph) { IN_CONTEXT; return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec exec) { IN_CONTEXT; return delete exec, CUDA_SUCCESS; }
CUresult cuGraphLaunch(CUgraphExec exec, CUstream) {
  NOT_CAPTURING;
  const int number = ++runs;
  return enqueue(true, [number, launches = exec->launches] {
    if (number == setting("STAND_IN_FAIL_AT", 0)) broken = CUDA_ERROR_ECC_UNCORRECTABLE;
    for (const Launch& launch : launches) run(launch, number);
  });
}
