// The instructions that go from a thread's registers to its registers.

#include <cfenv>
#include <cmath>
#include <utility>

#include "warp.h"

namespace {

using s128 = __int128;

template <class F, size_t... I> Action mapOver(const Statement& s, F f, std::index_sequence<I...>) {
  if (s.operands.size() != 1 + sizeof...(I) || s.vector(0).size() != 1) return nullptr;
  return [f, to = s[0], from = std::array{s[1 + I]...}](Warp& w) {
    w.set(to, [f, in = std::array{w[from[I]].lanes...}](u32 lane) { return f(in[I][lane]...); });
  };
}

// map gives the first operand f of the N that follow, as bits.
template <size_t N, class F> Action map(const Statement& s, F f) { return mapOver(s, f, std::make_index_sequence<N>()); }

s128 whole(Type t, u64 x) { return t.kind == 's' ? s128(s64(t.extend(x))) : s128(t.extend(x)); }
// rank orders integers of any type as signed ones.
s64 rank(Type t, u64 x) { return t.extend(x) ^ u64(t.kind != 's') << 63; }
u64 lowBits(u64 n) { return n > 63 ? ~u64(0) : (u64(1) << n) - 1; }
u64 highHalf(Type t, u64 a, u64 b) { return (unsigned __int128)whole(t, a) * whole(t, b) >> t.bits; }

u64 permute(u64 a, u64 b, u64 selectors) {
  const u64 bytes = b << 32 | u32(a);
  u64 result = 0;
  for (u32 i = 0; i < 4; i++) {
    const int8_t byte = bytes >> 8 * (selectors >> 4 * i & 7);
    result |= u64(u8(selectors >> 4 * i & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

u64 extractField(Type t, u64 a, u8 from, u8 length) {
  if (length == 0) return 0;
  const u64 field = whole(t, a) >> std::min<u32>(from, t.bits);
  return Type{t.kind, std::min<u32>(length, 64)}.extend(field);
}

u64 insertField(u64 field, u64 into, u8 from, u8 length) {
  return from > 63 ? into : (into & ~(lowBits(length) << from)) | (field & lowBits(length)) << from;
}

u64 lookUp(u64 a, u64 b, u64 c, u64 table) {
  u64 result = 0;
  for (u32 i = 0; i < 8; i++) result |= -(table >> i & 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  return result;
}

// withCarry is add, sub and mad on the parts of a long integer.
Action withCarry(Statement& s, Type t, bool takes, bool gives) {
  const bool multiplies = s.name[0] == 'm', high = multiplies && s.choose({"lo", "hi"}) == 1;
  const int sign = s.name[0] == 's' ? -1 : 1, d = s[0], a = s[1], b = s[2], c = s[2 + multiplies];
  return [=](Warp& w) {
    eachLane(w.active, [&](u32 lane) {
      const u64 x = !multiplies ? w[a][lane] : high ? highHalf(t, w[a][lane], w[b][lane]) : w[a][lane] * w[b][lane];
      const s128 sum = s128(x & t.mask()) + sign * (s128(w[c][lane] & t.mask()) + (takes ? w.carry[lane] : 0));
      w[d][lane] = sum;
      if (gives) w.carry[lane] = sum >> t.bits & 1;
    });
  };
}

Action multiplication(Statement& s, Type t) {
  const auto product = [&](auto f) { return s.name == "mul" ? map<2>(s, f) : map<3>(s, [=](u64 a, u64 b, u64 c) { return f(a, b) + c; }); };
  if (s.choose({"lo", "wide"}) >= 0) return product([=](u64 a, u64 b) { return t.extend(a) * t.extend(b); });
  return s.take("hi") ? product([=](u64 a, u64 b) { return highHalf(t, a, b); }) : nullptr;
}

Action funnelShift(Statement& s) {
  const bool left = s.choose({"l", "r"}) == 0, wraps = s.choose({"wrap", "clamp"}) == 0;
  return map<3>(s, [=](u64 low, u64 high, u64 by) {
    const u64 both = high << 32 | u32(low), n = wraps ? by & 31 : std::min(u32(by), 32u);
    return left ? both << n >> 32 : both >> n;
  });
}

// dotProduct is dp4a, of four bytes with four, and dp2a, of two halves with the low or the high two bytes.
Action dotProduct(Statement& s, Type t) {
  const u32 terms = s.name == "dp2a" ? 2 : 4, first = s.choose({"lo", "hi"}) == 1 ? 2 : 0;
  const Type ofA{t.kind, 32 / terms}, ofB{s.takeType().kind, 8};
  return map<3>(s, [=](u64 a, u64 b, u64 sum) {
    for (u32 i = 0; i < terms; i++) sum += ofA.extend(a >> i * ofA.bits) * ofB.extend(b >> 8 * (first + i));
    return sum;
  });
}

Action onIntegers(Statement& s, Type t) {
  const std::string& op = s.name;
  const bool takesCarry = op == "addc" || op == "subc" || op == "madc", givesCarry = s.take("cc");
  if (takesCarry || givesCarry) return withCarry(s, t, takesCarry, givesCarry);
  if (op == "mul" || op == "mad") return multiplication(s, t);
  if (op == "dp2a" || op == "dp4a") return dotProduct(s, t);
  if (op == "add") return map<2>(s, [](u64 a, u64 b) { return a + b; });
  if (op == "sub") return map<2>(s, [](u64 a, u64 b) { return a - b; });
  if (op == "div") return map<2>(s, [=](u64 a, u64 b) -> u64 { return b & t.mask() ? whole(t, a) / whole(t, b) : -1; });
  if (op == "rem") return map<2>(s, [=](u64 a, u64 b) -> u64 { return b & t.mask() ? whole(t, a) % whole(t, b) : -1; });
  if (op == "neg") return map<1>(s, [](u64 a) { return -a; });
  if (op == "abs") return map<1>(s, [=](u64 a) { return rank(t, a) < 0 ? -a : a; });
  if (op == "min") return map<2>(s, [=](u64 a, u64 b) { return rank(t, a) < rank(t, b) ? a : b; });
  if (op == "max") return map<2>(s, [=](u64 a, u64 b) { return rank(t, a) > rank(t, b) ? a : b; });
  if (op == "and") return map<2>(s, [](u64 a, u64 b) { return a & b; });
  if (op == "or") return map<2>(s, [](u64 a, u64 b) { return a | b; });
  if (op == "xor") return map<2>(s, [](u64 a, u64 b) { return a ^ b; });
  if (op == "not") return map<1>(s, [](u64 a) { return ~a; });
  if (op == "lop3") return map<4>(s, lookUp);
  if (op == "shl") return map<2>(s, [](u64 a, u64 n) { return a << (n & 63) & -u64(u32(n) < 64); });
  if (op == "shr" && t.kind == 's') return map<2>(s, [=](u64 a, u64 n) -> u64 { return s64(t.extend(a)) >> std::min<u64>(u32(n), 63); });
  if (op == "shr") return map<2>(s, [=](u64 a, u64 n) { return t.extend(a) >> (n & 63) & -u64(u32(n) < 64); });
  if (op == "shf") return funnelShift(s);
  if (op == "bfe") return map<3>(s, [=](u64 a, u64 from, u64 length) { return extractField(t, a, from, length); });
  if (op == "bfi") return map<4>(s, insertField);
  if (op == "prmt") return map<3>(s, permute);
  if (op == "popc") return map<1>(s, [=](u64 a) -> u64 { return __builtin_popcountl(a & t.mask()); });
  const auto length = [=](u64 a) -> u64 { return a & t.mask() ? 64 - __builtin_clzl(a & t.mask()) : 0; };
  if (op == "clz") return map<1>(s, [=](u64 a) { return t.bits - length(a); });
  if (op == "bfind" && t.kind == 'u') {
    return map<1>(s, [=, fromTop = s.take("shiftamt")](u64 a) { return fromTop && length(a) ? t.bits - length(a) : length(a) - 1; });
  }
  if (op != "brev") return nullptr;
  return map<1>(s, [=](u64 a) {
    u64 reversed = 0;
    for (u32 i = 0; i < t.bits; i++) reversed = reversed << 1 | (a >> i & 1);
    return reversed;
  });
}

// rounded runs an action in the statement's rounding mode.
Action rounded(Statement& s, Action action) {
  const int choice = s.choose({"rn", "rz", "rm", "rp"});
  if (choice <= 0 || !action) return action;
  return [action, mode = std::array{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}[choice]](Warp& w) {
    fesetround(mode);
    action(w);
    fesetround(FE_TONEAREST);
  };
}

// Floats reads and writes the operands of a statement, with its .ftz and .sat.
template <class T> struct Floats {
  bool flushes, saturates;

  explicit Floats(Statement& s) : flushes(s.take("ftz")), saturates(s.take("sat")) {}
  T flush(T x) const { return flushes && std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T(0), x) : x; }
  T read(u64 bits) const { return flush(as<T>(bits)); }
  u64 write(T x) const { return bitsOf(saturates ? (x > 0 ? std::min(x, T(1)) : 0) : flush(x)); }
};

template <class T, size_t N, class F> Action mapFloats(Statement& s, F f) {
  const Floats<T> io(s);
  if (!io.flushes && !io.saturates) return rounded(s, map<N>(s, [=](auto... x) { return bitsOf(T(f(as<T>(x)...))); }));
  return rounded(s, map<N>(s, [=](auto... x) { return io.write(f(io.read(x)...)); }));
}

// spoil moves a result up or down by about as many units in its last place as the manual allows. Powers of two stay exact.
template <class T> T spoil(T x, u64 units) {
  const u64 bits = bitsOf(x), fraction = bits & lowBits(std::numeric_limits<T>::digits - 1);
  if (!std::isnormal(x) || fraction == 0) return x;
  return as<T>(bits * 0x9e3779b97f4a7c15 >> 63 && fraction + units < lowBits(std::numeric_limits<T>::digits - 1) ? bits + units : bits - units);
}

template <class T> Action approximation(Statement& s) {
  struct Function {
    double (*exact)(double);
    u64 units;
  };
  static const std::map<std::string, Function> functions = {
      {"rcp", {[](double x) { return 1 / x; }, 1}},
      {"sqrt", {sqrt, 1}},
      {"rsqrt", {[](double x) { return 1 / sqrt(x); }, 1}},
      {"ex2", {exp2, 2}},
      {"lg2", {log2, 2}},
      {"sin", {sin, 4}},
      {"cos", {cos, 4}},
      {"tanh", {tanh, 1 << 12}},
  };
  if (s.name == "div") return mapFloats<T, 2>(s, [](T a, T b) { return spoil(a / b, 1); });
  if (!functions.count(s.name)) return nullptr;
  Function f = functions.at(s.name);
  if (sizeof(T) == 8 && s.opcode.find(".ftz") != s.opcode.npos) f.units = u64(1) << 32;  // These give only the upper word.
  return mapFloats<T, 1>(s, [=](T x) { return spoil(T(f.exact(x)), f.units); });
}

template <class T> Action onFloats(Statement& s) {
  const std::string& op = s.name;
  if (s.choose({"approx", "full"}) >= 0) return approximation<T>(s);
  if (op == "add") return mapFloats<T, 2>(s, [](T a, T b) { return a + b; });
  if (op == "sub") return mapFloats<T, 2>(s, [](T a, T b) { return a - b; });
  if (op == "mul") return mapFloats<T, 2>(s, [](T a, T b) { return a * b; });
  if (op == "div") return mapFloats<T, 2>(s, [](T a, T b) { return a / b; });
  if (op == "fma" || op == "mad") return mapFloats<T, 3>(s, [](T a, T b, T c) { return std::fma(a, b, c); });
  if (op == "rcp") return mapFloats<T, 1>(s, [](T a) { return 1 / a; });
  if (op == "sqrt") return mapFloats<T, 1>(s, [](T a) { return std::sqrt(a); });
  // The manual does not promise that these two change the sign of a NaN.
  if (op == "neg") return mapFloats<T, 1>(s, [](T a) { return a != a ? a : -a; });
  if (op == "abs") return mapFloats<T, 1>(s, [](T a) { return a != a ? a : std::abs(a); });
  if (op == "copysign") return mapFloats<T, 2>(s, [](T sign, T a) { return std::copysign(a, sign); });
  if (op != "min" && op != "max") return nullptr;
  return mapFloats<T, 2>(s, [least = op == "min", keepsNaN = s.take("NaN")](T a, T b) {
    if (a != a || b != b) return keepsNaN == (a != a) ? a : b;
    return (a == b ? std::signbit(a) : a < b) == least ? a : b;
  });
}

Action comparison(Statement& s) {
  enum : u64 { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
  // Each name's place, counting from 1, is the sum of the relations for which it holds.
  u64 relations = 1 + s.choose({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (relations == 0) relations = std::array<u64, 5>{0, Less, Less | Equal, Greater, Greater | Equal}[1 + s.choose({"lo", "ls", "hi", "hs"})];
  const auto holds = [=](auto a, auto b) -> u64 {
    const u64 less = a < b, equal = a == b, greater = a > b, unordered = 1 - less - equal - greater;
    return (less & relations) | (equal & relations / Equal) | (greater & relations / Greater) | (unordered & relations / Unordered);
  };
  const Type t = s.takeType();
  if (t.kind != 'f') return map<2>(s, [=](u64 a, u64 b) { return holds(rank(t, a), rank(t, b)); });
  if (t.bits == 64) return map<2>(s, [=](u64 a, u64 b) { return holds(as<double>(a), as<double>(b)); });
  return map<2>(s, [=, io = Floats<float>(s)](u64 a, u64 b) { return holds(io.read(a), io.read(b)); });
}

// shorten rounds a float32 to nearest, so that its low bits are zero. Ties go to even, or else away from zero.
u64 shorten(u64 x, u32 dropped, bool toEven) {
  const u32 half = 1 << (dropped - 1), bias = toEven ? half - 1 + (x >> dropped & 1) : half;
  return (std::isnan(as<float>(x)) ? 0x7fffffff : u32(x) + bias) >> dropped << dropped;
}

float widenHalf(u64 x) {
  const int exponent = x >> 10 & 31, fraction = x & 1023;
  const float finite = std::ldexp(float(exponent == 0 ? fraction : 1024 + fraction), std::max(exponent, 1) - 25);
  return std::copysign(exponent < 31 ? finite : fraction ? NAN : INFINITY, x & 0x8000 ? -1.0f : 1.0f);
}

Action shortConversion(Statement& s) {
  const std::string op = s.opcode;
  s.modifiers.clear();
  if (op == "cvt.rn.bf16x2.f32") return map<2>(s, [](u64 high, u64 low) { return shorten(high, 16, true) | shorten(low, 16, true) >> 16; });
  if (op == "cvt.f32.f16") return map<1>(s, [](u64 x) { return bitsOf(widenHalf(x)); });
  if (op == "cvt.rna.tf32.f32") return map<1>(s, [](u64 x) { return shorten(x, 13, false); });
  return nullptr;
}

Action conversion(Statement& s) {
  if (s.opcode.find("f16") != s.opcode.npos || s.opcode.find("tf32") != s.opcode.npos) return shortConversion(s);
  const Type to = s.takeType(), from = s.takeType();
  if (from.kind != 'f' && to.kind != 'f') return map<1>(s, [=](u64 x) { return to.extend(from.extend(x)); });
  const Floats<float> io(s);
  if (from.kind != 'f') return rounded(s, map<1>(s, [=](u64 x) { return to.bits == 32 ? io.write(whole(from, x)) : bitsOf(double(whole(from, x))); }));
  double (*const roundings[])(double) = {[](double x) { return x; }, nearbyint, trunc, floor, ceil};
  const auto value = [=, round = roundings[1 + s.choose({"rni", "rzi", "rmi", "rpi"})]](u64 x) { return round(from.bits == 32 ? io.read(x) : as<double>(x)); };
  if (to.kind == 'f' && to.bits == 64) return io.saturates ? nullptr : map<1>(s, [=](u64 x) { return bitsOf(value(x)); });
  if (to.kind == 'f') return rounded(s, map<1>(s, [=](u64 x) { return io.write(value(x)); }));
  const s128 most = to.mask() >> (to.kind == 's'), least = to.kind == 's' ? -most - 1 : 0;
  const u64 ofNaN = to.extend(u64(from.bits == 64 || to.bits == 64) << (to.bits - 1));
  return map<1>(s, [=](u64 x) -> u64 {
    const double v = value(x);
    return v != v ? ofNaN : std::clamp(s128(std::clamp(v, -0x1p64, 0x1p64)), least, most);
  });
}

// move also joins the parts of a register, or splits it.
Action move(Statement& s) {
  const Type t = s.takeType();
  const std::vector<int> to = s.vector(0), from = s.vector(1);
  const u32 bits = t.bits / (to.size() * from.size());
  if (bits == t.bits) return map<1>(s, [](u64 x) { return x; });
  return [=](Warp& w) {
    Register all{};
    for (size_t i = 0; i < from.size(); i++) {
      for (u32 lane = 0; lane < WarpSize; lane++) all[lane] |= (w[from[i]][lane] & lowBits(bits * to.size())) << bits * i;
    }
    for (size_t i = 0; i < to.size(); i++) w.set(to[i], [&](u32 lane) { return all[lane] >> bits * i; });
  };
}

Action addressConversion(Statement& s) {
  const u64 window = std::array<u64, 7>{0, 0, 0, SharedWindow, SharedWindow, LocalWindow, LocalWindow}[1 + s.choose({"global", "const", "shared", "shared::cta", "local", "param"})];
  s.take("u64");
  return map<1>(s, [shift = s.take("to") ? -window : window](u64 address) { return address + shift; });
}

}  // namespace

Instruction decodeArithmetic(Statement& s) {
  if (s.name == "mov") return {move(s)};
  if (s.name == "cvt") return {conversion(s)};
  if (s.name == "cvta") return {addressConversion(s)};
  if (s.name == "setp") return {comparison(s)};
  if (s.name == "selp") return s.takeType(), Instruction{map<3>(s, [](u64 a, u64 b, u64 p) { return b ^ ((a ^ b) & -(p & 1)); })};
  const Type t = s.takeType();
  return {t.kind != 'f' ? onIntegers(s, t) : t.bits == 32 ? onFloats<float>(s) : onFloats<double>(s)};
}
