// Convolution as an implicit matrix product. A linear layer is one with a single tap,
// and its input may be two tensors, of In0 and In1 channels.

// Offsets wrap round below zero, and come right when two places are added.
template <class S> struct Window {
  static constexpr Index In = S::In0 + S::In1;
  static constexpr Index ColumnBit = 8;  // where the bits of a tap's column start; those of its row start at 0

  // An output pixel, and a row of the weights, as places in the input.
  static Place outputPixel(Index pixel) {
    if constexpr (S::Taps == 1) return {pixel};
    const Index y = pixel / S::OutWidth % S::OutHeight * S::Step, x = pixel % S::OutWidth * S::Step;
    Place p = {((pixel / (S::OutWidth * S::OutHeight) * S::Height + y / S::Zoom) * S::Width + x / S::Zoom) * In};
    for (Index tap = 0; tap < 3; tap++) {
      p.bits |= (y + tap - S::Border >= S::Height * S::Zoom) << tap | (x + tap - S::Border >= S::Width * S::Zoom) << (ColumnBit + tap);
    }
    // In a doubled image, the outer taps reach one pixel further on from an odd position.
    p.down = y % S::Zoom * S::Width * In, p.right = x % S::Zoom * In;
    return p;
  }

  static Place weightRow(Index row) {
    if constexpr (S::Taps == 1) return {row};
    const Index y = row / In / 3 % 3, x = row / In % 3;
    auto reach = [](Index tap) { return S::Zoom == 1 ? tap - S::Border : tap == 0 ? ~0u : 0; };
    return {(reach(y) * S::Width + reach(x)) * In + row % In, 1u << y | 1u << (ColumnBit + x), y != 1, x != 1};
  }

  static const float* input(const float* x0, const float* x1, Place pixel, Place row) {
    if constexpr (S::Taps > 1) return x0 + offsetOf(pixel, row);
    return S::In1 == 0 || row.offset < S::In0 ? x0 + (pixel.offset * S::In0 + row.offset) : x1 + (pixel.offset * S::In1 + row.offset - S::In0);
  }

  // An input pixel, and a k that runs over its Zoom² copies, the taps and the output
  // channels, as places in the output.
  static Place inputPixel(Index pixel) {
    if constexpr (S::Taps == 1) return {pixel * S::Out};
    const Index y = pixel / S::Width % S::Height * S::Zoom + S::Border, x = pixel % S::Width * S::Zoom + S::Border;
    Place p = {((pixel / (S::Width * S::Height) * S::OutHeight + y / S::Step) * S::OutWidth + x / S::Step) * S::Out};
    auto misses = [](Index at, Index size) { return at % S::Step != 0 || at / S::Step >= size; };
    for (Index i = 0; i < 3 * S::Zoom; i++) {
      p.bits |= misses(y + i / 3 - i % 3, S::OutHeight) << i | misses(x + i / 3 - i % 3, S::OutWidth) << (ColumnBit + i);
    }
    return p;
  }

  static Place copyTapChannel(Index k) {
    if constexpr (S::Taps == 1) return {k};
    const Index y = k / S::Out / 3 % 3, x = k / S::Out % 3, copyY = k / S::Out / 9 / S::Zoom % S::Zoom, copyX = k / S::Out / 9 % S::Zoom;
    return {((copyY - y / S::Step) * S::OutWidth + copyX - x / S::Step) * S::Out + k % S::Out, 1u << (3 * copyY + y) | 1u << (ColumnBit + 3 * copyX + x)};
  }
};

template <class S> void conv(const float* x0, const float* x1, const float* weights, const float* bias, float* y, float* addend) {
  using W = Window<S>;
  Product<S> p;
  p.multiply(matrix(
                 x0, [](Index i) { return W::outputPixel(i); }, [](Index k) { return W::weightRow(k); },
                 [=](Place pixel, Place row) { return W::input(x0, x1, pixel, row); }),
             matrix(weights, Strided<1>{}, Strided<S::Out>{}));
  p.finish([=](Index pixel, Index out, Vec<S::CWidth> sums) {
    for (Index j = 0; bias && j < S::CWidth; j++) sums.v[j] += bias[out + j];
    store(y, addend, pixel * S::Out + out, sums);
  });
}

template <class S> void convInputGrad(const float* dy, const float* weights, float* dx0, float* dx1, float* addend0, float* addend1) {
  using W = Window<S>;
  Product<S> p;
  p.multiply(matrix(dy, [](Index i) { return W::inputPixel(i); }, [](Index k) { return W::copyTapChannel(k); }),
             matrix(weights, Strided<S::Out>{}, [](Index k) { return Place{k / S::Out % S::Taps * W::In * S::Out + k % S::Out}; }));
  p.finish([=](Index pixel, Index in, Vec<S::CWidth> sums) {
    if (S::In1 == 0 || in < S::In0) {
      store(dx0, addend0, pixel * S::In0 + in, sums);
    } else {
      store(dx1, addend1, pixel * S::In1 + in - S::In0, sums);
    }
  });
}

// Each part sums over a Stretch of the pixels, into results that lie PartWords apart.
template <class S> void convWeightGrad(const float* dy, const float* x0, const float* x1, float* dWeights, float* dBias) {
  using W = Window<S>;
  Product<S> p;
  const Index first = p.part * S::Stretch, at = p.part * S::PartWords;
  p.multiply(matrix(
                 x0, [](Index i) { return W::weightRow(i); }, [](Index k) { return W::outputPixel(k); },
                 [=](Place row, Place pixel) { return W::input(x0, x1, pixel, row); }),
             matrix(dy, Strided<1>{}, Strided<S::Out>{}), first, first + S::Stretch < S::K ? first + S::Stretch : S::K);
  p.finish([=](Index row, Index out, Vec<S::CWidth> sums) { store(dWeights, nullptr, at + row * S::Out + out, sums); });
  if (dBias && p.firstM == 0 && threadIdx.x < S::TileN && p.firstN + threadIdx.x < S::Out) dBias[at + p.firstN + threadIdx.x] = p.columnSum;
}
