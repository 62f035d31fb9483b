// A team is a block, or some blocks that are all on the card at once. It keeps its memory where it is from step
// to step, and its members meet at barriers. Threads that pad its last block do all but affect the others.

// arrive adds one to a count, after all that this block has written. Whoever then reads it with arrived sees that too.
inline void arrive(Index* count) { asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(count) : "memory"); }
inline Index arrived(const Index* count) {
  Index n;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(n) : "l"(count) : "memory");
  return n;
}

// Join is a sum, or a maximum.
struct Join {
  const bool largest;

  __forceinline__ double operator()(double a, double b) const { return largest ? ifLess(a, b, b, a) : __dadd_rn(a, b); }
  __forceinline__ double none() const { return largest ? number(0xfff0000000000000ull) : 0; }

  // through returns the join of a warp's values up to this thread's, if that is among the first Count.
  template <Index Count> __forceinline__ double through(double x) const {
    constexpr Index Levels = levels(Count);
#pragma unroll
    EACH(level, Levels) {
      const Index distance = 1 << level;
      const double earlier = __shfl_up_sync(~0u, x, distance);
      if (threadIdx.x % WarpSize >= distance) x = (*this)(earlier, x);
    }
    return x;
  }
  __forceinline__ double before(double through) const {
    const double earlier = __shfl_up_sync(~0u, through, 1);
    return threadIdx.x % WarpSize > 0 ? earlier : none();
  }
  __forceinline__ double all(double x) const {
    constexpr Index Levels = levels(WarpSize);
#pragma unroll
    EACH(level, Levels) x = (*this)(x, __shfl_xor_sync(~0u, x, WarpSize / 2 >> level));
    return x;
  }
};

// The board of a team of several blocks follows the far words of its first. It has a count of the blocks that have come
// to a meeting, and then each block's totals for this scan and for the last, which a slow block may still be reading.
template <class S> double* boardOf(double* firstBlock) { return firstBlock + (long long)S::BoardAt * S::Threads; }

template <class S> void clearBoard(float* memory) {
  const long long team = blockIdx.x;
  if (threadIdx.x == 0) *boardOf<S>(reinterpret_cast<double*>(memory) + team * S::Blocks * S::FarWords * S::Threads) = 0;
}

template <class S> struct Member : Lane<S> {
  static constexpr Index Warps = S::Threads / WarpSize;
  static constexpr long long BlockWords = (long long)S::FarWords * S::Threads;

  const bool present;
  const Index block = blockIdx.x % S::Blocks;
  const Index warp = __shfl_sync(~0u, threadIdx.x / WarpSize, 0);  // which the compiler then knows to be the same in a warp
  Index meetings = 0;

  __forceinline__ bool owns(int slot) const { return present && Lane<S>::owns(slot); }

  __forceinline__ double* firstBlock() const { return this->offChip - threadIdx.x - block * BlockWords; }
  __forceinline__ double& fastOf(Index other, Index word) const { return (this->onChip - threadIdx.x)[word * S::Threads + other]; }
  __forceinline__ double& farOf(Index other, Index word) const {
    return firstBlock()[(unsigned long long)(other / S::Threads * (S::FarWords - 1) + word) * S::Threads + other];
  }

  // meet waits for the whole team, and shows each member what the others wrote.
  __forceinline__ void meet() {
    __syncthreads();
    if constexpr (S::Blocks > 1) {
      meetings++;
      if (threadIdx.x == 0) {
        Index* arrivals = reinterpret_cast<Index*>(boardOf<S>(firstBlock()));
        arrive(arrivals);
        while (int(arrived(arrivals) - meetings * S::Blocks) < 0) {
        }
      }
      __syncthreads();
    }
  }

  // scan gives each of N values the join over the earlier members, and all that over the team. The first few are maxima.
  // It joins within each warp, then over a block's warps, and then over the blocks, so the order depends only on the team's size.
  template <int Maxima, Index N> __forceinline__ void scan(double (&values)[N], double (&all)[N]) {
    auto joinOf = [](int i) { return Join{Maxima == N || Maxima > 0 && i < Maxima}; };
    const Index seat = threadIdx.x % WarpSize;
    double* ofWarps = reinterpret_cast<double*>(shared) + S::FastWords * S::Threads;
    double *beforeWarps = ofWarps + S::MostValues * Warps, *ofTeam = beforeWarps + S::MostValues * Warps;
    double* ofBlocks = boardOf<S>(firstBlock()) + S::BoardHead + meetings % 2 * S::MostValues * S::Blocks;
#pragma unroll
    EACH(i, N) {
      const Join join = joinOf(i);
      const double own = present && (!join.largest || values[i] == values[i]) ? values[i] : join.none();
      const double through = join.through<WarpSize>(own);
      if (seat == WarpSize - 1) ofWarps[i * Warps + warp] = through;
      values[i] = join.before(through);
    }
    __syncthreads();
#pragma unroll 1
    STRIDE(i, warp, N, Warps) {
      const Join join = joinOf(i);
      const double through = join.through<Warps>(seat < Warps ? ofWarps[i * Warps + seat] : join.none());
      const double before = join.before(through);
      if (seat < Warps) beforeWarps[i * Warps + seat] = before;
      if (seat == Warps - 1) (S::Blocks > 1 ? ofBlocks[i * S::Blocks + block] : ofTeam[i]) = through;
    }
    meet();
    if constexpr (S::Blocks > 1) {
#pragma unroll 1
      STRIDE(i, warp, N, Warps) {
        const Join join = joinOf(i);
        double earlier = join.none(), whole = join.none();
#pragma unroll
        STRIDE(first, 0, S::Blocks, WarpSize) {
          const double total = first + seat < S::Blocks ? ofBlocks[i * S::Blocks + first + seat] : join.none();
          whole = join(whole, total);
          earlier = first + seat < block ? whole : earlier;
        }
        earlier = join.all(earlier), whole = join.all(whole);
        if (seat < Warps) beforeWarps[i * Warps + seat] = join(earlier, beforeWarps[i * Warps + seat]);
        if (seat == 0) ofTeam[i] = whole;
      }
      __syncthreads();
    }
#pragma unroll
    EACH(i, N) values[i] = joinOf(i)(beforeWarps[i * Warps + warp], values[i]), all[i] = ofTeam[i];
  }
};

template <class S> void team(const float* facts, const float* tables, float* states, float* memory, float* rows, float* progressWords) {
  const Index member = blockIdx.x % S::Blocks * S::Threads + threadIdx.x;
  const Progress& progress = *reinterpret_cast<const Progress*>(progressWords);
  const bool present = S::Team % S::Threads == 0 || member < S::Team;
  Member<S> lane{{blockIdx.x / S::Blocks, present ? member : 0, reinterpret_cast<const long long*>(facts), tables, states, memory, rows}, present};
  lane.begin(progress.given);
  lane.meet();
  takeSteps<S>(lane, progress.from, progress.until);
  lane.meet();
  if (present) lane.end();
}
