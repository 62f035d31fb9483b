// What every kernel may use. Each is a template over a struct S of its sizes, and is
// compiled with -default-device. An operand that is absent is a null pointer.

extern __shared__ __align__(1024) float shared[];  // Swizzled tiles start at multiples of this.

using Index = unsigned;
constexpr Index WarpSize = 32;

constexpr Index ceilDiv(Index n, Index d) { return (n + d - 1) / d; }

// Vec is moved to and from memory in aligned accesses of up to 16 bytes.
template <Index N> struct alignas(N < 4 ? 4 * N : 16) Vec {
  float v[N];

  void operator+=(Vec other) {
    for (Index i = 0; i < N; i++) v[i] += other.v[i];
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
    for (Index i = 0; i < N / 2; i++) {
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
    for (Index i = 0; i < N / 2; i++) pairs.v[i] = __uint_as_float(BF16::pair(values.v[2 * i], values.v[2 * i + 1]));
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
  for (Index distance = N / 2; distance > 0; distance /= 2) x = combine(x, __shfl_xor_sync(~0u, x, distance));
  return x;
}

template <Index N = WarpSize> float sumAcross(float x) {
  return across<N>(x, [](float a, float b) { return a + b; });
}
