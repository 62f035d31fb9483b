// What every kernel may use. Each is a template over a struct S of its sizes, and is
// compiled with -default-device.

extern __shared__ __align__(16) float shared[];

using Index = unsigned;
constexpr Index WarpSize = 32;

// Vec is moved to and from memory as one aligned access.
template <Index N> struct alignas(4 * N) Vec {
  float v[N];
};

template <Index N> Vec<N> load(const float* from) { return *reinterpret_cast<const Vec<N>*>(from); }

// store writes value + addend at i. An absent result or addend is a null pointer.
template <Index N> void store(float* result, const float* addend, Index i, Vec<N> value) {
  if (addend) {
    Vec<N> other = load<N>(addend + i);
    for (Index j = 0; j < N; j++) value.v[j] += other.v[j];
  }
  if (result) *reinterpret_cast<Vec<N>*>(result + i) = value;
}

inline Index globalThread() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline float notANumber() { return __int_as_float(0x7fc00000); }

inline float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

inline float siluSlope(float x) {
  float s = sigmoid(x);
  return s * (1 + x * (1 - s));
}

// acrossWarp gives every lane the same combination of all their values.
template <class Combine> float acrossWarp(float x, Combine combine) {
  for (Index distance = WarpSize / 2; distance > 0; distance /= 2) x = combine(x, __shfl_xor_sync(~0u, x, distance));
  return x;
}

inline float warpSum(float x) {
  return acrossWarp(x, [](float a, float b) { return a + b; });
}
