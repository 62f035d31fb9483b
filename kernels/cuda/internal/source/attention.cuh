// Attention as matrix products round a softmax. A head's scores are Tokens rows of
// Keys words, padded with zeros.

// Head finds one head's matrix: its scores, or its part of a [token][head][channel] tensor.
template <class S, bool Scores, Index Rows> struct Head {
  static constexpr Index Stride = Scores ? S::Padded : S::Heads * S::HeadSize;

  static size_t start(Index head) {
    return Scores ? size_t(head) * S::Tokens * Stride : size_t(head / S::Heads) * Rows * Stride + head % S::Heads * S::HeadSize;
  }

  template <bool AlongK> static auto of(const float* all, Index head) {
    return matrix(all + start(head), Strided<AlongK ? Stride : 1>{}, Strided<AlongK ? 1 : Stride>{});
  }
};

// Either a is scores and c is a tensor, or the other way round.
template <class S> void headProduct(const float* a, const float* b, float* c) {
  using C = Head<S, !S::FromScores, S::M>;
  Product<S> p;
  p.multiply(Head<S, S::FromScores, S::M>::template of<S::AAlongK>(a, p.part),
             Head<S, false, (S::FromScores ? S::K : S::N)>::template of<S::BAlongK>(b, p.part));
  c += C::start(p.part);
  p.finish([=](Index m, Index n, Vec<S::CWidth> sums) { store(c, nullptr, m * C::Stride + n, sums); });
}

// A warp turns a row of scores into weights and, if given, the gradient of the weights
// into that of the scores.
template <class S> void softmax(float* scores, float* gradients) {
  const size_t row = size_t(blockIdx.x) * (S::Threads / WarpSize) + threadIdx.x / WarpSize;
  if (row >= S::Rows) return;
  const Index lane = threadIdx.x % WarpSize;
  float* x = scores + row * S::Padded;
  float largest = -3.4e38f, sum = 0;
  for (Index i = lane; i < S::Keys; i += WarpSize) largest = fmaxf(largest, x[i]);
  largest = acrossWarp(largest, [](float a, float b) { return fmaxf(a, b); });
  for (Index i = lane; i < S::Keys; i += WarpSize) sum += x[i] = __expf((x[i] - largest) * S::Scale);
  const float inverse = 1 / warpSum(sum);
  for (Index i = lane; i < S::Padded; i += WarpSize) x[i] = i < S::Keys ? x[i] * inverse : 0;
  if (!gradients) return;

  float* d = gradients + row * S::Padded;
  float mean = 0;
  for (Index i = lane; i < S::Keys; i += WarpSize) mean += x[i] * d[i];
  mean = warpSum(mean);
  for (Index i = lane; i < S::Padded; i += WarpSize) d[i] = i < S::Keys ? S::Scale * x[i] * (d[i] - mean) : 0;
}
