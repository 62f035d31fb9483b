// Barriers, fences, and the instructions by which a warp's lanes exchange values.

#include "warp.h"

namespace {

constexpr u64 Undefined = ~u64(0);  // a NaN of either size

// blockBarrier is bar.sync, bar.arrive and bar.red. Without a count it needs every thread, even one that has exited.
Instruction blockBarrier(Statement& s) {
  s.ignore({"cta", "aligned", "u32", "pred"});
  const int mode = s.choose({"sync", "arrive", "red"}), reduction = s.choose({"popc", "or", "and"});
  const bool waits = mode != 1, reduces = mode == 2;
  const int number = s[reduces], count = s.operands.size() > 1u + 2 * reduces ? s[1 + reduces] : -1;
  const auto action = [=, result = s[0], vote = s[s.operands.size() - 1]](Warp& w) {
    if (w.uniform(number) >= std::size(w.block->barriers)) throw Fault("a block has only 16 barriers");
    Barrier& barrier = w.block->barriers[w.uniform(number)];
    const u32 needed = count < 0 ? w.block->warps.size() * WarpSize : w.uniform(count);
    if (needed % WarpSize) throw Fault("a barrier for part of a warp");
    barrier.clock.join(w.release());
    if (reduces) eachLane(w.active, [&](u32 lane) { barrier.votes += (w[vote][lane] & 1) != (reduction == 2); });
    if ((w.atBarrier = waits)) {
      barrier.waiters.push_back([=, &w](const Barrier& passed) {
        w.clock.join(passed.clock);
        w.atBarrier = false;
        if (reduces) std::fill_n(w[result].lanes, WarpSize, reduction == 0 ? passed.votes : (passed.votes > 0) == (reduction == 1));
      });
    }
    if ((barrier.arrived += WarpSize) < needed) return;
    for (const auto& waiter : barrier.waiters) waiter(barrier);
    barrier = {};
  };
  return {action, Instruction::Collective};
}

Instruction shuffle(Statement& s) {
  enum { Up, Down, Butterfly, Index };
  const int mode = s.choose({"up", "down", "bfly", "idx"});
  s.ignore({"sync", "b32"});
  const auto action = [=, results = s.vector(0), a = s[1], b = s[2], c = s[3], members = s[4]](Warp& w) {
    const Register values = w[a];
    eachLane(w.active, [&](int lane) {
      const int by = w[b][lane] & 31, segment = w[c][lane] >> 8 & 31, first = lane & segment, last = first | (w[c][lane] & 31 & ~segment);
      const int wanted = mode == Up ? lane - by : mode == Down ? lane + by : mode == Butterfly ? lane ^ by : first | (by & ~segment);
      const bool inRange = mode == Up ? wanted >= last : wanted <= last;
      const int source = inRange ? wanted : lane;
      w[results[0]][lane] = (w.active & w[members][lane]) >> source & 1 ? values[source] : Undefined;
      if (results.size() > 1) w[results[1]][lane] = inRange;
    });
  };
  return {action, Instruction::Collective, s[4]};
}

Instruction vote(Statement& s) {
  const int mode = s.choose({"ballot", "any", "all"});
  s.ignore({"sync", "b32", "pred"});
  const auto action = [=, result = s[0], predicate = s[1], members = s[2]](Warp& w) {
    Mask ayes = 0;
    eachLane(w.active, [&](u32 lane) { ayes |= (w[predicate][lane] & 1) << lane; });
    w.set(result, [&](u32 lane) -> u64 {
      const Mask voters = w[members][lane] & w.active;
      return mode == 0 ? ayes & voters : mode == 1 ? (ayes & voters) != 0 : (ayes & voters) == voters;
    });
  };
  return {action, Instruction::Collective, s[2]};
}

Instruction elect(Statement& s) {
  s.take("sync");
  const auto action = [results = s.vector(0)](Warp& w) {
    w.set(results.at(0), [&](u32) { return w.leader(); });
    w.set(results.at(1), [&](u32 lane) { return lane == w.leader(); });
  };
  return {action, Instruction::Collective, s[1]};
}

// eachBarrier calls f(warp, lane, mbarrier) for the active lanes. A generic address has the shared one as its low word.
template <class F> Action eachBarrier(const Operand& address, F f) {
  return [=](Warp& w) {
    eachLane(w.active, [&](u32 lane) {
      const auto found = w.block->memoryBarriers.find(w[address.registers[0]][lane] + address.offset);
      if (found == w.block->memoryBarriers.end()) throw Fault("an mbarrier that was not initialised");
      f(w, lane, found->second);
    });
  };
}

Instruction initialiseBarrier(Statement& s) {
  return {[address = s.operands.at(0), count = s[1]](Warp& w) {
    eachLane(w.active, [&](u32 lane) {
      const u32 at = w[address.registers[0]][lane] + address.offset, expected = w[count][lane];
      w.shared(at, 8);
      w.block->memoryBarriers[at] = {expected, expected};
    });
  }};
}

Instruction arriveAtBarrier(Statement& s) {
  const bool expects = s.take("expect_tx");
  return {eachBarrier(s.operands.at(1), [=, state = s[0], count = s.operands.size() > 2 ? s[2] : -1](Warp& w, u32 lane, MemoryBarrier& barrier) {
    const u32 n = count < 0 ? 1 : w[count][lane];
    w[state][lane] = barrier.phase;
    barrier.update(w.release(), expects ? 1 : n, expects ? n : 0);
  })};
}

// awaitBarrier is try_wait, which here always waits until it can succeed.
Instruction awaitBarrier(Statement& s) {
  const bool byParity = s.take("parity");
  const auto action = eachBarrier(s.operands.at(1), [=, result = s[0], phase = s[2]](Warp& w, u32 lane, MemoryBarrier& barrier) {
    if (byParity ? (w[phase][lane] ^ barrier.phase) & 1 : w[phase][lane] < barrier.phase) {
      w.clock.join(barrier.completed);
      w[result][lane] = true;
    } else {
      w.stalled |= 1u << lane;
    }
  });
  return {action, Instruction::Stalling};
}

Instruction memoryBarrier(Statement& s) {
  s.ignore({"shared", "shared::cta", "b64", "cta", "release", "acquire", "relaxed"});
  if (s.take("init")) return initialiseBarrier(s);
  if (s.take("arrive")) return arriveAtBarrier(s);
  if (s.take("try_wait")) return awaitBarrier(s);
  if (!s.take("expect_tx")) return {};
  return {eachBarrier(s.operands.at(0), [bytes = s[1]](Warp& w, u32 lane, MemoryBarrier& barrier) { barrier.update({}, 0, u32(w[bytes][lane])); })};
}

// arriveAfterCopies is cp.async.mbarrier.arrive.
Instruction arriveAfterCopies(Statement& s) {
  s.ignore({"async", "mbarrier", "arrive", "shared", "shared::cta", "b64"});
  return {eachBarrier(s.operands.at(0), [counts = s.take("noinc")](Warp& w, u32 lane, MemoryBarrier& barrier) {
    w.landCopies(lane, ~0u);
    barrier.update(w.release(), counts, 0);
  })};
}

void fenceProxies(Warp& w) {
  const Clock now = w.release();
  for (u32 other = 0; other < MostWarps; other++) w.clock.fenced[other] = std::max(w.clock.fenced[other], now.seen[other]);
}

}  // namespace

void MemoryBarrier::update(const Clock& released, s64 arrivals, s64 moreBytes) {
  gathering.join(released);
  pending -= arrivals, bytes += moreBytes;
  if (pending < 0) throw Fault("more arrivals than an mbarrier expects");
  if (pending == 0 && bytes == 0) pending = expected, completed = gathering, phase++;
}

Instruction decodeSynchronisation(Statement& s) {
  const auto anyForm = [&](Instruction in) { return s.modifiers.clear(), in; };
  const auto begins = [&](const char* text) { return s.opcode.rfind(text, 0) == 0; };
  const Action nothing = [](Warp&) {};
  if (s.opcode == "bar.warp.sync") return anyForm({[](Warp& w) { w.clock = w.release(); }, Instruction::Collective, s[0]});
  if (s.name == "bar" || s.name == "barrier") return blockBarrier(s);
  if (s.name == "shfl") return shuffle(s);
  if (s.name == "vote") return vote(s);
  if (s.name == "elect") return elect(s);
  if (s.name == "activemask") return anyForm({[result = s[0]](Warp& w) { w.set(result, [&](u32) { return w.active; }); }});
  if (s.name == "mbarrier") return memoryBarrier(s);
  if (begins("cp.async.mbarrier.arrive")) return arriveAfterCopies(s);
  if (begins("fence.proxy.async")) return anyForm({fenceProxies});
  if (s.name == "setmaxnreg") return anyForm({nothing, Instruction::Collective});
  if (s.name == "nanosleep") return anyForm({nothing, Instruction::Polling});
  // Global memory is always coherent here, and a launch ends before the next begins.
  if (s.name == "fence" || s.name == "membar" || s.name == "griddepcontrol") return anyForm({nothing});
  return {};
}
