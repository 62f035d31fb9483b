// What the driver asks of the machine that runs kernels.
#pragma once

#include <array>
#include <cstdlib>

#include "ptx.h"

constexpr int MostSharedBytes = 227 << 10;

struct Program;

// load throws a Fault that names the first instruction which the machine does not know.
std::shared_ptr<const Program> load(const char* ptx);
const Kernel& kernelOf(const Program&);

struct Extent {
  u32 x, y, z;

  u64 count() const { return u64(x) * y * z; }
};

struct Launch {
  std::shared_ptr<const Program> program;
  Extent blocks, threads;
  u32 sharedBytes;
  bool cooperative;       // all blocks are resident at once
  std::vector<u8> local;  // a thread's memory at its start, which holds the parameters
};

// The device's memory, as sizes by address.
extern std::map<uintptr_t, size_t> allocations;

bool isAllocated(uintptr_t address, size_t bytes);

// execute returns what went wrong, if anything. order picks the order of blocks, warps and lanes.
std::string execute(const Launch& launch, unsigned order);

inline long setting(const char* name, long fallback) {
  const char* text = getenv(name);
  return text && *text ? atol(text) : fallback;
}
