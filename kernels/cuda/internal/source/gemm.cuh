// A block's share of a matrix product, C += A·Bᵀ, for every convolution, linear layer and attention head.
// An element is summed in one order whatever the tiling, so it does not depend on the batch size.

// Sums is S::TileM rows of C, in registers. The warps take 16 rows each, in turn. Of each 8 columns of its rows,
// a thread holds the two from 2·quad, in the rows group and group + 8, as the tensor cores lay them out.
template <class S, Index Columns> struct Sums {
  static constexpr Index SlabRows = S::Threads / WarpSize * 16, Slabs = S::TileM / SlabRows;
  float v[Slabs][Columns / 8][4] = {};

  static Index warpRow(Index slab) { return slab * SlabRows + threadIdx.x / WarpSize * 16; }
  static Index row(Index slab, Index half) { return warpRow(slab) + threadIdx.x % WarpSize / 4 + 8 * half; }
  static Index quad() { return threadIdx.x % 4; }

  // add multiplies the first Bytes of the tiles' depth.
  template <Index Bytes = RowBytes, class A, class B> __forceinline__ void add(A a, B b) {
    using T = typename A::Element;
    constexpr Index Deep = 2 * Chunk<T>, Steps = ceilDiv(Bytes, 32);
    if constexpr (S::TensorCores) {
#pragma unroll
      EACH(step, Steps) onTensorCores(a, b, step * Deep);
    } else {
#pragma unroll 1
      STRIDE(k, 0, Steps * Deep, 4) inFloat32(a, b, k);
    }
  }

  template <class A, class B> __forceinline__ void onTensorCores(A a, B b, Index k) {
    Fragment rows[Slabs];
#pragma unroll
    EACH(slab, Slabs) rows[slab] = a.template fragment<true>(warpRow(slab), k);
#pragma unroll
    STRIDE(n, 0, Columns / 8, 2) {
      const Fragment columns = b.template fragment<S::RoundsB>(8 * n, k);
#pragma unroll
      EACH(i, 2 * Slabs) mma<typename A::Element>(v[i / 2][n + i % 2], rows[i / 2], columns.r[i % 2], columns.r[i % 2 + 2]);
    }
  }

  template <class A, class B> __forceinline__ void inFloat32(A a, B b, Index k) {
    Vec<4> rows[2 * Slabs];
#pragma unroll
    EACH(i, 2 * Slabs) rows[i] = a.run(row(i / 2, i % 2), k);
#pragma unroll
    EACH(n, Columns / 4) {
      const Vec<4> column = b.run(n / 2 * 8 + 2 * quad() + n % 2, k);
#pragma unroll
      EACH(i, 2 * Slabs) {
        EACH(j, 4) v[i / 2][n / 2][i % 2 * 2 + n % 2] += rows[i].v[j] * column.v[j];
      }
    }
  }

  // visit calls f(row, column, values) on the thread's sums, Width at a time, and keeps what it leaves in them.
  // A Width past 2 needs the lines of B interleaved.
  template <Index Width, class F> __forceinline__ void visit(F f) {
    constexpr Index Together = Width < 2 ? 2 : Width;
#pragma unroll
    EACH(half, 2 * Slabs) {
#pragma unroll
      STRIDE(first, 0, Columns / 4, Width) {
        auto sum = [&](Index i) -> float& { return v[half / 2][(first + i) / 2][half % 2 * 2 + (first + i) % 2]; };
        Vec<Width> values;
        EACH(i, Width) values.v[i] = sum(i);
        f(row(half / 2, half % 2), first / Together * 4 * Together + quad() * Together + first % Together, values);
        EACH(i, Width) sum(i) = values.v[i];
      }
    }
  }
};

// Product is a block's tile of an S::M by S::N result. A launch holds several parts, each of which is such a result.
template <class S, class T, class OfB = T> struct Product {
  using A = Tile<T, S::TileM, S::AAlongK>;
  using B = Tile<OfB, S::TileN, S::BAlongK>;
  static_assert(A::Bytes + B::Bytes == S::StageBytes, "the launch sizes shared memory by the same rule");
  static constexpr Index TilesM = ceilDiv(S::M, S::TileM), TilesN = ceilDiv(S::N, S::TileN);

  const Index part = blockIdx.x / (TilesM * TilesN);
  const Index firstM = blockIdx.x / TilesN % TilesM * S::TileM, firstN = blockIdx.x % TilesN * S::TileN;
  Sums<S, S::TileN> sums;

  // multiply calls begin while the first tiles are on their way, and shows each tile of B to watch.
  template <class MatrixA, class MatrixB, class Begin, class Watch>
  __forceinline__ void multiply(MatrixA a, MatrixB b, Index firstK, Index endK, Begin begin, Watch watch) {
    const Loader<S, A, MatrixA> left(a, firstM, S::M);
    constexpr bool Paired = LinesIn<OfB> == 2;
    const Loader<S, B, MatrixB, Paired ? 1 : S::Width> right(b, firstN / LinesIn<OfB>, Paired ? ceilDiv(S::N, 16) * 8 : S::N);
    Ring ring(S{}, ceilDiv(endK - firstK, Depth<T>), [&](Index step, Index stage) {
      left.fill(stage, firstK + step * Depth<T>, endK);
      right.fill(stage + A::Bytes, firstK + step * Depth<T>, endK);
    });
    begin();
#pragma unroll 1
    EACH(step, ring.steps) {
      const Index stage = ring.next();
      sums.add(A{stage}, B{stage + A::Bytes});
      watch(B{stage + A::Bytes});
    }
  }

  // visit calls f(m, n, values) on the thread's sums that lie within the result.
  template <class F> __forceinline__ void visit(F f) {
    sums.template visit<S::Width>([&](Index row, Index column, Vec<S::Width>& values) {
      const Index m = firstM + row, n = firstN + column;
      if ((S::M % S::TileM == 0 || m < S::M) && (S::N % S::TileN == 0 || n < S::N)) f(m, n, values);
    });
  }
};
