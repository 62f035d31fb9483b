// Runs a kernel a warp at a time. Lanes that branch apart go on separately, the hindmost first, and join where they meet.

#include <fstream>
#include <numeric>
#include <random>

#include "warp.h"

u64 idlePolls;
std::optional<Traffic> traffic;

namespace {

constexpr u64 MostIdlePolls = 10'000'000;
constexpr u32 Nowhere = ~0u;

Instruction decode(Statement& s) {
  if (s.name == "bra") return s.take("uni"), Instruction{nullptr, Instruction::Branch};
  if (s.name == "ret" && !s.operands.empty()) return {nullptr, Instruction::Return, s[0]};
  if (s.name == "ret" || s.name == "exit") return {nullptr, Instruction::Exit};
  if (s.name == "trap") return {[](Warp&) { throw Fault("a trap"); }};
  for (auto decoder : {decodeMemory, decodeSynchronisation, decodeTensor, decodeArithmetic}) {
    if (Instruction in = decoder(s); in.action) return in;
  }
  throw Fault("unknown instruction " + s.opcode);
}

// breakInstruction plants a fault in the card: a bit of an instruction's result is flipped.
void breakInstruction(Instruction& in, int result) {
  in.action = [right = in.action, result](Warp& w) {
    right(w);
    w.set(result, [&](u32 lane) { return w[result][lane] ^ 1 << 21; });
  };
}

u64 special(const std::string& name, const Launch& launch, u32 block, u32 thread) {
  const std::string stem = name.substr(0, name.find('.'));
  const auto along = [&](Extent e) { return name.back() == 'x' ? e.x : name.back() == 'y' ? e.y : e.z; };
  const auto place = [&](Extent e, u32 i) { return along({i % e.x, i / e.x % e.y, i / e.x / e.y}); };
  if (stem == "%tid") return place(launch.threads, thread);
  if (stem == "%ctaid") return place(launch.blocks, block);
  if (stem == "%ntid") return along(launch.threads);
  if (stem == "%nctaid") return along(launch.blocks);
  if (stem == "%laneid") return thread % WarpSize;
  if (stem == "%lanemask_lt") return (1u << thread % WarpSize) - 1;
  throw Fault("unknown register " + name);
}

std::vector<u32> ordered(u32 n, unsigned order) {
  std::vector<u32> ids(n);
  std::iota(ids.begin(), ids.end(), 0);
  if (order % 3 == 1) std::reverse(ids.begin(), ids.end());
  if (order % 3 == 2) std::shuffle(ids.begin(), ids.end(), std::minstd_rand(order));
  return ids;
}

// prepare sets what is the same in every block.
void prepare(Block& block, const Launch& launch) {
  const Kernel& kernel = launch.program->kernel;
  const u32 threads = launch.threads.count();
  block.launch = &launch;
  block.warps.resize((threads + WarpSize - 1) / WarpSize);
  for (u32 id = 0; id < block.warps.size(); id++) {
    Warp& w = block.warps[id];
    w.block = &block, w.id = id, w.active = AllLanes;
    w.present = AllLanes >> (WarpSize - std::min(threads - id * WarpSize, WarpSize));
    w.registers.resize(kernel.registers);
    memset(w.registers.data(), 0xff, kernel.registers * sizeof(Register));
    for (const auto& [value, r] : kernel.constants) std::fill_n(w[r].lanes, WarpSize, value);
    for (const auto& [name, r] : kernel.specials) {
      for (u32 lane = 0; lane < WarpSize; lane++) w[r][lane] = special(name, launch, 0, id * WarpSize + lane);
    }
  }
}

void begin(Block& block, u32 id) {
  const Launch& launch = *block.launch;
  const Kernel& kernel = launch.program->kernel;
  block.id = id;
  block.shared.assign(kernel.dynamicShared + launch.sharedBytes, 0xff);
  block.history.clear(block.shared.size(), launch.program->cellBytes, block.warps.size());
  for (Warp& w : block.warps) {
    for (const auto& [name, r] : kernel.specials) {
      if (name.rfind("%ctaid", 0) == 0) std::fill_n(w[r].lanes, WarpSize, special(name, launch, id, 0));
    }
    w.local.clear();
    for (u32 lane = 0; lane < WarpSize; lane++) w.local.insert(w.local.end(), launch.local.begin(), launch.local.end());
    std::fill_n(w.next, WarpSize, kernel.entry);
    std::fill_n(w.copyGroups, WarpSize, 0);
    w.live = w.present, w.atBarrier = false;
    w.clock = {}, w.time = 1;
  }
}

// Turn runs a warp until all its lanes have ended or must wait.
class Turn {
 public:
  // The lanes in ahead run as far as they can before the others, as a card may let them.
  Turn(Warp& warp, Mask ahead) : w(warp), code(warp.block->launch->program->code.data()), ahead(ahead) {}

  // run reports whether any lane got further.
  bool run() try {
    for (Mask ready; (ready = w.live & ~resting) && !w.atBarrier;) runHindmost(ready & ahead ? ready & ahead : ready);
    return moved;
  } catch (const Fault& fault) {
    throw Fault(fault.what() + (", at " + w.block->launch->program->kernel.statements[at].opcode) + " in warp " + std::to_string(w.id) +
                " of block " + std::to_string(w.block->id));
  }

 private:
  Warp& w;
  const Instruction* const code;
  const Mask ahead;
  Mask resting = 0;
  u32 at = 0;
  bool moved = false;

  u32 first(Mask lanes) const {
    u32 least = Nowhere;
    for (u32 lane = 0; lane < WarpSize; lane++) least = std::min(least, w.next[lane] | ((lanes >> lane & 1) - 1));
    return least;
  }
  Mask here() const {
    Mask lanes = 0;
    for (u32 lane = 0; lane < WarpSize; lane++) lanes |= Mask(w.next[lane] == at) << lane;
    return lanes & w.live;
  }
  void send(Mask lanes, u32 to) {
    for (u32 lane = 0; lane < WarpSize; lane++) w.next[lane] ^= (w.next[lane] ^ to) & -(lanes >> lane & 1);
  }
  Mask passing(const Instruction& in) const {
    if (in.guard < 0) return AllLanes;
    u64 lanes = 0;
    for (u64 lane = 0; lane < WarpSize; lane++) lanes |= (w[in.guard].lanes[lane] & 1) << lane;
    return in.negated ? ~lanes : lanes;
  }

  void runHindmost(Mask lanes) {
    at = first(lanes);
    const Mask group = lanes & here();
    for (const u32 others = first(lanes & ~group); at < others; moved = true) {
      const Instruction& in = code[at];
      w.active = group & passing(in);
      if (!w.active) {
        at++;
      } else if (in.kind == Instruction::Plain) {
        in.action(w);
        at++;
      } else if (in.kind == Instruction::Branch && w.active == group) {
        at = in.target;
      } else {
        send(group, at);
        return control(in, group);
      }
    }
    send(group, at);
  }

  // control runs an instruction after which the lanes of a group may part.
  void control(const Instruction& in, Mask group) {
    Mask done = group;
    if (in.kind == Instruction::Collective) {
      w.active = gathered(in);
      done = w.active | (group & ~passing(in));
    }
    if (in.action && w.active) in.action(w);
    send(done, at + 1);
    resting = (resting | group) & ~done;
    moved |= done != 0;
    if (in.kind == Instruction::Branch) send(w.active, in.target);
    if (in.kind == Instruction::Return) eachLane(w.active, [&](u32 lane) { w.next[lane] = w[in.members][lane]; });
    if (in.kind == Instruction::Exit) leave();
    if (in.kind == Instruction::Polling) {
      resting |= w.active;
      if (++idlePolls > MostIdlePolls) throw Fault("a loop that waits for memory which nobody will write");
    }
  }

  // gathered returns the lanes at a collective instruction that have nobody left to wait for.
  Mask gathered(const Instruction& in) const {
    const Mask arrived = here() & passing(in);
    if (in.members < 0) return arrived == w.present ? arrived : 0;
    Mask complete = 0;
    eachLane(arrived, [&](u32 lane) {
      const Mask members = w[in.members][lane];
      if (!(members >> lane & 1)) throw Fault("a thread that is not in its own mask");
      complete |= Mask(!(members & w.live & ~arrived)) << lane;
    });
    return complete;
  }

  void leave() {
    eachLane(w.active, [&](u32 lane) {
      if (!w.copies[lane].empty()) throw Fault("exit with copies in flight");
    });
    w.live &= ~w.active;
  }
};

bool hasEnded(const Block& block) {
  return std::none_of(block.warps.begin(), block.warps.end(), [](const Warp& w) { return w.live; });
}

void runToEnd(std::vector<Block>& resident, const std::vector<u32>& warpOrder, Mask ahead) {
  idlePolls = 0;
  for (bool moved = true; moved;) {
    moved = false;
    for (Block& block : resident) {
      for (u32 id : warpOrder) moved |= Turn(block.warps[id], ahead).run();
    }
  }
  for (Block& block : resident) {
    if (!hasEnded(block)) throw Fault("a barrier or warp instruction that only some threads reach, in block " + std::to_string(block.id));
  }
}

}  // namespace

std::shared_ptr<const Program> load(const char* ptx) {
  const auto program = std::make_shared<Program>(Program{parse(ptx)});
  for (const auto& [name, _] : program->kernel.specials) special(name, {nullptr, {1, 1, 1}, {1, 1, 1}}, 0, 0);
  const char* wrong = getenv("STAND_IN_WRONG");
  for (Statement& s : program->kernel.statements) {
    Instruction& in = program->code.emplace_back(decode(s));
    if (!s.modifiers.empty()) throw Fault("unknown instruction " + s.opcode);
    if (wrong && s.opcode == wrong) breakInstruction(in, s[0]);
    in.guard = s.guard, in.negated = s.negated, in.target = s.target;
    program->cellBytes = std::min(program->cellBytes, in.sharedWrite);
    s = {s.opcode};  // Only messages need it now.
  }
  return program;
}

const Kernel& kernelOf(const Program& program) { return program.kernel; }

std::string execute(const Launch& launch, unsigned order) try {
  const std::vector<u32> blockOrder = ordered(launch.blocks.count(), order);
  std::vector<Block> resident(launch.cooperative ? blockOrder.size() : 1);
  for (Block& block : resident) prepare(block, launch);
  const std::vector<u32> warpOrder = ordered(resident[0].warps.size(), order);
  const char* trafficFile = getenv("STAND_IN_TRAFFIC");
  traffic = trafficFile ? std::optional(Traffic{}) : std::nullopt;
  const Mask ahead = order % 3 == 2 && !traffic ? std::mt19937(order)() : AllLanes;  // Half a warp moves twice the sectors.
  for (auto id = blockOrder.begin(); id != blockOrder.end();) {
    for (Block& block : resident) begin(block, *id++);
    runToEnd(resident, warpOrder, ahead);
  }
  if (traffic) std::ofstream(trafficFile, std::ios::app) << traffic->wanted << " " << traffic->moved << "\n";
  return "";
} catch (const Fault& fault) {
  return launch.program->kernel.name + ": " + fault.what();
}
