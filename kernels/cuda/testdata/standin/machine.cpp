// Runs one block at a time, with a fibre for each thread.

#include "machine.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "prelude.h"

std::map<uintptr_t, size_t> allocations;

// A kernel's shared memory, with room for an overrun to be seen as one.
alignas(16) float shared[2 * MostSharedBytes / 4];

// switchStack saves the callee-saved registers on this stack, and resumes another.
extern "C" void switchStack(void** from, void* to);
asm(R"(
  .text
  .hidden switchStack
  .globl switchStack
switchStack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace {

constexpr unsigned WarpSize = 32, MostThreads = 1024, StackBytes = (256 << 10) + 64;

struct Meeting {
  unsigned arrived, round;
};

struct Copy {
  float* to;
  float values[4];
  unsigned words, group;
};

struct Thread {
  unsigned id;
  void* stack;
  bool done;
  Meeting* waitingAt;
  unsigned waitingRound, groups;
  std::vector<Copy> copies;
  float* c;  // operands of a warp's instruction
  const unsigned *a, *b;
};

// Use is who touched a word of shared memory, and between which barriers.
struct Use {
  uint64_t writtenAt, readAt;
  unsigned writer, reader;
};
constexpr unsigned Several = ~0u;

alignas(64) char stacks[MostThreads][StackBytes];
Thread threads[MostThreads], *me;
Meeting barrier, warps[MostThreads / WarpSize];
Use uses[MostSharedBytes / 4];
uint64_t interval;  // between barriers, counted over all blocks
const Launch* running;
unsigned block;
void* scheduler;
std::string fault;

[[noreturn]] void fail(const char* what) {
  fault = std::string(what) + " in thread " + std::to_string(me->id) + " of block " + std::to_string(block);
  switchStack(&me->stack, scheduler);
  abort();
}

// meet waits for count threads. The last to come does the work.
template <class Work> void meet(Meeting& m, unsigned count, Work work) {
  me->waitingAt = &m, me->waitingRound = m.round;
  if (++m.arrived == count) {
    work();
    m.arrived = 0, m.round++;
  }
  switchStack(&me->stack, scheduler);
}

void useShared(size_t offset, size_t bytes, bool write) {
  if (offset + bytes > running->sharedBytes) fail("access outside shared memory");
  for (Use* use = uses + offset / 4; use < uses + (offset + bytes + 3) / 4; use++) {
    if ((use->writtenAt == interval && use->writer != me->id) || (write && use->readAt == interval && use->reader != me->id)) {
      fail("race on shared memory, with no barrier between two threads,");
    }
    if (write) {
      use->writtenAt = interval, use->writer = me->id;
    } else {
      use->reader = use->readAt == interval && use->reader != me->id ? Several : me->id, use->readAt = interval;
    }
  }
}

inline void access(const void* pointer, size_t bytes, bool write) {
  const uintptr_t address = uintptr_t(pointer);
  if (address - uintptr_t(stacks[me->id]) < StackBytes) return;
  if (address - uintptr_t(shared) < sizeof shared) return useShared(address - uintptr_t(shared), bytes, write);
  if (!isAllocated(address, bytes)) fail(write ? "out-of-bounds write" : "out-of-bounds read");
}

void start() {
  void* const* a = running->args;
  using P = void*;
  // The calling convention lets a function ignore extra arguments.
  reinterpret_cast<void (*)(P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P)>(running->code)(
      a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
  if (!me->copies.empty()) fail("exit with copies in flight");
  me->done = true;
  switchStack(&me->stack, scheduler);
}

void runBlock(const std::vector<unsigned>& order) {
  std::fill_n(shared, running->sharedBytes / 4, NAN);
  interval++, barrier = {};
  std::fill_n(warps, MostThreads / WarpSize, Meeting{});
  for (unsigned id : order) {
    // Under the six registers that switchStack pops is where it returns to.
    void** top = reinterpret_cast<void**>(stacks[id] + StackBytes) - 2;
    *top = reinterpret_cast<void*>(start);
    Thread& t = threads[id];
    t.id = id, t.stack = top - 6, t.done = false, t.waitingAt = nullptr, t.groups = 0, t.copies.clear();
  }
  for (size_t left = order.size(); left > 0;) {
    bool progress = false;
    for (unsigned id : order) {
      me = &threads[id];
      if (me->done || (me->waitingAt && me->waitingAt->round == me->waitingRound)) continue;
      switchStack(&scheduler, me->stack);
      if (!fault.empty()) return;
      progress = true, left -= me->done;
    }
    if (!progress) {
      fault = "a barrier or warp instruction that only some threads reach, in block " + std::to_string(block);
      return;
    }
  }
}

std::vector<unsigned> ordered(unsigned n, unsigned order) {
  std::vector<unsigned> ids(n);
  std::iota(ids.begin(), ids.end(), 0);
  if (order % 3 == 1) std::reverse(ids.begin(), ids.end());
  if (order % 3 == 2) std::shuffle(ids.begin(), ids.end(), std::minstd_rand(order));
  return ids;
}

Thread* myWarp() { return threads + me->id / WarpSize * WarpSize; }

float fromTF32(unsigned bits) { return __builtin_bit_cast(float, bits & ~0x1fffu); }

}  // namespace

bool isAllocated(uintptr_t address, size_t bytes) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return false;
  auto [start, size] = *--after;
  return address - start < size && bytes <= size - (address - start);
}

std::string execute(const Launch& launch, unsigned order) {
  running = &launch, fault.clear();
  const auto threadOrder = ordered(launch.threads, order);
  for (unsigned id : ordered(launch.blocks, order)) {
    block = id;
    runBlock(threadOrder);
    if (!fault.empty()) break;
  }
  return fault;
}

extern "C" {

StandInIndex standInThread() { return {me->id}; }
StandInIndex standInBlock() { return {block}; }
StandInIndex standInThreads() { return {running->threads}; }

void __syncthreads() {
  meet(barrier, running->threads, [] { interval++; });
}

float __shfl_xor_sync(unsigned mask, float x, unsigned distance) {
  if (mask != ~0u) fail("a shuffle of part of a warp");
  me->c = &x;
  meet(warps[me->id / WarpSize], WarpSize, [=] {
    for (unsigned lane = 0; lane < WarpSize; lane++) {
      if (lane < (lane ^ distance)) std::swap(*myWarp()[lane].c, *myWarp()[lane ^ distance].c);
    }
  });
  return x;
}

// The fragments of mma.m16n8k8 with .tf32, as the PTX ISA lays them out.
void standInMma(float* c, const unsigned* a, const unsigned* b) {
  me->c = c, me->a = a, me->b = b;
  meet(warps[me->id / WarpSize], WarpSize, [] {
    float left[16][8], right[8][8], product[16][8] = {};
    for (unsigned lane = 0; lane < WarpSize; lane++) {
      const unsigned group = lane >> 2, member = lane % 4, *a = myWarp()[lane].a, *b = myWarp()[lane].b;
      left[group][member] = fromTF32(a[0]), left[group + 8][member] = fromTF32(a[1]);
      left[group][member + 4] = fromTF32(a[2]), left[group + 8][member + 4] = fromTF32(a[3]);
      right[member][group] = fromTF32(b[0]), right[member + 4][group] = fromTF32(b[1]);
    }
    for (unsigned m = 0; m < 16; m++) {
      for (unsigned k = 0; k < 8; k++) {
        for (unsigned n = 0; n < 8; n++) product[m][n] += left[m][k] * right[k][n];
      }
    }
    for (unsigned lane = 0; lane < WarpSize; lane++) {
      for (unsigned i = 0; i < 4; i++) myWarp()[lane].c[i] += product[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
    }
  });
}

// A copy spoils its destination at once, and lands only when the thread waits for it.
void standInCopyAsync(float* to, const float* from, unsigned words, bool present) {
  if ((uintptr_t(to) | uintptr_t(from)) % (4 * words)) fail("misaligned copy");
  if (!isAllocated(uintptr_t(from), present ? 4 * words : 1)) fail("out-of-bounds copy");
  useShared(4 * (to - shared), 4 * words, true);
  Copy& copy = me->copies.emplace_back(Copy{to, {}, words, me->groups});
  if (present) std::copy_n(from, words, copy.values);
  std::fill_n(to, words, NAN);
}

void standInCommit() { me->groups++; }

void standInAwait(int pending) {
  auto copy = me->copies.begin();
  for (; copy != me->copies.end() && copy->group + pending < me->groups; ++copy) {
    useShared(4 * (copy->to - shared), 4 * copy->words, true);
    std::copy_n(copy->values, copy->words, copy->to);
  }
  me->copies.erase(me->copies.begin(), copy);
}

// The hooks that g++'s -fsanitize=thread,alignment calls.
#define HOOKS(bytes)                                            \
  void __tsan_read##bytes(void* p) { access(p, bytes, false); } \
  void __tsan_write##bytes(void* p) { access(p, bytes, true); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void* p, size_t bytes) { access(p, bytes, false); }
void __tsan_write_range(void* p, size_t bytes) { access(p, bytes, true); }
void __tsan_init() {}
void __ubsan_handle_type_mismatch_v1(void*, void*) { fail("misaligned access"); }
}
