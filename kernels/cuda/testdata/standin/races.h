// Finds races in shared memory by vector clocks (Flanagan and Freund, "FastTrack", 2009), with one clock for each warp.
#pragma once

#include <algorithm>
#include <utility>

#include "ptx.h"

constexpr u32 WarpSize = 32, MostWarps = 32;

// Clock is, for each warp, the time up to which its accesses come before ours.
struct Clock {
  u32 seen[MostWarps] = {};

  void join(const Clock& other) {
    for (u32 w = 0; w < MostWarps; w++) seen[w] = std::max(seen[w], other.seen[w]);
  }
};

// Accessor is a thread, or a warp as a whole, at a time.
struct Accessor {
  static constexpr u32 WholeWarp = WarpSize;
  u32 warp, lane, time;
  const Clock& clock;
};

// History is who last touched each cell of shared memory. Every write of a kernel covers whole cells.
class History {
 public:
  enum Writing : u8 { Stored, InFlight };

  void clear(u32 bytes, u32 cellBytes, u32 warpCount) {
    shift = __builtin_ctz(cellBytes), warps = warpCount;
    writes.assign((bytes >> shift) + 1, {});
    reads.resize(writes.size() * warps);
  }

  void read(u32 address, u32 bytes, const Accessor& by) {
    for (u32 cell = address >> shift; cell << shift < address + bytes; cell++) {
      follow(cell, by);
      if (!std::exchange(writes[cell].isRead, true)) std::fill_n(&reads[cell * warps], warps, Read{});
      Read& mine = reads[cell * warps + by.warp];
      const bool alone = mine.lane == by.lane || mine.time <= by.clock.seen[by.warp];
      mine = {by.time, alone ? by.lane : Accessor::WholeWarp};
    }
  }

  void write(u32 address, u32 bytes, const Accessor& by, Writing how) {
    for (u32 cell = address >> shift; cell << shift < address + bytes; cell++) {
      follow(cell, by);
      for (u32 w = 0; writes[cell].isRead && w < warps; w++) order(w, reads[cell * warps + w].lane, reads[cell * warps + w].time, by);
      writes[cell] = {by.time, u8(by.warp), u8(by.lane), how};
    }
  }

  // land ends a copy that was in flight.
  void land(u32 address, u32 bytes, u32 time) {
    for (u32 cell = address >> shift; cell << shift < address + bytes; cell++) writes[cell].time = time, writes[cell].how = Stored;
  }

 private:
  struct Write {
    u32 time;
    u8 warp, lane;
    Writing how;
    bool isRead;  // since; the cell's reads mean nothing otherwise
  };
  struct Read {
    u32 time : 26, lane : 6;
  };
  u32 shift, warps;
  std::vector<Write> writes;
  std::vector<Read> reads;  // by cell and warp

  static void order(u32 warp, u32 lane, u32 time, const Accessor& by) {
    if (time <= by.clock.seen[warp] || (warp == by.warp && lane == by.lane && lane != Accessor::WholeWarp)) return;
    fail("race on shared memory, with no barrier after another thread's access");
  }

  void follow(u32 cell, const Accessor& by) const {
    const Write& last = writes[cell];
    if (last.how == InFlight) fail("race on shared memory, with a copy that nobody has waited for");
    order(last.warp, last.lane, last.time, by);
  }
};
