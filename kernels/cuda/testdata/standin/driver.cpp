// The driver's calls that mote makes, for one device.

#include <cuda.h>
#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <set>

#include "machine.h"
#include "schedule.h"

struct CUctx_st {};
struct CUgraph_st {
  Tasks nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  bool blocking;  // whether it and the default stream wait for each other
  Tasks last;     // what its next work waits for
};
struct CUevent_st {
  bool timed;
  Tasks last;
};
struct CUfunc_st {
  std::shared_ptr<const Program> program;
  unsigned mostSharedBytes;
};
struct CUmod_st {
  CUfunc_st function;
};

namespace {

std::mutex mutex;
CUctx_st context;
thread_local CUcontext current;
bool started;
int retained, runs, waits;
size_t used;
std::map<uintptr_t, size_t> pinned;
CUstream_st defaultStream{true};
std::set<CUstream> streams{&defaultStream};
Tasks unfinished;
CUresult broken;  // as on a GPU, a fault lasts as long as the context
std::string detail;

constexpr size_t Gap = 1 << 20;  // after each allocation

int architecture() { return setting("STAND_IN_ARCH", 90); }
size_t capacity() { return setting("STAND_IN_MEGABYTES", 4000) * 1000000; }
bool isDataCentre() { return architecture() == 80 || architecture() == 90; }
int sharedLimit() { return architecture() < 80 ? 64 << 10 : !isDataCentre() ? 99 << 10 : architecture() < 90 ? 163 << 10 : MostSharedBytes; }
int reservedShared() { return architecture() < 80 ? 0 : 1024; }  // for each block
int threadLimit() { return architecture() < 80 ? 1024 : isDataCentre() ? 2048 : 1536; }
long processors() { return setting("STAND_IN_PROCESSORS", 132); }

unsigned staticShared(const Program& program) { return kernelOf(program).dynamicShared - FirstShared; }

void run(const Launch& launch, unsigned order) {
  if (!broken && !(detail = execute(launch, order)).empty()) broken = CUDA_ERROR_ILLEGAL_ADDRESS;
}

// finish runs the goals and what they wait for, and nothing else.
CUresult finish(const Tasks& goals) {
  for (const auto& task : plan(goals, waits += !allDone(goals))) {
    task->action(task->number);
    *task = {nullptr, {}, task->number, true};
  }
  unfinished.erase(std::remove_if(unfinished.begin(), unfinished.end(), [](auto& task) { return task->done; }), unfinished.end());
  return broken;
}

CUresult drain() { return finish(unfinished); }

// poll finds work unfinished, and then lets it run, so that a loop of polls ends.
CUresult poll(const Tasks& goals) { return allDone(goals) ? CUDA_SUCCESS : (finish(goals), CUDA_ERROR_NOT_READY); }

bool isPinned(const void* host, size_t bytes) {
  auto after = pinned.upper_bound(uintptr_t(host));
  return after != pinned.begin() && (--after, uintptr_t(host) + bytes <= after->first + after->second);
}

CUstream orDefault(CUstream stream) { return stream ? stream : &defaultStream; }

void append(Tasks& tasks, const Tasks& more) { tasks.insert(tasks.end(), more.begin(), more.end()); }

CUresult enqueue(CUstream stream, std::function<void(unsigned)> action) {
  if (!action) return CUDA_ERROR_INVALID_VALUE;
  if (!streams.count(stream = orDefault(stream))) return CUDA_ERROR_INVALID_HANDLE;
  for (CUstream other : streams) {
    const bool oneIsDefault = (stream == &defaultStream) != (other == &defaultStream);
    if (oneIsDefault && stream->blocking && other->blocking) append(stream->last, other->last);
  }
  stream->last = {newTask(action, stream->last)};
  append(unfinished, stream->last);
  return CUDA_SUCCESS;
}

std::shared_ptr<Task> taskOf(CUgraph graph, CUgraphNode node) { return graph->nodes.at(uintptr_t(node) - 1); }

CUresult addNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, std::function<void(unsigned)> action) {
  if (!action || std::set(after, after + count).size() < count) return CUDA_ERROR_INVALID_VALUE;
  Tasks earlier;
  for (size_t i = 0; i < count; i++) earlier.push_back(taskOf(graph, after[i]));
  graph->nodes.push_back(newTask(action, earlier));
  *node = CUgraphNode(graph->nodes.size());
  return CUDA_SUCCESS;
}

// launching returns the action of a launch, or none if a card would refuse it.
std::function<void(unsigned)> launching(const CUDA_KERNEL_NODE_PARAMS& p, bool cooperative = false) {
  const Kernel& kernel = kernelOf(*p.func->program);
  Launch launch{p.func->program, {p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes, cooperative};
  if (launch.blocks.count() < 1 || p.gridDimX > INT32_MAX || std::max(p.gridDimY, p.gridDimZ) > UINT16_MAX) return nullptr;
  if (launch.threads.count() < 1 || launch.threads.count() > kernel.mostThreads || p.sharedMemBytes > p.func->mostSharedBytes) return nullptr;
  launch.local.assign(kernel.localBytes, 0xff);
  for (size_t i = 0; i < kernel.parameters.size(); i++) memcpy(&launch.local[kernel.parameters[i].at], p.kernelParams[i], kernel.parameters[i].bytes);
  return [=](unsigned order) { run(launch, order); };
}

// Side is one end of a copy of rows. Host memory must be pinned, or else the copy would not be asynchronous.
struct Side {
  bool onHost;
  uintptr_t start;
  size_t pitch;

  bool holds(size_t width, size_t rows) const {
    const size_t bytes = (rows - 1) * pitch + width;
    return width <= pitch && (onHost ? isPinned(reinterpret_cast<void*>(start), bytes) : isAllocated(start, bytes));
  }
  void* row(size_t i) const { return reinterpret_cast<void*>(start + i * pitch); }
};

CUresult copy(Side to, Side from, size_t width, size_t rows, CUstream stream) {
  if (width == 0 || rows == 0) return CUDA_SUCCESS;
  if (!to.holds(width, rows) || !from.holds(width, rows)) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=](unsigned) {
    if (!to.holds(width, rows) || !from.holds(width, rows)) broken = CUDA_ERROR_ILLEGAL_ADDRESS, detail = "a copy outlived its memory";
    for (size_t i = 0; i < rows && !broken; i++) memcpy(to.row(i), from.row(i), width);
  });
}

}  // namespace

#define STARTED              \
  std::lock_guard lock(mutex); \
  if (!started) return CUDA_ERROR_NOT_INITIALIZED
#define IN_CONTEXT                                                     \
  STARTED;                                                             \
  if (current != &context || !retained) return CUDA_ERROR_INVALID_CONTEXT; \
  if (broken) return broken
#define ANSWER(pointer, value) return *(pointer) = (value), CUDA_SUCCESS

CUresult cuInit(unsigned) {
  std::lock_guard lock(mutex);
  started = setting("STAND_IN_DEVICES", 1) > 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}
// The real NVRTC asks any driver in the process for this.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuDriverGetVersion(int* version) { ANSWER(version, setting("STAND_IN_DRIVER", 13000)); }
CUresult cuGetErrorString(CUresult code, const char** text) { ANSWER(text, code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_INVALID_PTX ? detail.c_str() : "refused"); }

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
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: ANSWER(value, processors());
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: ANSWER(value, sharedLimit());
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: ANSWER(value, sharedLimit() + reservedShared());
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: ANSWER(value, threadLimit());
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: ANSWER(value, architecture() < 80 ? 32 : isDataCentre() ? 2 : 64);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: ANSWER(value, 1980000);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: ANSWER(value, 2619000);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: ANSWER(value, 5120);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: ANSWER(value, 50 << 20);
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT: ANSWER(value, !isDataCentre());
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED: ANSWER(value, 1);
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
  broken = CUDA_ERROR_DEINITIALIZED, drain();
  allocations.clear(), pinned.clear(), used = 0, broken = CUDA_SUCCESS;
  return leaked ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext c) { STARTED; ANSWER(&current, c); }

CUresult cuMemGetInfo(size_t* free, size_t* total) { IN_CONTEXT; *total = capacity(); ANSWER(free, capacity() - used); }
CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  IN_CONTEXT;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > capacity() - used) return CUDA_ERROR_OUT_OF_MEMORY;
  void* start = mmap(nullptr, bytes + Gap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(start, 0xff, bytes);
  allocations[uintptr_t(start)] = bytes, used += bytes;
  ANSWER(pointer, CUdeviceptr(start));
}
CUresult cuMemFree(CUdeviceptr pointer) {
  IN_CONTEXT;
  if (drain() || !allocations.count(pointer)) return broken ? broken : CUDA_ERROR_INVALID_VALUE;
  munmap(reinterpret_cast<void*>(pointer), allocations[pointer] + Gap);
  used -= allocations[pointer], allocations.erase(pointer);
  return CUDA_SUCCESS;
}
CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  IN_CONTEXT;
  pinned[uintptr_t(*pointer = malloc(bytes))] = bytes;
  return CUDA_SUCCESS;
}
CUresult cuMemFreeHost(void* pointer) {
  IN_CONTEXT;
  return pinned.erase(uintptr_t(pointer)) ? (free(pointer), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned) { return cuMemAllocHost(pointer, bytes); }
CUresult cuMemHostRegister(void* start, size_t bytes, unsigned) {
  IN_CONTEXT;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  const auto next = pinned.lower_bound(uintptr_t(start));
  if (isPinned(start, 1) || (next != pinned.end() && next->first < uintptr_t(start) + bytes)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  ANSWER(&pinned[uintptr_t(start)], bytes);
}
CUresult cuMemHostUnregister(void* start) {
  IN_CONTEXT;
  return pinned.erase(uintptr_t(start)) ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t words, CUstream stream) {
  IN_CONTEXT;
  if (!isAllocated(to, 4 * words)) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=](unsigned) { std::fill_n(reinterpret_cast<unsigned*>(to), broken ? 0 : words, value); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  return copy({false, to, bytes}, {true, uintptr_t(from), bytes}, bytes, 1, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  return copy({true, uintptr_t(to), bytes}, {false, from, bytes}, bytes, 1, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  return copy({false, to, bytes}, {false, from, bytes}, bytes, 1, stream);
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* p, CUstream stream) {
  IN_CONTEXT;
  const auto side = [](CUmemorytype type, const void* host, CUdeviceptr device, size_t x, size_t y, size_t pitch) {
    return Side{type == CU_MEMORYTYPE_HOST, (type == CU_MEMORYTYPE_HOST ? uintptr_t(host) : uintptr_t(device)) + y * pitch + x, pitch};
  };
  if (std::max(p->dstPitch, p->srcPitch) > INT32_MAX) return CUDA_ERROR_INVALID_VALUE;
  return copy(side(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstXInBytes, p->dstY, p->dstPitch),
              side(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcXInBytes, p->srcY, p->srcPitch), p->WidthInBytes, p->Height, stream);
}

CUresult cuCtxSynchronize() { IN_CONTEXT; return drain(); }
CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) { IN_CONTEXT; *least = 0; ANSWER(greatest, -5); }
CUresult cuStreamCreate(CUstream* stream, unsigned flags) { IN_CONTEXT; ANSWER(stream, *streams.insert(new CUstream_st{!flags}).first); }
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int) { return cuStreamCreate(stream, flags); }
CUresult cuStreamDestroy(CUstream stream) { IN_CONTEXT; return streams.erase(stream), delete stream, CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) { IN_CONTEXT; return finish(orDefault(stream)->last); }
CUresult cuStreamQuery(CUstream stream) { IN_CONTEXT; return poll(orDefault(stream)->last); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  IN_CONTEXT;
  stream = orDefault(stream);
  append(stream->last, event->last);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) { IN_CONTEXT; ANSWER(event, new CUevent_st{!(flags & CU_EVENT_DISABLE_TIMING)}); }
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; return delete event, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  IN_CONTEXT;
  stream = orDefault(stream);
  ANSWER(&event->last, stream->last);
}
CUresult cuEventSynchronize(CUevent event) { IN_CONTEXT; return finish(event->last); }
CUresult cuEventQuery(CUevent event) { IN_CONTEXT; return poll(event->last); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  IN_CONTEXT;
  if (!start->timed || !end->timed) return CUDA_ERROR_INVALID_HANDLE;
  if (!allDone(start->last) || !allDone(end->last)) return CUDA_ERROR_NOT_READY;
  ANSWER(milliseconds, 0);
}

// An image is PTX.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  IN_CONTEXT;
  try {
    const auto program = load(static_cast<const char*>(image));
    if (kernelOf(*program).architecture != architecture()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    ANSWER(module, (new CUmod_st{{program, (48 << 10) - staticShared(*program)}}));
  } catch (const std::exception& failure) {
    detail = failure.what();
    return CUDA_ERROR_INVALID_PTX;
  }
}
CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  drain(), delete module;
  return broken;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  IN_CONTEXT;
  if (kernelOf(*module->function.program).name != name) return CUDA_ERROR_NOT_FOUND;
  ANSWER(function, &module->function);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  IN_CONTEXT;
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return CUDA_SUCCESS;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  if (value + int(staticShared(*function->program)) > sharedLimit()) return CUDA_ERROR_INVALID_VALUE;
  ANSWER(&function->mostSharedBytes, value);
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY, unsigned blockZ,
                        unsigned sharedBytes, CUstream stream, void** args, void**) {
  IN_CONTEXT;
  return enqueue(stream, launching({f, blocks, gridY, gridZ, threads, blockY, blockZ, sharedBytes, args}));
}
CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY, unsigned blockZ,
                                   unsigned sharedBytes, CUstream stream, void** args) {
  IN_CONTEXT;
  const unsigned byThreads = threadLimit() / std::max(threads * blockY * blockZ, 1u);
  const unsigned byShared = (sharedLimit() + reservedShared()) / std::max(sharedBytes + staticShared(*f->program) + reservedShared(), 1u);
  if (long(blocks) * gridY * gridZ > processors() * std::min(byThreads, byShared)) return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  return enqueue(stream, launching({f, blocks, gridY, gridZ, threads, blockY, blockZ, sharedBytes, args}, true));
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { IN_CONTEXT; ANSWER(graph, new CUgraph_st); }
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const CUDA_KERNEL_NODE_PARAMS* p) {
  IN_CONTEXT;
  return addNode(node, graph, after, count, launching(*p));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long) { IN_CONTEXT; ANSWER(exec, new CUgraphExec_st{*graph}); }
CUresult cuGraphDestroy(CUgraph graph) { IN_CONTEXT; return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec exec) { IN_CONTEXT; return delete exec, CUDA_SUCCESS; }
CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  IN_CONTEXT;
  return enqueue(stream, [number = ++runs, nodes = exec->nodes](unsigned) {
    if (number == setting("STAND_IN_FAIL_AT", 0)) broken = CUDA_ERROR_ECC_UNCORRECTABLE;
    for (const auto& node : plan(nodes, number)) node->action(number);
  });
}
