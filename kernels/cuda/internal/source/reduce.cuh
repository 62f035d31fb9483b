// Sums in a fixed order, with no atomics, so that a resumed run repeats its bits.

// blockSum leaves the sum of term(i), over this block's share of Len, in sums[blockIdx.x].
template <class S, class Term, class Finish> void blockSum(float* sums, Term term, Finish finish) {
  float sum = 0;
#pragma unroll 4
  for (Index i = globalThread(); i < S::Len; i += S::Blocks * S::Threads) sum += term(i);
  sum = warpSum(sum);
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
template <class S> void sumParts(const float* parts, float* result0, float* result1) {
  constexpr Index Warps = S::Threads / WarpSize;
  const Index i = blockIdx.x * WarpSize + threadIdx.x % WarpSize;
  const bool wanted = i < S::Len0 + S::Len1;
  float sum = 0;
#pragma unroll 4
  for (Index part = threadIdx.x / WarpSize; wanted && part < S::Parts; part += Warps) sum += parts[part * S::PartWords + i];
  shared[threadIdx.x] = sum;
  __syncthreads();
  if (wanted && threadIdx.x < WarpSize) {
    for (Index warp = 1; warp < Warps; warp++) sum += shared[warp * WarpSize + threadIdx.x];
    store<1>(i < S::Len0 ? result0 : result1, nullptr, i < S::Len0 ? i : i - S::Len0, {sum});
  }
}
