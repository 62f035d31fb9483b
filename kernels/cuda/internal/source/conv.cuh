// Convolution as an implicit matrix product. A window of Side by Side taps visits a grid of positions, Step
// pixels apart, and each position gives one pixel of the result. A linear layer has a single tap.
//
// A result that is twice the size of its source is made in four phases (Shi et al. 2016), each with its own
// weights and border, which fill every second row and column.

template <class S> struct Window {
  static constexpr Index In = S::In0 + S::In1;
  static constexpr Index ColumnBit = 8;  // where the bits of a tap's column start; those of its row start at 0
  const Index phaseY = 0, phaseX = 0;

  static Index border(Index phase) { return phase == 0 ? S::Border0 : S::Border1; }

  // Offsets wrap round below zero, and come right when two places are added.
  Place position(Index i) const {
    if constexpr (S::Side == 1) return {i};
    const Index image = i / (S::GridWidth * S::GridHeight);
    const Index y = i / S::GridWidth % S::GridHeight * S::Step - border(phaseY), x = i % S::GridWidth * S::Step - border(phaseX);
    Place p = {((image * S::Height + y) * S::Width + x) * In};
    EACH(tap, S::Side) p.bits |= (y + tap >= S::Height) << tap | (x + tap >= S::Width) << (ColumnBit + tap);
    return p;
  }

  static Place tapChannel(Index k) {
    if constexpr (S::Side == 1) return {k};
    const Index y = k / In / S::Side % S::Side, x = k / In % S::Side;
    return {(y * S::Width + x) * In + k % In, 1u << y | 1u << (ColumnBit + x)};
  }

  // Only a linear layer has two sources, side by side.
  template <class T> static const T* source(const T* x0, const T* x1, Place position, Place k) {
    if constexpr (S::Side > 1) return x0 + (position.offset + k.offset);
    if (S::In1 == 0 || k.offset < S::In0) return x0 + (position.offset * S::In0 + k.offset);
    return x1 + (position.offset * S::In1 + k.offset - S::In0);
  }

  // pixel returns a position's pixel of the result, or none at the edge of an odd size.
  static constexpr Index None = ~0u;
  Index pixel(Index i) const {
    if constexpr (S::Spread == 1) return i;
    const Index image = i / (S::GridWidth * S::GridHeight);
    const Index y = i / S::GridWidth % S::GridHeight * 2 + phaseY, x = i % S::GridWidth * 2 + phaseX;
    return y < S::OutHeight && x < S::OutWidth ? (image * S::OutHeight + y) * S::OutWidth + x : None;
  }
};

// conv is the forward pass, and with other weights the gradient of the input, which may be two tensors side by side.
// The weights are [phase][out][tap][in].
template <class S, class T, class Weight, class Y>
void conv(const T* x0, const T* x1, const Weight* weights, const float* bias, const Y* addend0, const Y* addend1, Y* y0, Y* y1) {
  using W = Window<typename S::Window>;
  using Values = Vec<S::Width>;
  Product<S, T, Weight> p;
  const Index phase = S::Window::Spread > 1 ? p.part : 0;
  const W w{phase / 2, phase % 2};
  auto eachResult = [&](auto* first, auto* second, auto f) {
    p.visit([&](Index position, Index n, Values& values) {
      const Index pixel = w.pixel(position);
      const bool isFirst = S::Out0 == S::N || n < S::Out0;
      const auto tensor = isFirst ? first : second;
      if (tensor && (S::Window::Spread == 1 || pixel != W::None)) {
        f(tensor + (isFirst ? pixel * S::Out0 + n : pixel * (S::N - S::Out0) + n - S::Out0), values);
      }
    });
  };
  // The sums start from the bias and the addends, whose loads then hide behind those of the first tiles.
  auto begin = [&] {
    if (addend0 || addend1) eachResult(addend0, addend1, [](const Y* from, Values& values) { values = load<S::Width>(from); });
    if (bias) p.visit([=](Index, Index n, Values& values) { values += load<S::Width>(bias + n); });
  };
  const Matrix a{[=](Index i) { return w.position(i); }, [](Index k) { return W::tapChannel(k); },
                 [=](Place position, Place k) { return W::source(x0, x1, position, k); }};
  p.multiply(a, matrix(weights + phase * S::N * S::K, Strided<S::K>{}, Strided<1>{}), 0, S::K, begin, [](auto) {});
  eachResult(y0, y1, [](Y* to, Values& values) { store(to, values); });
}

// siblings is up to three linear layers of one input, which are the parts of one product.
template <class S, class T, class Weight, class Y>
void siblings(const T* x0, const T* x1, const Weight* weights0, const float* bias0, const Weight* weights1, const float* bias1, const Weight* weights2,
              const float* bias2, Y* y0, Y* y1, Y* y2) {
  const Index part = Product<S, T, Weight>{}.part;
  auto mine = [=](auto* first, auto* second, auto* third) { return part == 0 ? first : part == 1 ? second : third; };
  conv<S, T, Weight, Y>(x0, x1, mine(weights0, weights1, weights2), mine(bias0, bias1, bias2), nullptr, nullptr, mine(y0, y1, y2), nullptr);
}

// Each part sums over a Stretch of the positions, into results that lie PartWords apart. Of the window's channels,
// only the first S::In are not padding.
template <class S, class T> void convWeightGrad(const T* x0, const T* x1, const T* dy, float* dWeights, float* dBias) {
  using W = Window<typename S::Window>;
  Product<S, T> p;
  const Index first = p.part * S::Stretch, at = p.part * S::PartWords;
  const bool sumsColumn = dBias && p.firstM == 0 && threadIdx.x < S::TileN;
  const Index column = p.firstN + interleave<S::Width>(threadIdx.x);
  float columnSum = 0;
  auto sumColumn = [&](auto tile) {
    if (!sumsColumn) return;
    Vec<Chunk<T>> sums = {};
#pragma unroll 2
    STRIDE(k, 0, Depth<T>, Chunk<T>) sums += tile.run(threadIdx.x, k);
    EACH(i, Chunk<T>) columnSum += sums.v[i];
  };
  const Matrix a{[](Index i) { return W::tapChannel(i); }, [](Index k) { return W{}.position(k); },
                 [=](Place line, Place position) { return W::source(x0, x1, position, line); }};
  const auto b = matrix(dy, Strided<S::BAlongK ? S::DyStride : 1>{}, Strided<S::BAlongK ? 1 : S::DyStride>{});
  p.multiply(a, b, first, min(first + S::Stretch, S::K), [] {}, sumColumn);
  p.visit([=](Index m, Index out, Vec<S::Width>& sums) {
    const Index tap = m / W::In, in = m % W::In;
    if (dWeights && in < S::In) store(dWeights + (at + (tap * S::In + in) * S::N + out), sums);
  });
  if (sumsColumn && column < S::N) dBias[at + column] = columnSum;
}
