// Packing copies matrices into the form that products read: in their precision, with rows padded to whole chunks,
// and perhaps transposed. One launch does many jobs, and a block does a square of one.

// Job sets to[r·toStride + c] to the sum of some taps' matrices at (r, c), and to zero from columns up to padded.
struct Job {
  Index firstBlock;
  size_t from, to;
  Index rows, columns, padded, toStride;
  bool transposed;  // the source is [columns][rows]
  Index taps;       // a bit for each matrix to add; they lie end to end
};

// The launch defines it.
template <class S> Job job(Index i);

template <class S, class From, class To> void pack(const From* source, To* packed) {
  constexpr Index Side = S::Side, Rounds = Side * Side / S::Threads, Levels = levels(S::Jobs), MostTaps = 9;
  Index found = 0;
#pragma unroll
  EACH(level, Levels) {
    const Index leap = 1 << (Levels - 1 - level);
    if (found + leap < S::Jobs && job<S>(found + leap).firstBlock <= blockIdx.x) found += leap;
  }
  const Job j = job<S>(found);
  const Index square = blockIdx.x - j.firstBlock, across = ceilDiv(j.padded, Side);
  const Index firstRow = square / across * Side, firstColumn = square % across * Side;
  const Index fast = threadIdx.x % Side;
  auto slow = [](Index round) { return threadIdx.x / Side + round * (S::Threads / Side); };
  auto cell = [](Index row, Index column) -> float& { return shared[row * (Side + 1) + column]; };

  // The source is read along its own rows.
  const Index length = j.transposed ? j.rows : j.columns, count = j.transposed ? j.columns : j.rows;
  const Index along = (j.transposed ? firstRow : firstColumn) + fast, firstLine = j.transposed ? firstColumn : firstRow;
  float sums[Rounds] = {};
#pragma unroll 1
  EACH(tap, MostTaps) {
    if (along >= length || (j.taps >> tap & 1) == 0) continue;
    const From* from = source + j.from + size_t(tap) * count * length + along;
#pragma unroll
    EACH(round, Rounds) {
      if (firstLine + slow(round) < count) sums[round] += from[(firstLine + slow(round)) * length];
    }
  }
#pragma unroll
  EACH(round, Rounds) (j.transposed ? cell(fast, slow(round)) : cell(slow(round), fast)) = sums[round];
  __syncthreads();

  To* to = packed + j.to + firstColumn + fast;
#pragma unroll
  EACH(round, Rounds) {
    float value = cell(slow(round), fast);
    if constexpr (S::TF32) value = __uint_as_float(toTF32(value));
    if (firstRow + slow(round) < j.rows && firstColumn + fast < j.padded) to[(firstRow + slow(round)) * j.toStride] = value;
  }
}
