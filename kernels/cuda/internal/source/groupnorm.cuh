// A block takes a Slab of whole groups of one image. A thread keeps to Width channels,
// and goes down every Rows-th pixel. Sums are by channel, in a fixed order; groups
// appear only in the coefficients between the passes.

template <class S> struct Normaliser {
  static constexpr Index Channels = S::In0 + S::In1, Width = S::Width;
  using Values = Vec<Width>;

  const float *x0, *x1, *gain, *bias, *modulation;
  const Index image = blockIdx.x / (Channels / S::Slab), first = blockIdx.x % (Channels / S::Slab) * S::Slab;

  // Shared memory, by the slab's channel. The result before SiLU is factor·(x - center) + offset.
  enum Column { Center, Distance, Inverse, Factor, Offset, First, Second, Partials };
  static_assert((Partials + 2 * S::Rows) * S::Slab == S::SharedWords, "the launch sizes shared memory by the same rule");
  static float& column(Index which, Index c) { return shared[which * S::Slab + c]; }

  bool isLeft(Index c) const { return S::In1 == 0 || first + c < S::In0; }
  Index inSide(Index pixel, Index c) const {
    pixel += image * S::Pixels;
    return isLeft(c) ? pixel * S::In0 + first + c : pixel * S::In1 + first + c - S::In0;
  }
  Index inJoined(Index pixel, Index c) const { return (image * S::Pixels + pixel) * Channels + first + c; }
  Index inVector(Index c) const { return image * S::Modulation * Channels + first + c; }
  const float* x(Index pixel, Index c) const { return (isLeft(c) ? x0 : x1) + inSide(pixel, c); }

  float before(Index c) const { return S::Modulation == 1 ? modulation[inVector(c)] : 0; }
  float gainAfter(Index c) const { return S::Modulation == 2 ? 1 + modulation[inVector(c)] : 1; }
  float after(Index c) const { return S::Modulation == 2 ? modulation[inVector(c) + Channels] : 0; }

  template <class F> __forceinline__ void eachOfMyChannels(F f) const {
    constexpr Index Lanes = S::Threads / S::Rows;
    if (threadIdx.x / Lanes >= S::Rows) return;
    for (Index c = threadIdx.x % Lanes * Width; c < S::Slab; c += Lanes * Width) f(c, threadIdx.x / Lanes);
  }

  template <class F> __forceinline__ static void eachPixel(Index row, F f) {
#pragma unroll 4
    for (Index pixel = row; pixel < S::Pixels; pixel += S::Rows) f(pixel);
  }

  // eachChannel gives each channel to one thread, and then waits for all.
  template <class F> __forceinline__ static void eachChannel(F f) {
    for (Index c = threadIdx.x; c < S::Slab; c += S::Threads) f(c);
    __syncthreads();
  }

  template <class F> static float groupMean(Index c, F f) {
    float sum = 0;
    for (Index i = 0; i < S::GroupSize; i++) sum += f(c / S::GroupSize * S::GroupSize + i);
    return sum / S::GroupSize;
  }

  // sum leaves in First and Second the sums of what add(pixel, c, a, b) adds to a and b.
  template <class Add> __forceinline__ void sum(Add add) const {
    eachOfMyChannels([&](Index c, Index row) {
      Values a = {}, b = {};
      eachPixel(row, [&](Index pixel) { add(pixel, c, a, b); });
      store(&column(Partials + 2 * row, c), nullptr, 0, a);
      store(&column(Partials + 2 * row + 1, c), nullptr, 0, b);
    });
    __syncthreads();
    for (Index i = threadIdx.x; i < 2 * S::Slab; i += S::Threads) {
      float total = 0;
      for (Index row = 0; row < S::Rows; row++) total += column(Partials + 2 * row, i);
      column(First, i) = total;
    }
    __syncthreads();
  }

  // measure fills the columns up to Offset. Distance is a channel's mean less its center.
  __forceinline__ void measure() const {
    // Moments about the first pixel do not cancel when the mean dwarfs the spread.
    sum([&](Index pixel, Index c, Values& sums, Values& squares) {
      Values values = load<Width>(x(pixel, c)), pivots = load<Width>(x(0, c));
      for (Index j = 0; j < Width; j++) {
        float d = values.v[j] - pivots.v[j];
        sums.v[j] += d, squares.v[j] += d * d;
      }
    });
    eachChannel([&](Index c) {
      float distance = column(First, c) / S::Pixels;
      column(First, c) = *x(0, c) + before(c) + distance;
      column(Second, c) = column(Second, c) / S::Pixels - distance * distance;
    });
    eachChannel([&](Index c) {
      float mean = groupMean(c, [](Index i) { return column(First, i); });
      float variance = groupMean(c, [=](Index i) { return column(Second, i) + (column(First, i) - mean) * (column(First, i) - mean); });
      column(Center, c) = mean - before(c);
      column(Distance, c) = column(First, c) - mean;
      column(Inverse, c) = 1 / sqrtf(fabsf(variance) + S::Epsilon);
      column(Factor, c) = column(Inverse, c) * gain[first + c] * gainAfter(c);
      column(Offset, c) = bias[first + c] * gainAfter(c) + after(c);
    });
  }

  Values centered(Index pixel, Index c) const {
    Values values = load<Width>(x(pixel, c));
    for (Index j = 0; j < Width; j++) values.v[j] -= column(Center, c + j);
    return values;
  }

  static float beforeSiLU(float centered, Index c) { return column(Factor, c) * centered + column(Offset, c); }

  // dz returns the gradient of the result before SiLU.
  Values dz(const float* dy, Index pixel, Index c, Values centered) const {
    Values d = load<Width>(dy + inJoined(pixel, c));
    for (Index j = 0; j < Width && S::SiLU; j++) d.v[j] *= siluSlope(beforeSiLU(centered.v[j], c + j));
    return d;
  }
};

template <class S> void groupNorm(const float* x0, const float* x1, const float* gain, const float* bias, const float* modulation, float* y) {
  using N = Normaliser<S>;
  const N n{x0, x1, gain, bias, modulation};
  n.measure();
  n.eachOfMyChannels([&](Index c, Index row) {
    N::eachPixel(row, [&](Index pixel) {
      auto values = n.centered(pixel, c);
      for (Index j = 0; j < S::Width; j++) {
        float z = N::beforeSiLU(values.v[j], c + j);
        values.v[j] = S::SiLU ? z * sigmoid(z) : z;
      }
      store(y, nullptr, n.inJoined(pixel, c), values);
    });
  });
}

// parts gets each image's gradient of the gain and then of the bias.
template <class S>
void groupNormGrad(const float* dy, const float* x0, const float* x1, const float* gain, const float* bias, const float* modulation,
                   float* dx0, float* dx1, float* addend0, float* addend1, float* parts, float* dModulation) {
  using N = Normaliser<S>;
  using Values = typename N::Values;
  const N n{x0, x1, gain, bias, modulation};
  n.measure();
  n.sum([&](Index pixel, Index c, Values& sums, Values& products) {
    Values centered = n.centered(pixel, c), d = n.dz(dy, pixel, c, centered);
    for (Index j = 0; j < S::Width; j++) sums.v[j] += d.v[j], products.v[j] += d.v[j] * centered.v[j];
  });
  // dx = factor·dz - mean - slope·(x - center)
  constexpr Index Mean = N::Partials, Slope = N::Partials + 1;
  N::eachChannel([&](Index c) {
    const float inverse = N::column(N::Inverse, c), sum = N::column(N::First, c), alongUnit = N::column(N::Second, c) * inverse;
    const float mean = N::groupMean(c, [](Index i) { return N::column(N::Factor, i) * N::column(N::First, i); }) / S::Pixels;
    const float slope = N::groupMean(c, [](Index i) { return N::column(N::Factor, i) * N::column(N::Second, i); }) / S::Pixels * inverse * inverse;
    N::column(Mean, c) = mean, N::column(Slope, c) = slope;
    parts[2 * n.image * N::Channels + n.first + c] = n.gainAfter(c) * alongUnit;
    parts[(2 * n.image + 1) * N::Channels + n.first + c] = n.gainAfter(c) * sum;
    if (dModulation && S::Modulation == 1) {
      dModulation[n.inVector(c)] = N::column(N::Factor, c) * sum - S::Pixels * (mean + slope * N::column(N::Distance, c));
    } else if (dModulation) {
      dModulation[n.inVector(c)] = gain[n.first + c] * alongUnit + bias[n.first + c] * sum;
      dModulation[n.inVector(c) + N::Channels] = sum;
    }
  });
  n.eachOfMyChannels([&](Index c, Index row) {
    N::eachPixel(row, [&](Index pixel) {
      Values centered = n.centered(pixel, c), d = n.dz(dy, pixel, c, centered);
      for (Index j = 0; j < S::Width; j++) {
        d.v[j] = N::column(N::Factor, c + j) * d.v[j] - N::column(Mean, c + j) - N::column(Slope, c + j) * centered.v[j];
      }
      store(n.isLeft(c) ? dx0 : dx1, n.isLeft(c) ? addend0 : addend1, n.inSide(pixel, c), d);
    });
  });
}
