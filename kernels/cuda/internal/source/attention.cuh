// Attention that never stores its scores: FlashAttention-2 (Dao 2023). With S = Q·Kᵀ·scale and dP = dY·Vᵀ,
//
//   P = exp(S − L)     Y = P·V       dV = Pᵀ·dY
//   dS = P∘(dP − D)    dQ = dS·K     dK = dSᵀ·Q    (each times scale)
//
// where a query's L is the logarithm of its sum of exp(S), and its D is its sum of P∘dP.
//
// One kernel computes each of these. A block takes some rows, which are queries or keys, and passes over the columns,
// which are the others. It finds a tile of scores, turns them into weights, and adds their product with a third tensor
// to its slice of the result's channels. No two blocks add to one result, so there are no atomics.

enum Result { Output, Statistics, QueryGrad, KeyGrad, ValueGrad };

// Head is one head's part of a [image][token][head][channel] tensor.
template <class S, Index Tokens, class T> struct Head {
  static constexpr Index Stride = S::Heads * S::Padded;
  const T* start;

  Head(const T* all, Index head) : start(all + (head / S::Heads * Tokens * Stride + head % S::Heads * S::Padded)) {}

  // fill copies a chunk of the channels of some tokens, as lines.
  template <class Tile> __forceinline__ void fill(Index stage, Index firstToken, Index chunk) const {
    const auto m = matrix(start, Strided<Stride>{}, Strided<1>{});
    Loader<S, Tile, decltype(m)>(m, firstToken, Tokens).fill(stage, chunk * Depth<T>, S::Padded);
  }

  // fillTransposed has the channels for its lines.
  template <class Tile> __forceinline__ void fillTransposed(Index stage, Index firstToken, Index firstChannel) const {
    const auto m = matrix(start, Strided<1>{}, Strided<Stride>{});
    Loader<S, Tile, decltype(m)>(m, firstChannel, S::Padded).fill(stage, firstToken, Tokens);
  }
};

// The scores are rows0·columns0ᵀ, and their gradient is from rows1·columns1ᵀ. statistics holds each query's L, to base 2, and D.
template <class S, class T, class Y>
void attention(const T* rows0, const T* columns0, const T* rows1, const T* columns1, const T* third, const float* statistics, const float* mask, Y* result) {
  constexpr bool Online = S::Result <= Statistics, RowsAreKeys = S::Result >= KeyGrad;
  constexpr bool NeedsGradient = S::Result != Output && S::Result != ValueGrad;
  constexpr Index Chunks = ceilDiv(S::Padded, Depth<T>), Bytes = Chunks == 1 ? S::Padded * sizeof(T) : RowBytes;
  constexpr Index ScoreSteps = (1 + NeedsGradient) * Chunks, WeightSteps = S::Result == Statistics ? 0 : S::TileN / Depth<T>;
  constexpr Index Steps = ScoreSteps + WeightSteps, Tiles = ceilDiv(S::Columns, S::TileN), RowTiles = ceilDiv(S::Rows, S::TileM);
  using A = Tile<T, S::TileM, true>;
  using B = Tile<T, S::TileN, true>;
  using Third = Tile<T, S::Slice, false>;
  using Scores = Sums<S, S::TileN>;
  static_assert(A::Bytes + B::Bytes <= S::StageBytes && Third::Bytes <= S::StageBytes && Scores::Slabs == 1, "the launch sizes these");

  const Index firstChannel = blockIdx.x % S::Slices * S::Slice, firstRow = blockIdx.x / S::Slices % RowTiles * S::TileM;
  const Index head = blockIdx.x / (S::Slices * RowTiles);
  Ring ring(S{}, Tiles * Steps, [=](Index step, Index stage) {
    const Index firstColumn = step / Steps * S::TileN, i = step % Steps;
    if (i < ScoreSteps) {
      Head<S, S::Rows, T>(i < Chunks ? rows0 : rows1, head).template fill<A>(stage, firstRow, i % Chunks);
      Head<S, S::Columns, T>(i < Chunks ? columns0 : columns1, head).template fill<B>(stage + A::Bytes, firstColumn, i % Chunks);
    } else {
      Head<S, S::Columns, T>(third, head).template fillTransposed<Third>(stage, firstColumn + (i - ScoreSteps) * Depth<T>, firstChannel);
    }
  });
  auto multiply = [&](Scores& scores) {
#pragma unroll 1
    EACH(chunk, Chunks) {
      const Index stage = ring.next();
      scores.template add<Bytes>(A{stage}, B{stage + A::Bytes});
    }
  };
  auto weights = [](Index step) { return A{S::Stages * S::StageBytes + step * A::Bytes}; };
  auto statisticsOf = [=](Index query) {
    constexpr Index Queries = RowsAreKeys ? S::Columns : S::Rows;
    return load<2>(statistics + 2 * (head * Queries + min(query, Queries - 1)));
  };

  // A thread has two rows. The online softmax keeps their sums relative to their largest scores so far.
  Sums<S, S::Slice> sums;
  float largest[2] = {-3e38f, -3e38f}, total[2] = {}, totalGradient[2] = {};
#pragma unroll 1
  STRIDE(firstColumn, 0, S::Columns, S::TileN) {
    Scores scores, gradients;
    multiply(scores);
    if constexpr (NeedsGradient) multiply(gradients);
#pragma unroll
    EACH(half, 2) {
      auto eachColumn = [&](auto f) {
#pragma unroll
        EACH(i, S::TileN / 4) {
          const Index column = firstColumn + i / 2 * 8 + 2 * Scores::quad() + i % 2;
          float& score = scores.v[0][i / 2][2 * half + i % 2];
          if (S::Columns % S::TileN == 0 || column < S::Columns) {
            f(column, score, gradients.v[0][i / 2][2 * half + i % 2]);
          } else {
            score = 0;
          }
        }
      };
      if constexpr (S::MaskItems > 0) {
        constexpr Index Keys = RowsAreKeys ? S::Rows : S::Columns;
        const Index row = min(firstRow + Scores::row(0, half), S::Rows - 1), item = head / S::Heads % S::MaskItems;
        eachColumn([&](Index column, float& score, float) {
          score += mask[(item * S::MaskTokens + (RowsAreKeys ? column : row) % S::MaskTokens) * Keys + (RowsAreKeys ? row : column)];
        });
      }
      if constexpr (Online) {
        float top = -3e38f;
        eachColumn([&](Index, float score, float) { top = fmaxf(top, score); });
        top = fmaxf(largest[half], S::Log2Scale * across<4>(top, [](float a, float b) { return fmaxf(a, b); }));
        const float shrink = fastExp2(largest[half] - top);
        largest[half] = top;
        total[half] *= shrink, totalGradient[half] *= shrink;
#pragma unroll
        EACH(i, WeightSteps > 0 ? S::Slice / 4 : 0) sums.v[0][i / 2][2 * half + i % 2] *= shrink;
        eachColumn([&](Index, float& score, float gradient) {
          score = fastExp2(S::Log2Scale * score - top);
          total[half] += score, totalGradient[half] += score * gradient;
        });
      } else {
        eachColumn([&](Index column, float& score, float gradient) {
          const Vec<2> of = statisticsOf(RowsAreKeys ? column : firstRow + Scores::row(0, half));
          score = fastExp2(S::Log2Scale * score - of.v[0]);
          if (NeedsGradient) score *= S::Scale * (gradient - of.v[1]);
        });
      }
    }
    if constexpr (WeightSteps > 0) {
      scores.template visit<2>([&](Index row, Index column, Vec<2> values) { store(weights(column / Depth<T>).at(row, column % Depth<T>), values); });
#pragma unroll 1
      EACH(step, WeightSteps) sums.add(weights(step), Third{ring.next()});
    }
  }

  float factor[2] = {1, 1};
#pragma unroll
  EACH(half, Online ? 2 : 0) {
    const float sum = sumAcross<4>(total[half]);
    factor[half] = 1 / sum;
    if constexpr (S::Result == Statistics) {
      const Index row = firstRow + Scores::row(0, half);
      const Vec<2> found = {largest[half] + log2f(sum), sumAcross<4>(totalGradient[half]) / sum};
      if (row < S::Rows && Scores::quad() == 0) store(result + 2 * (head * S::Rows + row), found);
    }
  }
  if constexpr (WeightSteps > 0) {
#pragma unroll
    EACH(i, S::Slice / 2) sums.v[0][i / 4][i % 4] *= factor[i / 2 % 2];
    sums.template visit<S::Width>([=](Index row, Index column, Vec<S::Width> values) {
      const Index token = head / S::Heads * S::Rows + firstRow + row, channel = firstChannel + column;
      if (firstRow + row < S::Rows && channel < S::HeadSize) store(result + ((token * S::Heads + head % S::Heads) * S::HeadSize + channel), values);
    });
  }
}
