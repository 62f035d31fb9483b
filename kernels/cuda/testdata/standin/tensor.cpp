// The tensor cores' products, mma and wgmma, with the layouts of the PTX manual. Each warp works out 16 rows.

#include <cmath>

#include "warp.h"

namespace {

// A product is 32 bytes deep: 8 factors in TF32, or 16 in bf16.
constexpr u32 Rows = 16, MostDepth = 16, MostColumns = 256;

struct Format {
  u32 perWord;

  u32 depth() const { return 8 * perWord; }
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

// Descriptor finds the 16-byte chunks of a matrix in shared memory.
struct Descriptor {
  u32 start, leading, stride;
  u32 width;  // of the swizzle, in chunks; 1 for none

  explicit Descriptor(u64 bits) : start(field(bits)), leading(field(bits >> 16)), stride(field(bits >> 32)), width(bits >> 62 ? 16 >> (bits >> 62) : 1) {
    if (bits >> 49 & 7) throw Fault("the stand-in does not know a descriptor's base offset");
  }
  static u32 field(u64 bits) { return (bits & 0x3fff) << 4; }
  u32 swizzle(u32 address) const { return address ^ (address >> 7 & (width - 1)) << 4; }

  // alongK is half of a line's depth.
  u32 alongK(u32 line, u32 half) const { return swizzle(start + line % 8 * 16 * width + line / 8 * stride + half * (width == 1 ? leading : 16)); }
  // acrossK is eight lines at one k.
  u32 acrossK(u32 line, u32 k) const {
    const u32 chunk = line / 8;
    if (width == 1) return start + chunk * stride + k % 8 * 16 + k / 8 * leading;
    return swizzle(start + chunk % width * 16 + chunk / width * leading + k % 8 * 16 * width + k / 8 * stride);
  }
};

template <u32 Lines> void fromShared(Factors<Lines>& to, Warp& w, int descriptor, u32 first, u32 lines, bool transposed, Format format) {
  const Descriptor matrix(w.uniform(descriptor, ~u64(0)));
  const u32 perChunk = 4 * format.perWord;
  for (u32 chunk = 0; chunk < 2 * lines; chunk++) {
    const u32 line = transposed ? chunk / 16 * 8 : chunk / 2, k = transposed ? chunk % 16 : chunk % 2 * perChunk;
    const u32 address = transposed ? matrix.acrossK(first + line, k) : matrix.alongK(first + line, chunk % 2);
    const u32* words = reinterpret_cast<const u32*>(w.shared(address, 16));
    w.products.back().chunks.push_back(address);
    for (u32 word = 0, i = 0; word < 4; word++) {
      for (u32 part = 0; part < format.perWord; part++, i++) (transposed ? to[k][line + i] : to[k + i][line]) = format.factor(words[word], part);
    }
  }
}

// accumulate sets d to sign·a·b + c, or leaves c out. Of each 8×8 block, a thread holds two adjacent sums of row lane / 4.
template <u32 Columns>
void accumulate(Warp& w, const std::vector<int>& d, const std::vector<int>* c, const Factors<Rows>& a, const Factors<Columns>& b, u32 depth, float sign) {
  using Column = float __attribute__((vector_size(4 * Rows), aligned(4)));
  for (u32 first = 0; first < 2 * d.size(); first += 8) {
    Column sums[8] = {};
    for (u32 k = 0; k < depth; k++) {
      for (u32 n = 0; n < 8; n++) sums[n] += *reinterpret_cast<const Column*>(a[k]) * b[k][first + n];
    }
    for (u32 i = 0; i < 4; i++) {
      float mine[WarpSize];
      for (u32 lane = 0; lane < WarpSize; lane++) mine[lane] = sign * sums[lane % 4 * 2 + i % 2][i / 2 * 8 + lane / 4];
      const u64* before = c ? w[(*c)[first / 2 + i]].lanes : nullptr;
      if (before) w.set(d[first / 2 + i], [&](u32 lane) { return bitsOf(as<float>(before[lane]) + mine[lane]); });
      else w.set(d[first / 2 + i], [&](u32 lane) { return bitsOf(mine[lane]); });
    }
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
    Factors<8> right;
    fromRegisters(left, w, a, format);
    fromRegisters(right, w, b, format);
    accumulate(w, d, &c, left, right, depth, 1);
  };
  return {action, Instruction::Collective};
}

// The sums of a wgmma are ready at once, since ptxas guards their registers. Its reads of shared memory last until the wait.
Instruction groupProduct(Statement& s) {
  const Format format = takeFormat(s);
  const u32 columns = 2 * s.vector(0).size();
  s.take("m64n" + std::to_string(columns) + "k" + std::to_string(format.depth()));
  const bool aIsShared = s.vector(1).size() == 1, mayTranspose = format.perWord == 2;
  const bool aTransposed = mayTranspose && aIsShared && s.operands.at(6).offset, bTransposed = mayTranspose && s.operands.at(6 + aIsShared).offset;
  const float sign = s.operands.at(4).offset * s.operands.at(5).offset;
  const auto action = [=, d = s.vector(0), a = s.vector(1), b = s[2], adds = s[3]](Warp& w) {
    if (!w.productsFenced) throw Fault("a product with no wgmma.fence before it");
    if (w.id / 4 * 4 + 4 > w.block->warps.size()) throw Fault("a product by part of a warpgroup");
    Factors<Rows> left;
    Factors<MostColumns> right;
    w.products.push_back({{}, w.clock, w.productGroups});
    if (aIsShared) fromShared(left, w, a[0], w.id % 4 * Rows, Rows, aTransposed, format);
    else fromRegisters(left, w, a, format);
    fromShared(right, w, b, 0, columns, bTransposed, format);
    accumulate(w, d, w.uniform(adds, 1) ? &d : nullptr, left, right, format.depth(), sign);
  };
  return {action, Instruction::Collective};
}

// awaitProducts fails unless each write came before the product began. Later ones must then follow this wait.
void awaitProducts(Warp& w, u32 left) {
  auto product = w.products.begin();
  for (; product != w.products.end() && product->group + left < w.productGroups; ++product) {
    for (u32 address : product->chunks) w.block->history.read(address, 16, {w.id, Accessor::WholeWarp, w.time, product->issued}, true);
  }
  w.products.erase(w.products.begin(), product);
}

}  // namespace

Instruction decodeTensor(Statement& s) {
  if (s.name == "mma") return warpProduct(s);
  if (s.name != "wgmma") return {};
  s.ignore({"sync", "aligned"});
  if (s.take("mma_async")) return groupProduct(s);
  if (s.take("fence")) return {[](Warp& w) { w.productsFenced = true; }, Instruction::Collective};
  if (s.take("commit_group")) return {[](Warp& w) { w.productGroups++; }, Instruction::Collective};
  if (s.take("wait_group")) return {[left = s.operands.at(0).offset](Warp& w) { awaitProducts(w, left); }, Instruction::Collective};
  return {};
}
