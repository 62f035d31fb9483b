// What every kernel may use. Each is a template over a struct S of its sizes, and is
// compiled with -default-device. An operand that is absent is a null pointer.

extern __shared__ __align__(1024) float shared[];  // Swizzled tiles start at multiples of this.

using Index = unsigned;
constexpr Index WarpSize = 32;

constexpr Index ceilDiv(Index n, Index d) { return (n + d - 1) / d; }
constexpr Index levels(Index n) { return n > 1 ? 1 + levels(ceilDiv(n, 2)) : 0; }  // of a binary tree with n leaves

// No plain loop may be sure to end after one turn. If the loop after such a one indexes by i + 1, NVRTC 12.0 to 13.2 can
// replace a pointer of the first with the last address of the second, and give no error. Sizes are constants, and any may be 1.
// So counted loops are spelt with these, whose flag makes such a loop a branch, and in any other folds away.
#define STRIDE(i, first, end, step) for (Index i = (first), i##Goes = 1; i##Goes && i < (end); i += (step), i##Goes = (end) > (step))
#define EACH(i, end) STRIDE(i, 0, end, 1)

// Vec is moved to and from memory in aligned accesses of up to 16 bytes.
template <Index N> struct alignas(N < 4 ? 4 * N : 16) Vec {
  float v[N];

  void operator+=(Vec other) {
    EACH(i, N) v[i] += other.v[i];
  }
};

// BF16 is a number as a tensor may store it. Arithmetic is always in float.
struct BF16 {
  unsigned short bits;

  static unsigned pair(float first, float second) {
    unsigned both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    return both;
  }

  void operator=(float x) { bits = pair(x, 0); }
  operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

// F16 is a stored weight. TF32 holds every one exactly.
struct F16 {
  unsigned short bits;

  operator float() const {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return wide;
  }
};

template <Index N> Vec<N> load(const float* from) { return *reinterpret_cast<const Vec<N>*>(from); }
template <Index N> void store(float* to, Vec<N> values) { *reinterpret_cast<Vec<N>*>(to) = values; }

template <Index N> Vec<N> load(const BF16* from) {
  if constexpr (N == 1) {
    return {*from};
  } else {
    const Vec<N / 2> pairs = load<N / 2>(reinterpret_cast<const float*>(from));
    Vec<N> values;
    EACH(i, N / 2) {
      const unsigned both = __float_as_uint(pairs.v[i]);
      values.v[2 * i] = __uint_as_float(both << 16);
      values.v[2 * i + 1] = __uint_as_float(both & 0xffff0000);
    }
    return values;
  }
}

template <Index N> void store(BF16* to, Vec<N> values) {
  if constexpr (N == 1) {
    *to = values.v[0];
  } else {
    Vec<N / 2> pairs;
    EACH(i, N / 2) pairs.v[i] = __uint_as_float(BF16::pair(values.v[2 * i], values.v[2 * i + 1]));
    store(reinterpret_cast<float*>(to), pairs);
  }
}

// inShared returns what lies some bytes into shared memory.
template <class T> T* inShared(Index offset) { return reinterpret_cast<T*>(reinterpret_cast<char*>(shared) + offset); }

inline Index globalThread() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline float notANumber() { return __int_as_float(0x7fc00000); }

inline float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

inline float siluSlope(float x) {
  float s = sigmoid(x);
  return s * (1 + x * (1 - s));
}

// across gives each of N adjacent threads of a warp the same combination of all their values.
template <Index N, class Combine> float across(float x, Combine combine) {
  constexpr Index Levels = levels(N);
  EACH(level, Levels) x = combine(x, __shfl_xor_sync(~0u, x, N / 2 >> level));
  return x;
}

template <Index N = WarpSize> float sumAcross(float x) {
  return across<N>(x, [](float a, float b) { return a + b; });
}
