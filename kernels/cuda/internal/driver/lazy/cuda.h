// CUDA 13 changed five signatures that gorgonia.org/cu calls, and renamed a function to one that drivers
// before 12.8 lack. Every driver still exports the old ones.
#include_next <cuda.h>

#if CUDA_VERSION >= 13000 && !defined(MOTE_OLD_SIGNATURES)
#define MOTE_OLD_SIGNATURES
#undef cuCtxCreate
#undef cuEventElapsedTime
#undef cuMemAdvise
#undef cuMemPrefetchAsync
#undef cuGraphAddDependencies
#undef cuGraphGetEdges
#define cuCtxCreate cuCtxCreate_v2
CUresult cuCtxCreate(CUcontext *, unsigned int, CUdevice);
CUresult cuEventElapsedTime(float *, CUevent, CUevent);
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode *, const CUgraphNode *, size_t);
CUresult cuGraphGetEdges(CUgraph, CUgraphNode *, CUgraphNode *, size_t *);
#endif
