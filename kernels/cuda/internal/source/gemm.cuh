// One matrix product serves every convolution, linear layer and attention head.
//
// A block computes a TileM by TileN tile of an M by N result. It streams both operands
// through a ring of Stages tiles in shared memory, Depth deep. An element is summed in
// one order whatever the tiling, so it does not depend on the batch size.

// Place is what a line (a row of A or a column of B), or a k, adds to an element's address.
// The element is a zero if its two places share a bit: a pixel sets the bits of the taps
// that fall outside its image, and a tap sets its own. A thread works out its lines once
// and its k once a step, which leaves a few instructions for each copy.
struct Place {
  Index offset, bits = 0;
  Index down = 0, right = 0;  // more offset, by the products of these from each place
};

inline Index offsetOf(Place a, Place b) { return a.offset + b.offset + a.down * b.down + a.right * b.right; }

// Matrix finds the elements of an operand from the places of its lines and of k.
template <class Line, class K, class At> struct Matrix {
  const float* start;
  Line line;
  K k;
  At at;
};

template <class Line, class K, class At> Matrix<Line, K, At> matrix(const float* start, Line line, K k, At at) { return {start, line, k, at}; }

template <class Line, class K> auto matrix(const float* start, Line line, K k) {
  return matrix(start, line, k, [=](Place a, Place b) { return start + offsetOf(a, b); });
}

template <Index Stride> struct Strided {
  Place operator()(Index i) const { return {i * Stride}; }
};

// Operand stages Lines lines in shared memory. Global memory is contiguous AlongK or
// along the lines, and is copied Width words at a time.
template <class S, Index Lines, bool AlongK, Index Width> struct Operand {
  static_assert(S::Depth == 32, "a thread of each quad takes eight k");
  // The padding puts the words that a warp moves at once in different banks.
  static constexpr Index Stride = AlongK ? S::Depth + 4 : Lines + 16;
  static constexpr Index Words = AlongK ? Lines * Stride : S::Depth * Stride + 32;

  static Index at(Index line, Index k) { return AlongK ? line * Stride + k : k * Stride + k / 8 * 8 + line; }

  // four returns a line's elements from k on.
  static Vec<4> four(const float* tile, Index line, Index k) {
    if constexpr (AlongK) return load<4>(tile + at(line, k));
    const float* first = tile + at(line, k);
    return {first[0], first[Stride], first[2 * Stride], first[3 * Stride]};
  }

  // A thread copies one k, of one line in each round.
  static constexpr Index LinesAtOnce = S::Threads * Width / S::Depth, Rounds = (Lines + LinesAtOnce - 1) / LinesAtOnce;
  static constexpr Index Together = AlongK ? S::Depth / Width : S::Threads / S::Depth;  // threads that copy adjacent words
  static constexpr bool Remembers = Rounds <= 8;                                        // its lines' places, in registers
  const Index inner = threadIdx.x % Together * Width, outer = threadIdx.x / Together;
  const Index myLine = AlongK ? outer : inner, myK = AlongK ? inner : outer;
  Place places[Remembers ? Rounds : 1];

  template <class M> Place linePlace(M m, Index line, Index lines) const {
    Place place = m.line(line + myLine);
    place.bits = line + myLine < lines ? place.bits | 1u << 30 : ~0u;
    return place;
  }

  template <class M> __forceinline__ void prepare(M m, Index firstLine, Index lines) {
#pragma unroll
    for (Index round = 0; Remembers && round < Rounds; round++) {
      places[round] = linePlace(m, firstLine + round * LinesAtOnce, lines);
      if (m.line(0).bits != 0) keepInRegisters(places[round].offset, places[round].bits);  // such places take divisions
    }
  }

  template <class M> __forceinline__ void fill(float* tile, M m, Index firstLine, Index lines, Index firstK, Index endK) const {
    Place depth = m.k(firstK + myK);
    depth.bits = firstK + myK < endK ? depth.bits | 1u << 31 : ~0u;
#pragma unroll(Remembers ? Rounds : 2)
    for (Index round = 0; round < Rounds; round++) {
      const Place across = Remembers ? places[round] : linePlace(m, firstLine + round * LinesAtOnce, lines);
      const bool present = (across.bits & depth.bits) == 0;
      if (Lines % LinesAtOnce == 0 || round * LinesAtOnce + myLine < Lines) {
        copyAsync<Width>(tile + at(myLine, myK) + at(round * LinesAtOnce, 0), present ? m.at(across, depth) : m.start, present);
      }
    }
  }
};

// toTF32 rounds to nearest, given that the tensor cores drop the low 13 bits. Truncation
// alone would bias a long sum. The max keeps a NaN from overflowing into zero.
inline unsigned toTF32(float x) {
  const int bits = __float_as_uint(x), rounded = __float_as_uint(x) + 0x1000;
  return rounded > bits ? rounded : bits;
}

template <class S> struct Product {
  using A = Operand<S, S::TileM, S::AAlongK, S::AWidth>;
  using B = Operand<S, S::TileN, S::BAlongK, S::BWidth>;
  static_assert(A::Words + B::Words == S::StageWords, "the launch sizes shared memory by the same rule");

  static constexpr Index TilesM = (S::M + S::TileM - 1) / S::TileM, TilesN = (S::N + S::TileN - 1) / S::TileN;
  static constexpr Index WarpsN = S::Threads / WarpSize / S::WarpsM;
  static constexpr Index FragmentsM = S::TileM / S::WarpsM / 16, FragmentsN = S::TileN / WarpsN / 8;

  // A launch holds several products, or several stretches of one product's depth.
  const Index part = blockIdx.x / (TilesM * TilesN);
  const Index firstM = blockIdx.x / TilesN % TilesM * S::TileM, firstN = blockIdx.x % TilesN * S::TileN;

  // Of each 16×8 fragment, a thread holds the rows group and group + 8 of the columns
  // 2·quad and 2·quad + 1, as mma lays them out.
  const Index warp = threadIdx.x / WarpSize, group = threadIdx.x % WarpSize / 4, quad = threadIdx.x % 4;
  const Index warpM = warp / WarpsN * FragmentsM * 16, warpN = warp % WarpsN * FragmentsN * 8;
  float sums[FragmentsM][FragmentsN][4] = {};
  float columnSum = 0;  // of B's column firstN + threadIdx.x, if S::SumColumns

  template <class MatrixA, class MatrixB> __forceinline__ void multiply(MatrixA a, MatrixB b, Index firstK = 0, Index endK = S::K) {
    const Index steps = (endK - firstK + S::Depth - 1) / S::Depth;
    auto stage = [](Index step) { return shared + step % S::Stages * S::StageWords; };
    A left;
    B right;
    left.prepare(a, firstM, S::M), right.prepare(b, firstN, S::N);
    // The first rounds only fetch.
#pragma unroll 1
    for (Index fetched = 0; fetched < steps + S::Stages - 1; fetched++) {
      const bool full = fetched >= S::Stages - 1;
      if (full) {
        awaitCopies<S::Stages - 2>();
        __syncthreads();  // the oldest stage has arrived, and the one before it is free
      }
      if (fetched < steps) {
        left.fill(stage(fetched), a, firstM, S::M, firstK + fetched * S::Depth, endK);
        right.fill(stage(fetched) + A::Words, b, firstN, S::N, firstK + fetched * S::Depth, endK);
      }
      commitCopies();
      if (full) accumulate(stage(fetched + 1), stage(fetched + 1) + A::Words);
    }
  }

  __forceinline__ void accumulate(const float* a, const float* b) {
    if constexpr (S::TF32) {
#pragma unroll
      for (Index half = 0; half < 2; half++) onTensorCores(a, b, 8 * quad + 4 * half);
    } else {
#pragma unroll 4
      for (Index k = 0; k < S::Depth; k++) inFloat32(a, b, k);
    }
    if (S::SumColumns && firstM == 0 && threadIdx.x < S::TileN) {
      float sum = 0;
      for (Index k = 0; k < S::Depth; k++) sum += b[B::at(threadIdx.x, k)];
      columnSum += sum;
    }
  }

  // mma wants two k from each thread of a quad. Any two will do if A and B agree, so
  // each thread takes four adjacent ones for two instructions.
  __forceinline__ void onTensorCores(const float* a, const float* b, Index k) {
    unsigned columns[FragmentsN][2][2];
#pragma unroll
    for (Index n = 0; n < FragmentsN; n++) {
      const Vec<4> column = B::four(b, warpN + 8 * n + group, k);
      for (Index i = 0; i < 4; i++) columns[n][i / 2][i % 2] = toTF32(column.v[i]);
    }
#pragma unroll
    for (Index m = 0; m < FragmentsM; m++) {
      const Vec<4> upper = A::four(a, warpM + 16 * m + group, k), lower = A::four(a, warpM + 16 * m + group + 8, k);
#pragma unroll
      for (Index i = 0; i < 4; i += 2) {
        const unsigned rows[4] = {toTF32(upper.v[i]), toTF32(lower.v[i]), toTF32(upper.v[i + 1]), toTF32(lower.v[i + 1])};
#pragma unroll
        for (Index n = 0; n < FragmentsN; n++) mma(sums[m][n], rows, columns[n][i / 2]);
      }
    }
  }

  __forceinline__ void inFloat32(const float* a, const float* b, Index k) {
    float columns[FragmentsN][2];
#pragma unroll
    for (Index n = 0; n < FragmentsN; n++) {
      for (Index i = 0; i < 2; i++) columns[n][i] = b[B::at(warpN + 8 * n + 2 * quad + i, k)];
    }
#pragma unroll
    for (Index m = 0; m < FragmentsM; m++) {
      const float rows[2] = {a[A::at(warpM + 16 * m + group, k)], a[A::at(warpM + 16 * m + group + 8, k)]};
#pragma unroll
      for (Index n = 0; n < FragmentsN; n++) {
        for (Index i = 0; i < 4; i++) sums[m][n][i] += rows[i / 2] * columns[n][i % 2];
      }
    }
  }

  // finish hands put(m, n, values) the thread's results, S::CWidth columns at a time.
  template <class Put> __forceinline__ void finish(Put put) {
#pragma unroll
    for (Index f = 0; f < FragmentsM * FragmentsN; f++) {
#pragma unroll
      for (Index i = 0; i < 4; i += S::CWidth) {
        Index m = firstM + warpM + f / FragmentsN * 16 + group + i / 2 * 8, n = firstN + warpN + f % FragmentsN * 8 + 2 * quad + i % 2;
        Vec<S::CWidth> values;
        for (Index j = 0; j < S::CWidth; j++) values.v[j] = sums[f / FragmentsN][f % FragmentsN][i + j];
        if (m < S::M && n < S::N) put(m, n, values);
      }
    }
  }
};
