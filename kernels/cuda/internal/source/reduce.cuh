// Sums in a fixed order, with no atomics, so that a resumed run repeats its bits.

// blockSum leaves the sum of term(i), over this block's share of Len, in sums[blockIdx.x].
template <class S, class Term, class Finish> void blockSum(float* sums, Term term, Finish finish) {
  float sum = 0;
#pragma unroll 4
  STRIDE(i, globalThread(), S::Len, S::Blocks * S::Threads) sum += term(i);
  sum = sumAcross(sum);
  if (threadIdx.x % WarpSize == 0) shared[threadIdx.x / WarpSize] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    EACH(warp, S::Threads / WarpSize - 1) sum += shared[warp + 1];
    sums[blockIdx.x] = finish(sum);
  }
}

template <class S> void sumSquares(const float* a, const float* b, const float* weights, float* sums) {
  blockSum<S>(
      sums,
      [=](Index i) {
        float d = b ? a[i] - b[i] : a[i];
        return (weights ? weights[i / S::Cols] : 1) * d * d;
      },
      [](float sum) { return sum; });
}

template <class S> void total(const float* sums, float* result) {
  blockSum<S>(result, [=](Index i) { return sums[i]; }, [](float sum) { return S::Root ? sqrtf(sum) : sum * S::Scale; });
}

// sumParts adds up Parts rows, each of which holds Len0 words of one result and then Len1 of another.
// The block's threads form Teams, which take the rows in turn.
template <class S> void sumParts(const float* parts, float* result0, float* result1) {
  constexpr Index Members = S::Threads / S::Teams;
  const Index i = (blockIdx.x * Members + threadIdx.x % Members) * S::Width;
  const bool wanted = i < S::Len0 + S::Len1;
  Vec<S::Width> sum = {};
#pragma unroll 8
  STRIDE(part, wanted ? threadIdx.x / Members : S::Parts, S::Parts, S::Teams) sum += load<S::Width>(parts + (part * S::PartWords + i));
  if constexpr (S::Teams > 1) {
    store(shared + threadIdx.x * S::Width, sum);
    __syncthreads();
  }
  float* result = i < S::Len0 ? result0 : result1;
  if (wanted && result && threadIdx.x < Members) {
    EACH(team, S::Teams - 1) sum += load<S::Width>(shared + ((team + 1) * Members + threadIdx.x) * S::Width);
    store(result + (i < S::Len0 ? i : i - S::Len0), sum);
  }
}
