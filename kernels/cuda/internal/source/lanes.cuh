// What the code of a lane's step stands on. step and eachStateWord follow, made from the program.

inline unsigned long long bits(double x) { return __double_as_longlong(x); }
inline double number(unsigned long long x) { return __longlong_as_double(x); }
inline unsigned long long low(double x) { return unsigned(bits(x)); }

// The commonest operations are spelt as instructions. These are never fused, so each rounds as it does on the CPU. Functions
// would do too, but the time that NVRTC takes to inline them grows as the square of their number.
#define TWO(name, v, a, b) \
  double v;                \
  asm(#name ".rn.f64 %0, %1, %2;" : "=d"(v) : "d"(a), "d"(b))
#define FMA(v, a, b, c) \
  double v;             \
  asm("fma.rn.f64 %0, %1, %2, %3;" : "=d"(v) : "d"(a), "d"(b), "d"(c))

// ifLess is a < b ? c : d. Written so, it could become a min or a max, which treat NaN and the sign of zero in their own way.
inline double ifLess(double a, double b, double c, double d) {
  double chosen;
  asm("{ .reg .pred p; setp.lt.f64 p, %1, %2; selp.f64 %0, %3, %4, p; }" : "=d"(chosen) : "d"(a), "d"(b), "d"(c), "d"(d));
  return chosen;
}

// These move the values of spills.go. The compiler must not see that they come back unchanged.
#define SPILL(v, to, word) asm volatile("st.global.f64 [%0+%1], %2;" ::"l"(to), "n"(8 * (word)), "d"(v))
#define RELOAD(v, from, word) asm volatile("ld.global.f64 %0, [%1+%2];" : "=d"(v) : "l"(from), "n"(8 * (word)))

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

  // Each thread has its own slots for spills.
  __forceinline__ double* slots() const { return offChip - threadIdx.x / S::Width + S::SlotsAt * Tile + threadIdx.x; }
};

#define FAST(word) lane.onChip[(word) * L::Tile]
#define FAR(word) lane.offChip[(long long)(word) * L::Tile]

// apart makes a function of a part of the step, as laneparts.go explains. Buffers is all that it has of the lane.
template <class F> __noinline__ void apart(F part) { part(); }

struct Buffers {
  double* offChip;
  const double* table;

  __forceinline__ void assumeGlobal() const { __builtin_assume(__isGlobal(offChip)), __builtin_assume(__isGlobal(table)); }
};

// maskOfRun names the run of that many threads in a warp that this one is in.
template <Index Threads> __forceinline__ Index maskOfRun() {
  return ~0u >> (WarpSize - Threads) << (threadIdx.x % WarpSize / Threads * Threads);
}

// rejoin waits for the others of such a run, and shows each what the others wrote.
template <Index Threads> __forceinline__ void rejoin() {
  if constexpr (Threads > 1) __syncwarp(maskOfRun<Threads>());
}

// each shares the turns of a short body among such threads.
template <Index Threads, int N, class F> __forceinline__ void each(F f) {
  rejoin<Threads>();
#pragma unroll 4
  STRIDE(i, threadIdx.x % Threads, N, Threads) f(i);
  rejoin<Threads>();
}

template <class L> __forceinline__ void step(L& lane);
template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f);
