// The tensor cores' product, mma, with the layouts of the PTX manual. Each warp works out 16 rows.

#include <cmath>

#include "warp.h"

namespace {

// A product is 32 bytes deep: 8 factors in TF32, or 16 in bf16.
constexpr u32 Rows = 16, Columns = 8, MostDepth = 16;

struct Format {
  u32 perWord;

  // factor drops the low 13 bits of a TF32, as the hardware does.
  float factor(u32 word, u32 i) const { return as<float>(perWord == 1 ? word & ~0x1fffu : word >> 16 * i << 16); }
};

template <u32 Lines> using Factors = float[MostDepth][Lines];

// A thread holds, of each 8 lines by 4 words, word lane % 4 of line lane / 4. Registers go along the lines first.
template <u32 Lines> void fromRegisters(Factors<Lines>& to, Warp& w, const std::vector<int>& registers, Format format) {
  for (u32 r = 0; r < registers.size(); r++) {
    for (u32 i = 0; i < format.perWord; i++) {
      for (u32 lane = 0; lane < WarpSize; lane++) {
        const u32 word = r / (Lines / 8) * 4 + lane % 4, line = r % (Lines / 8) * 8 + lane / 4;
        to[word * format.perWord + i][line] = format.factor(w[registers[r]][lane], i);
      }
    }
  }
}

// accumulate sets d to a·b + c. Of each 8×8 block, a thread holds two adjacent sums of row lane / 4.
void accumulate(Warp& w, const std::vector<int>& d, const std::vector<int>& c, const Factors<Rows>& a, const Factors<Columns>& b, u32 depth) {
  using Column = float __attribute__((vector_size(4 * Rows), aligned(4)));
  Column sums[Columns] = {};
  for (u32 k = 0; k < depth; k++) {
    for (u32 n = 0; n < Columns; n++) sums[n] += *reinterpret_cast<const Column*>(a[k]) * b[k][n];
  }
  for (u32 i = 0; i < 4; i++) {
    float mine[WarpSize];
    for (u32 lane = 0; lane < WarpSize; lane++) mine[lane] = sums[lane % 4 * 2 + i % 2][i / 2 * 8 + lane / 4];
    const u64* before = w[c[i]].lanes;
    w.set(d[i], [&](u32 lane) { return bitsOf(as<float>(before[lane]) + mine[lane]); });
  }
}

Format takeFormat(Statement& s) {
  const int choice = s.choose({"tf32", "bf16"});
  if (choice < 0 || s.choose({"tf32", "bf16"}) != choice || !s.take("f32")) throw Fault("unknown instruction " + s.opcode);
  return {1u + choice};
}

Instruction warpProduct(Statement& s) {
  const Format format = takeFormat(s);
  const u32 depth = 4 * format.perWord * s.vector(2).size();
  s.ignore({"sync", "aligned", "row", "col", "f32", ("m16n8k" + std::to_string(depth)).c_str()});
  const auto action = [=, d = s.vector(0), a = s.vector(1), b = s.vector(2), c = s.vector(3)](Warp& w) {
    Factors<Rows> left;
    Factors<Columns> right;
    fromRegisters(left, w, a, format);
    fromRegisters(right, w, b, format);
    accumulate(w, d, c, left, right, depth);
  };
  return {action, Instruction::Collective};
}

}  // namespace

Instruction decodeTensor(Statement& s) { return s.name == "mma" ? warpProduct(s) : Instruction{}; }
