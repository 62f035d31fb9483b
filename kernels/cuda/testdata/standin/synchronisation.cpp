// Barriers, and the shuffles by which a warp's lanes exchange values.

#include "warp.h"

namespace {

constexpr u64 Undefined = ~u64(0);  // a NaN of either size

// blockBarrier is __syncthreads. It needs every thread, even one that has exited.
void blockBarrier(Warp& w) {
  Barrier& barrier = w.block->barrier;
  barrier.clock.join(w.release());
  w.atBarrier = true;
  if (++barrier.arrived < w.block->warps.size()) return;
  for (Warp& waiter : w.block->warps) waiter.clock.join(barrier.clock), waiter.atBarrier = false;
  barrier = {};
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

}  // namespace

Instruction decodeSynchronisation(Statement& s) {
  const auto anyForm = [&](Instruction in) { return s.modifiers.clear(), in; };
  if (s.opcode == "bar.warp.sync") return anyForm({[](Warp& w) { w.clock = w.release(); }, Instruction::Collective, s[0]});
  if (s.opcode == "bar.sync" && s.operands.size() == 1 && s.operands[0].offset == 0) return anyForm({blockBarrier, Instruction::Collective});
  if (s.name == "shfl") return shuffle(s);
  return {};
}
