// Sums in a fixed order, with no atomics, so that a resumed run repeats its bits.

// blockSum leaves the sum of term(i), over this block's share of Len, in sums[blockIdx.x].
template <class S, class Term, class Finish> void blockSum(float* sums, Term term, Finish finish) {
  float sum = 0;
#pragma unroll 4
  for (Index i = globalThread(); i < S::Len; i += S::Blocks * S::Threads) sum += term(i);
  sum = sumAcross(sum);
  if (threadIdx.x % WarpSize == 0) shared[threadIdx.x / WarpSize] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (Index warp = 1; warp < S::Threads / WarpSize; warp++) sum += shared[warp];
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
  for (Index part = threadIdx.x / Members; wanted && part < S::Parts; part += S::Teams) sum += load<S::Width>(parts + (part * S::PartWords + i));
  if constexpr (S::Teams > 1) {
    store(shared + threadIdx.x * S::Width, sum);
    __syncthreads();
  }
  float* result = i < S::Len0 ? result0 : result1;
  if (wanted && result && threadIdx.x < Members) {
    for (Index team = 1; team < S::Teams; team++) sum += load<S::Width>(shared + (team * Members + threadIdx.x) * S::Width);
    store(result + (i < S::Len0 ? i : i - S::Len0), sum);
  }
}
