// The state on which instructions act.
#pragma once

#include <cstring>
#include <functional>
#include <optional>

#include "machine.h"
#include "races.h"

using Mask = u32;  // of lanes
constexpr Mask AllLanes = ~0u;

// Generic addresses of shared and local memory lie where the host has none.
constexpr u64 SharedWindow = u64(1) << 56, LocalWindow = u64(2) << 56;

template <class F> void eachLane(Mask lanes, F f) {
  for (; lanes; lanes &= lanes - 1) f(u32(__builtin_ctz(lanes)));
}

template <class T> T as(u64 bits) {
  if constexpr (sizeof(T) == 4) return __builtin_bit_cast(T, u32(bits));
  else return __builtin_bit_cast(T, bits);
}

// A card has one NaN in float32.
inline u64 bitsOf(float x) { return x != x ? 0x7fffffff : __builtin_bit_cast(u32, x); }
inline u64 bitsOf(double x) { return __builtin_bit_cast(u64, x); }

struct alignas(64) Register {
  u64 lanes[WarpSize];

  u64& operator[](u32 lane) { return lanes[lane]; }
  u64 operator[](u32 lane) const { return lanes[lane]; }
};

struct Warp;

struct Barrier {
  u32 arrived = 0;  // warps
  Clock clock;
};

struct Block {
  const Launch* launch;
  u32 id;
  std::vector<Warp> warps;
  std::vector<u8> shared;
  History history;
  Barrier barrier;
};

// Pending is shared memory that an asynchronous instruction is still using.
struct Pending {
  u32 address, bytes, group;
};

struct Warp {
  Block* block;
  u32 id;
  std::vector<Register> registers;
  Register carry;
  std::vector<u8> local;  // by lane
  u32 next[WarpSize];     // each lane's statement
  Mask present, live;
  Mask active;  // in the instruction that is running
  bool atBarrier;

  Clock clock;
  u32 time;
  std::vector<Pending> copies[WarpSize];
  u32 copyGroups[WarpSize];

  Register& operator[](int r) { return registers[r]; }

  // set gives a register f(lane) in the active lanes. f is called for the others too, which lets g++ use vectors.
  template <class F> void set(int r, F f) {
    Register result, &to = registers[r];
    const u64 lanes = active;
    for (u64 lane = 0; lane < WarpSize; lane++) result.lanes[lane] = f(lane);
    for (u64 lane = 0; lane < WarpSize; lane++) to.lanes[lane] ^= (to.lanes[lane] ^ result.lanes[lane]) & -(lanes >> lane & 1);
  }

  Accessor accessor(u32 lane) const { return {id, lane, time, clock}; }
  // release returns what a warp that waits for this one may rely on.
  Clock release() {
    Clock released = clock;
    released.seen[id] = time++;
    return released;
  }

  // shared checks the bounds and alignment of an access, but not its order.
  u8* shared(u32 address, u32 bytes) {
    if (address & (bytes - 1)) fail("misaligned access");
    if (address < FirstShared || u64(address) + bytes > block->shared.size()) fail("access outside shared memory");
    return &block->shared[address];
  }
  void landCopies(u32 lane, u32 beforeGroup);
};

using Action = std::function<void(Warp&)>;

struct Instruction {
  enum Kind : u8 {
    Plain,
    Polling,     // it may be part of a loop that waits for another thread, so it lets the others run
    Collective,  // it waits for the lanes in members, or for the whole warp
    Branch,
    Return,
    Exit
  };
  Action action;
  Kind kind = Plain;
  int members = -1;  // a register; for Return, that of the statement to go to
  int guard = -1;
  bool negated = false;
  u32 target = 0;
  u32 sharedWrite = 16;  // the bytes that a thread may write to shared memory at once
};

// Each returns no action for a statement that is not of its kind.
Instruction decodeArithmetic(Statement&), decodeMemory(Statement&), decodeSynchronisation(Statement&), decodeTensor(Statement&);

struct Program {
  Kernel kernel;
  std::vector<Instruction> code;
  u32 cellBytes = 16;
};

// Traffic is the bytes of global memory that warps load and store, and those of the whole sectors that hold them.
struct Traffic {
  u64 wanted, moved;
};
extern std::optional<Traffic> traffic;  // of this launch, if STAND_IN_TRAFFIC is set

// idlePolls counts the polls since any thread last changed memory.
extern u64 idlePolls;
