// How the operands of a matrix product reach shared memory. A line is a row of A or a column of B,
// and k runs along it.

// Place is what a line, or a k, adds to an element's address. The element is a zero if its two places
// share a bit: a pixel sets the bits of the taps that fall outside its image, and a tap sets its own.
// A thread works out its lines once and its k once a step, which leaves a few instructions for each copy.
struct Place {
  Index offset, bits = 0;
};

// Matrix finds the elements of an operand from the places of its lines and of k.
template <class Line, class K, class At> struct Matrix {
  Line line;
  K k;
  At at;
};

template <class Line, class K, class At> Matrix(Line, K, At) -> Matrix<Line, K, At>;

template <class T, class Line, class K> auto matrix(const T* start, Line line, K k) {
  return Matrix{line, k, [=](Place a, Place b) { return start + (a.offset + b.offset); }};
}

template <Index Stride> struct Strided {
  Place operator()(Index i) const { return {i * Stride}; }
};

constexpr Index RowBytes = 128;
template <class T> constexpr Index Depth = RowBytes / sizeof(T);  // of a tile, in elements
template <class T> constexpr Index Chunk = 16 / sizeof(T);        // the elements in one copy

// Tile is some lines in shared memory, Depth deep. Its rows run AlongK or along the lines, as those of global
// memory do. The chunks of a row are swizzled, which spreads any warp's accesses over the banks.
template <class T, Index Count, bool AlongK> struct Tile {
  using Element = T;
  static constexpr Index Lines = Count, Panels = ceilDiv(Lines, Depth<T>), Bytes = (AlongK ? Lines : Panels * Depth<T>) * RowBytes;
  static constexpr bool Transposed = !AlongK;
  Index start;

  Index inRow(Index row, Index column) const {
    const Index swizzle = (Transposed && sizeof(T) == 4 ? 2 * row : row) % 8;  // A warp reads such floats from four rows at once.
    return start + row * RowBytes + (column / Chunk<T> ^ swizzle) * 16 + column % Chunk<T> * sizeof(T);
  }

  Index offset(Index line, Index k) const { return AlongK ? inRow(line, k) : inRow(line / Depth<T> * Depth<T> + k, line % Depth<T>); }
  T* at(Index line, Index k) const { return inShared<T>(offset(line, k)); }

  // run returns a chunk's worth of a line's elements, from k on.
  Vec<Chunk<T>> run(Index line, Index k) const {
    Vec<Chunk<T>> values;
    if constexpr (AlongK) {
      values = load<Chunk<T>>(at(line, k));
    } else {
      EACH(i, Chunk<T>) values.v[i] = *at(line, k + i);
    }
    return values;
  }

  template <bool Round> Fragment fragment(Index line, Index k) const {
    const Index lane = threadIdx.x % WarpSize;
    Fragment f;
    if constexpr (AlongK) {
      f = loadMatrices<false>(offset(line + lane % 16, k + lane / 16 * Chunk<T>));
    } else if constexpr (sizeof(T) == 2) {
      f = loadMatrices<true>(offset(line + lane / 8 % 2 * 8, k + lane / 16 * 8 + lane % 8));
    } else {
      EACH(i, 4) f.r[i] = __float_as_uint(*at(line + lane / 4 + i % 2 * 8, k + lane % 4 + i / 2 * 4));
    }
    EACH(i, Round && sizeof(T) == 4 ? 4 : 0) f.r[i] = toTF32(__uint_as_float(f.r[i]));
    return f;
  }
};

// Pair is a word that holds a 16-bit weight of each of two lines, so such weights travel as floats of half as many lines.
template <class Half> struct Pair {
  unsigned bits;

  float operator[](Index i) const { return Half{static_cast<unsigned short>(bits >> 16 * i)}; }
};

template <class T> constexpr Index LinesIn = 1;
template <class Half> constexpr Index LinesIn<Pair<Half>> = 2;

// A tile of pairs widens them in registers. Of each 16 lines, the last 8 are paired with the first.
template <class Half, Index Count> struct Tile<Pair<Half>, Count, true> : Tile<float, Count / 2, true> {
  Vec<4> run(Index line, Index k) const {
    Vec<4> values = load<4>(this->at(line / 16 * 8 + line % 8, k));
    EACH(i, 4) values.v[i] = Pair<Half>{__float_as_uint(values.v[i])}[line / 8 % 2];
    return values;
  }

  template <bool> Fragment fragment(Index line, Index k) const {
    unsigned pairs[2];
    loadTwoMatrices(pairs, this->offset(line / 2 + threadIdx.x % 8, k + threadIdx.x / 8 % 2 * 4));
    Fragment f;
    EACH(i, 4) f.r[i] = __float_as_uint(Pair<Half>{pairs[i / 2]}[i % 2]);
    return f;
  }
};

// interleave returns the line of a matrix that goes in a line of B's tile, so that a thread's sums lie Width side by side.
template <Index Width> Index interleave(Index line) {
  constexpr Index Pairs = ceilDiv(Width, 2);
  return line / (8 * Pairs) * (8 * Pairs) + line % 8 / 2 * (2 * Pairs) + line / 8 % Pairs * 2 + line % 2;
}

// Loader copies a matrix into tiles. A thread keeps to one chunk of a row, in each of some rows.
template <class S, class Tile, class Matrix, Index Width = 1> struct Loader {
  using T = typename Tile::Element;
  static constexpr Index RowsAtOnce = S::Threads / 8;
  static constexpr Index MyLines = Tile::Transposed ? Tile::Panels : Tile::Lines / RowsAtOnce;
  static constexpr Index MyKs = Tile::Transposed ? Depth<T> / RowsAtOnce : 1;

  const Matrix m;
  const Index row = threadIdx.x / 8, column = threadIdx.x % 8 * Chunk<T>;
  Place lines[MyLines];

  // bounded marks a place so that it shares a bit with any other if it lies past the end.
  static Place bounded(Place place, bool inside, Index mark) { return {place.offset, inside ? place.bits | mark : ~0u}; }

  __forceinline__ Loader(Matrix m, Index firstLine, Index endLine) : m(m) {
#pragma unroll
    EACH(i, MyLines) {
      const Index line = firstLine + (Tile::Transposed ? column + i * Depth<T> : interleave<Width>(row + i * RowsAtOnce));
      lines[i] = bounded(m.line(line), line < endLine, 1u << 30);
      if (m.line(0).bits != 0) keepInRegisters(lines[i].offset, lines[i].bits);  // Such places take divisions.
    }
  }

  __forceinline__ void fill(Index start, Index firstK, Index endK) const {
    const Index mine = Tile{start}.inRow(row, column);
#pragma unroll
    EACH(j, MyKs) {
      const Index k = firstK + (Tile::Transposed ? row + j * RowsAtOnce : column);
      const Place depth = bounded(m.k(k), k < endK, 1u << 31);
#pragma unroll
      EACH(i, MyLines) {
        copyAsync(mine + (i * MyKs + j) * RowsAtOnce * RowBytes, m.at(lines[i], depth), (lines[i].bits & depth.bits) == 0);
      }
    }
  }
};

// Ring streams the steps of a product through S::Stages stages of shared memory. fetch(step, stage) starts a step's copies.
template <class S, class Fetch> struct Ring {
  static constexpr Index Ahead = S::Stages - 1;
  const Fetch fetch;
  const Index steps;
  Index fetched = 0;

  static Index stage(Index step) { return step % S::Stages * S::StageBytes; }

  __forceinline__ Ring(S, Index steps, Fetch fetch) : fetch(fetch), steps(steps) {
#pragma unroll 1
    EACH(i, Ahead) refill();
  }

  __forceinline__ void refill() {
    if (fetched < steps) fetch(fetched, stage(fetched));
    fetched++;
    commitCopies();
  }

  // next returns the oldest stage, once it has arrived.
  __forceinline__ Index next() {
    const Index oldest = stage(fetched - Ahead);
    awaitCopies<Ahead - 1>();
    __syncthreads();  // It also frees the stage that refill takes.
    refill();
    return oldest;
  }
};
