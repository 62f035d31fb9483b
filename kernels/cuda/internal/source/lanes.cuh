// What the code of a lane's step stands on. step and eachStateWord follow, made from the program.

inline unsigned long long bits(double x) { return __double_as_longlong(x); }
inline double number(unsigned long long x) { return __longlong_as_double(x); }
inline unsigned long long low(double x) { return unsigned(bits(x)); }

// ifLess is a < b ? c : d. Written so, it could become a min or a max, which treat NaN and the sign of zero in their own way.
inline double ifLess(double a, double b, double c, double d) {
  double chosen;
  asm("{ .reg .pred p; setp.lt.f64 p, %1, %2; selp.f64 %0, %3, %4, p; }" : "=d"(chosen) : "d"(a), "d"(b), "d"(c), "d"(d));
  return chosen;
}

// LaneMemory is a lane's memory, as lanememory.go shares it out. A block's lanes are interleaved, word by word,
// so their accesses coalesce, and the compiler knows the distance between any two words.
template <class S> struct LaneMemory {
  static constexpr int Tile = S::Threads / S::Width;  // the lanes of a block

  double near[S::NearWords + 1];  // Only constants index it, so it lies in registers.
  double *onChip, *offChip;

  __forceinline__ explicit LaneMemory(float* memory) {
    onChip = reinterpret_cast<double*>(shared) + threadIdx.x / S::Width;
    offChip = reinterpret_cast<double*>(memory) + (long long)blockIdx.x * S::FarWords * Tile + threadIdx.x / S::Width;
  }
  __forceinline__ double& fast(int word) const { return onChip[word * Tile]; }
  __forceinline__ double& far(long long word) const { return offChip[word * Tile]; }
};

// rejoin waits for the others of a run of threads in a warp, and shows each what the others wrote.
template <Index Threads> __forceinline__ void rejoin() {
  if constexpr (Threads > 1) __syncwarp(~0u >> (WarpSize - Threads) << (threadIdx.x % WarpSize / Threads * Threads));
}

// each shares the turns of a short body among such threads.
template <Index Threads, int N, class F> __forceinline__ void each(F f) {
  rejoin<Threads>();
#pragma unroll 4
  for (int i = threadIdx.x % Threads; i < N; i += Threads) f(i);
  rejoin<Threads>();
}

template <class L> __forceinline__ void step(L& lane);
template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f);
