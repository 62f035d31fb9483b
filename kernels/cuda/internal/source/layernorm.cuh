// A warp normalises a row. Each thread takes a vector of it in each of some turns.

template <class S> using Values = Vec<S::Width>;

template <class S, class F> __forceinline__ void eachVector(F f) {
  constexpr Index Unrolled = S::Holds ? S::Turns : 2;
#pragma unroll Unrolled
  EACH(turn, S::Turns) {
    const Index col = (turn * WarpSize + threadIdx.x % WarpSize) * S::Width;
    if (S::Cols % (WarpSize * S::Width) == 0 || col < S::Cols) f(turn, col);
  }
}

// Row is read from memory once, if the registers can hold it.
template <class S, class T> struct Row {
  const T* start;
  Values<S> held[S::Holds ? S::Turns : 1];

  __forceinline__ explicit Row(const T* row) : start(row) {
    if constexpr (S::Holds) eachVector<S>([&](Index turn, Index col) { held[turn] = load<S::Width>(start + col); });
  }

  __forceinline__ Values<S> at(Index turn, Index col) const { return S::Holds ? held[S::Holds ? turn : 0] : load<S::Width>(start + col); }
};

struct Moments {
  float mean, inverseDeviation;
  float unit(float x) const { return (x - mean) * inverseDeviation; }
};

template <class S, class T> __forceinline__ Moments moments(const Row<S, T>& row) {
  float sum = 0, squares = 0;
  eachVector<S>([&](Index turn, Index col) {
    const Values<S> x = row.at(turn, col);
    EACH(i, S::Width) sum += x.v[i];
  });
  const float mean = sumAcross(sum) / S::Cols;
  eachVector<S>([&](Index turn, Index col) {
    const Values<S> x = row.at(turn, col);
    EACH(i, S::Width) squares += (x.v[i] - mean) * (x.v[i] - mean);
  });
  return {mean, 1 / sqrtf(sumAcross(squares) / S::Cols + S::Epsilon)};
}

template <class S, class X, class Y> void layerNorm(const X* x, const float* gain, const float* bias, Y* y) {
  const Index r = blockIdx.x * (S::Threads / WarpSize) + threadIdx.x / WarpSize, own = r / (S::Rows / S::Items) * S::Cols;
  if (r >= S::Rows) return;
  const Row<S, X> row(x + r * S::Cols);
  const Moments m = moments(row);
  eachVector<S>([&](Index turn, Index col) {
    const Values<S> gains = load<S::Width>(gain + (own + col)), biases = load<S::Width>(bias + (own + col));
    Values<S> values = row.at(turn, col);
    EACH(i, S::Width) values.v[i] = m.unit(values.v[i]) * gains.v[i] + biases.v[i];
    store(y + (r * S::Cols + col), values);
  });
}

// An item's rows are dealt among the warps of Parts blocks. Each warp sums the gradients of the gain and the bias
// in shared memory, and the block adds those into parts, which is [part][gain, bias][item][column].
template <class S, class DY, class X, class DX>
void layerNormGrad(const DY* dy, const X* x, const float* gain, const DX* addend, DX* dx, float* parts) {
  constexpr Index Warps = S::Threads / WarpSize, ItemRows = S::Rows / S::Items;
  const Index item = blockIdx.x / S::Parts, part = blockIdx.x % S::Parts, warp = threadIdx.x / WarpSize;
  float* sums = shared + warp * 2 * S::Cols;
  gain += item * S::Cols;
  eachVector<S>([&](Index, Index col) { store(sums + col, Values<S>{}), store(sums + S::Cols + col, Values<S>{}); });
#pragma unroll 1
  STRIDE(r, part * Warps + warp, ItemRows, S::Parts * Warps) {
    const Index first = (item * ItemRows + r) * S::Cols;
    const Row<S, X> row(x + first);
    const Row<S, DY> dRow(dy + first);
    const Moments m = moments(row);
    float level = 0, slope = 0;
    eachVector<S>([&](Index turn, Index col) {
      const Values<S> xs = row.at(turn, col), ds = dRow.at(turn, col), gains = load<S::Width>(gain + col);
      Values<S> dGain = load<S::Width>(sums + col), dBias = load<S::Width>(sums + S::Cols + col);
      EACH(i, S::Width) {
        const float product = ds.v[i] * m.unit(xs.v[i]);
        level += ds.v[i] * gains.v[i], slope += product * gains.v[i];
        dGain.v[i] += product, dBias.v[i] += ds.v[i];
      }
      store(sums + col, dGain), store(sums + S::Cols + col, dBias);
    });
    level = sumAcross(level) / S::Cols, slope = sumAcross(slope) / S::Cols;
    if (!dx) continue;
    eachVector<S>([&](Index turn, Index col) {
      const Values<S> xs = row.at(turn, col), ds = dRow.at(turn, col), gains = load<S::Width>(gain + col);
      Values<S> values = addend ? load<S::Width>(addend + (first + col)) : Values<S>{};
      EACH(i, S::Width) values.v[i] += (ds.v[i] * gains.v[i] - level - slope * m.unit(xs.v[i])) * m.inverseDeviation;
      store(dx + (first + col), values);
    });
  }
  __syncthreads();
  STRIDE(i, threadIdx.x * S::Width, 2 * S::Cols, S::Threads * S::Width) {
    Values<S> sum = {};
    EACH(w, Warps) sum += load<S::Width>(shared + (w * 2 * S::Cols + i));
    store(parts + (((2 * part + i / S::Cols) * S::Items + item) * S::Cols + i % S::Cols), sum);
  }
}
