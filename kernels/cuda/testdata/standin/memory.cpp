// Loads, stores, atomics and asynchronous copies, each checked for bounds, alignment and races.

#include <set>

#include "warp.h"

std::map<uintptr_t, size_t> allocations;

namespace {

struct Range {
  u64 start = 0, size = 0;

  bool holds(u64 address, u64 bytes) const { return address - start < size && bytes <= size - (address - start); }
};

Range allocationAt(u64 address) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return {};
  --after;
  return {after->first, after->second};
}

enum Space { Generic, Global, Shared, Local };
enum Use { Reading, Writing, Atomic };

Space takeSpace(Statement& s) {
  if (s.choose({"global", "const"}) >= 0) return Global;
  if (s.choose({"shared", "shared::cta"}) >= 0) return Shared;
  return s.choose({"local", "param", "param::entry", "param::func"}) >= 0 ? Local : Generic;
}

void ignoreCacheHints(Statement& s) {
  s.ignore({"weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L1::evict_first", "L1::evict_last", "L2::64B", "L2::128B", "L2::256B"});
}

// takeOrdering reports whether other threads may use the memory at the same time.
bool takeOrdering(Statement& s) {
  s.ignore({"cta", "gpu", "sys"});
  return s.choose({"volatile", "relaxed", "acquire", "release", "acq_rel"}) >= 0;
}

// Memory finds the host's bytes for the lanes of one instruction.
class Memory {
 public:
  explicit Memory(Warp& warp) : w(warp) {}

  [[gnu::always_inline]] u8* at(Space space, u64 address, u32 bytes, u32 lane, Use use) {
    if (space == Generic) {
      space = address >> 56 == SharedWindow >> 56 ? Shared : address >> 56 == LocalWindow >> 56 ? Local : Global;
      if (space == Local) address -= LocalWindow;
    }
    if (address & (bytes - 1)) fail("misaligned access");
    if (space == Global) return global(address, bytes, use);
    if (space == Shared) return shared(address, bytes, lane, use);
    const u64 size = w.local.size() / WarpSize;
    if (!Range{0, size}.holds(address, bytes)) fail("access outside a thread's local memory");
    return &w.local[lane * size + address];
  }

  u8* global(u64 address, u32 bytes, Use use) {
    if (!last.holds(address, bytes)) find(address, bytes, use);
    return reinterpret_cast<u8*>(address);
  }

 private:
  Warp& w;
  Range last;

  u8* shared(u32 address, u32 bytes, u32 lane, Use use) {
    u8* found = w.shared(address, bytes);
    if (use == Reading) w.block->history.read(address, bytes, w.accessor(lane));
    if (use == Writing) w.block->history.write(address, bytes, w.accessor(lane), History::Stored);
    return found;
  }

  [[gnu::noinline]] void find(u64 address, u32 bytes, Use use) {
    if ((last = allocationAt(address)).holds(address, bytes)) return;
    for (const auto& variable : w.block->launch->program->kernel.globals) {
      if ((last = {u64(variable.data()), variable.size()}).holds(address, bytes)) return;
    }
    throw Fault(use == Reading ? "out-of-bounds read" : "out-of-bounds write");
  }
};

template <class Word> Action transfer(bool stores, Space space, Use use, Type t, const Operand& address, const std::vector<int>& values) {
  return [=, base = address.registers.at(0), offset = address.offset](Warp& w) {
    Memory memory(w);
    Word* places[WarpSize];
    const Register& bases = w[base];
    const u32 bytes = values.size() * sizeof(Word);
    eachLane(w.active, [&](u32 lane) { places[lane] = reinterpret_cast<Word*>(memory.at(space, bases[lane] + offset, bytes, lane, use)); });
    for (size_t i = 0; i < values.size(); i++) {
      Register& value = w[values[i]];
      if (stores) eachLane(w.active, [&](u32 lane) { places[lane][i] = value[lane]; });
      else eachLane(w.active, [&](u32 lane) { value[lane] = t.extend(places[lane][i]); });
    }
    if (stores) idlePolls = 0;
    if (traffic && space == Global) {
      std::set<u64> sectors, words;
      eachLane(w.active, [&](u32 lane) { sectors.insert(u64(places[lane]) / 32), words.insert(u64(places[lane])); });
      traffic->wanted += bytes * words.size(), traffic->moved += 32 * sectors.size();
    }
  };
}

Instruction loadOrStore(Statement& s) {
  const bool stores = s.name == "st", ordered = takeOrdering(s);
  const Space space = takeSpace(s);
  const Type t = s.takeType();
  ignoreCacheHints(s);
  s.choose({"v2", "v4"});
  const auto make = t.bits == 8 ? transfer<u8> : t.bits == 16 ? transfer<uint16_t> : t.bits == 32 ? transfer<u32> : transfer<u64>;
  Instruction in{make(stores, space, ordered ? Atomic : stores ? Writing : Reading, t, s.operands.at(!stores), s.vector(stores))};
  if (ordered && !stores) in.kind = Instruction::Polling;
  if (stores && (space == Shared || space == Generic)) in.sharedWrite = t.bits / 8 * s.vector(1).size();
  return in;
}

// atomicAdd is red.add.u32, by which blocks count themselves in.
Instruction atomicAdd(Statement& s) {
  takeOrdering(s);
  if (!s.take("add") || !s.take("u32")) return {};
  const auto action = [space = takeSpace(s), address = s.operands.at(0), term = s[1]](Warp& w) {
    eachLane(w.active, [&](u32 lane) {
      *reinterpret_cast<u32*>(Memory(w).at(space, w[address.registers[0]][lane] + address.offset, 4, lane, Atomic)) += w[term][lane];
    });
    idlePolls = 0;
  };
  return {action, Instruction::Polling};
}

// A copy's bytes arrive at once, but nobody may touch them until its thread has waited.
Instruction copyAsync(Statement& s, u32 bytes) {
  if (takeSpace(s) != Global || takeSpace(s) != Shared || s.operands.size() > 4) return {};
  ignoreCacheHints(s);
  Instruction in{[=, to = s.operands[0], from = s.operands[1], given = s[s.operands.size() - 1]](Warp& w) {
    Memory memory(w);
    eachLane(w.active, [&](u32 lane) {
      const u32 address = w[to.registers[0]][lane] + to.offset, present = w[given][lane];
      const u64 source = w[from.registers[0]][lane] + from.offset;
      if (source % bytes) throw Fault("misaligned copy");
      if (present > bytes) throw Fault("a copy of more than its size");
      u8* place = w.shared(address, bytes);
      w.block->history.write(address, bytes, w.accessor(lane), History::InFlight);
      memset(place, 0, bytes);
      if (present) memcpy(place, memory.global(source, present, Reading), present);
      w.copies[lane].push_back({address, bytes, w.copyGroups[lane]});
    });
  }};
  in.sharedWrite = bytes;
  return in;
}

Instruction copyGroup(Statement& s) {
  const int choice = s.choose({"commit_group", "wait_all", "wait_group"});
  if (choice < 0) return {};
  return {[choice, left = choice == 2 ? s[0] : -1](Warp& w) {
    eachLane(w.active, [&](u32 lane) {
      if (choice < 2) w.copyGroups[lane]++;
      if (choice > 0) w.landCopies(lane, w.copyGroups[lane] - std::min<u32>(w.copyGroups[lane], left < 0 ? 0 : w[left][lane]));
    });
  }};
}

// loadMatrices is ldmatrix. Lane 8m + r gives the address of row r of matrix m, which has 8×8 halves.
Instruction loadMatrices(Statement& s) {
  const bool transposed = s.take("trans");
  if (takeSpace(s) != Shared) return {};
  s.ignore({"sync", "aligned", "m8n8", "x1", "x2", "x4", "b16"});
  const auto action = [=, address = s.operands.at(1), values = s.vector(0)](Warp& w) {
    Memory memory(w);
    uint16_t* rows[WarpSize];
    for (u32 r = 0; r < 8 * values.size(); r++) {
      const u64 at = w[address.registers[0]][r] + address.offset;
      rows[r] = reinterpret_cast<uint16_t*>(memory.at(Shared, at, 16, Accessor::WholeWarp, Reading));
    }
    for (u32 m = 0; m < values.size(); m++) {
      for (u32 lane = 0; lane < WarpSize; lane++) {
        const u32 row = lane / 4, column = lane % 4 * 2;
        const u32 low = transposed ? rows[8 * m + column][row] : rows[8 * m + row][column];
        const u32 high = transposed ? rows[8 * m + column + 1][row] : rows[8 * m + row][column + 1];
        w[values[m]][lane] = high << 16 | low;
      }
    }
  };
  return {action, Instruction::Collective};
}

}  // namespace

bool isAllocated(uintptr_t address, size_t bytes) { return allocationAt(address).holds(address, bytes); }

void Warp::landCopies(u32 lane, u32 beforeGroup) {
  auto copy = copies[lane].begin();
  for (; copy != copies[lane].end() && copy->group < beforeGroup; ++copy) block->history.land(copy->address, copy->bytes, time);
  copies[lane].erase(copies[lane].begin(), copy);
}

Instruction decodeMemory(Statement& s) {
  if (s.name == "ld" || s.name == "st") return loadOrStore(s);
  if (s.name == "red") return atomicAdd(s);
  if (s.name == "ldmatrix") return loadMatrices(s);
  if (s.name == "prefetch") return s.modifiers.clear(), Instruction{[](Warp&) {}};
  if (s.name != "cp" || !s.take("async")) return {};
  return s.operands.size() < 3 ? copyGroup(s) : copyAsync(s, s.operands[2].offset);
}
