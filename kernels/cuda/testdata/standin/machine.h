// What the driver asks of the machine that runs kernels.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

constexpr int MostArgs = 16, MostSharedBytes = 227 << 10;

struct Launch {
  void* code;
  unsigned blocks, threads, sharedBytes;
  void* args[MostArgs];
};

// The device's memory, as sizes by address.
extern std::map<uintptr_t, size_t> allocations;

bool isAllocated(uintptr_t address, size_t bytes);

// execute returns what went wrong, if anything. order picks the order of threads and blocks.
std::string execute(const Launch& launch, unsigned order);

inline long setting(const char* name, long fallback) {
  const char* text = getenv(name);
  return text && *text ? atol(text) : fallback;
}
