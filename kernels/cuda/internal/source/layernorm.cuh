// A warp normalises a row.

template <class S, class X> struct Row {
  const Index lane = threadIdx.x % WarpSize;
  const X* x;
  float mean, inverseDeviation;

  template <class Term> float average(Term term) const {
    float sum = 0;
    for (Index i = lane; i < S::Cols; i += WarpSize) sum += term(i);
    return sumAcross(sum) / S::Cols;
  }

  explicit Row(const X* start) : x(start) {
    mean = average([&](Index i) { return float(x[i]); });
    inverseDeviation = 1 / sqrtf(average([&](Index i) { return (x[i] - mean) * (x[i] - mean); }) + S::Epsilon);
  }

  float unit(Index i) const { return (x[i] - mean) * inverseDeviation; }
};

template <class S> Index globalWarp() { return blockIdx.x * (S::Threads / WarpSize) + threadIdx.x / WarpSize; }

template <class S, class X, class Y> void layerNorm(const X* x, const float* gain, const float* bias, Y* y) {
  if (globalWarp<S>() >= S::Rows) return;
  const Index first = globalWarp<S>() * S::Cols;
  const Row<S, X> row(x + first);
  for (Index i = row.lane; i < S::Cols; i += WarpSize) y[first + i] = row.unit(i) * gain[i] + bias[i];
}

// A warp takes one row in every Parts, and sums their gradients of the gain and the
// bias into its own row of parts.
template <class S, class DY, class X, class DX>
void layerNormGrad(const DY* dy, const X* x, const float* gain, const DX* addend, DX* dx, float* parts) {
  const Index part = globalWarp<S>();
  if (part >= S::Parts) return;
  float* sums = parts + part * 2 * S::Cols;
  for (Index r = part; r < S::Rows; r += S::Parts) {
    const Index first = r * S::Cols;
    const Row<S, X> row(x + first);
    auto dUnit = [&](Index i) { return dy[first + i] * gain[i]; };
    const float level = row.average(dUnit), slope = row.average([&](Index i) { return dUnit(i) * row.unit(i); });
    for (Index i = row.lane; i < S::Cols; i += WarpSize) {
      if (dx) dx[first + i] = (dUnit(i) - level - slope * row.unit(i)) * row.inverseDeviation + (addend ? float(addend[first + i]) : 0);
      sums[i] = (r == part ? 0 : sums[i]) + dy[first + i] * row.unit(i);
      sums[S::Cols + i] = (r == part ? 0 : sums[S::Cols + i]) + dy[first + i];
    }
  }
}
