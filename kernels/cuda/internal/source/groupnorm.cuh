// A block takes a Slab of whole groups of one image. A thread keeps to Width channels,
// and goes down every Rows-th pixel. Sums are by channel, in a fixed order; groups
// appear only in the coefficients between the passes.
//
// A large image is cut into Parts, each a Stretch of pixels with a block of its own. groupMoments then makes the first pass.

// Held is a tensor's slab. If there is room, it is copied to shared memory, so that the passes read global memory once.
template <class S, class T, class Find> struct Held {
  const Find find;
  const Index start;
  static constexpr Index Bytes = S::Holds ? S::Pixels * S::Slab * sizeof(T) : 0;

  Index offset(Index pixel, Index c) const { return start + (pixel * S::Slab + c) * sizeof(T); }
  const T* at(Index pixel, Index c) const { return S::Holds ? inShared<T>(offset(pixel, c)) : find(pixel, c); }
  Vec<S::Width> operator()(Index pixel, Index c) const { return load<S::Width>(at(pixel, c)); }

  __forceinline__ Held(Find find, Index start) : find(find), start(start) {
    if constexpr (S::Holds) {
#pragma unroll 4
      STRIDE(i, threadIdx.x * (16 / sizeof(T)), S::Pixels * S::Slab, S::Threads * (16 / sizeof(T))) {
        copyAsync(offset(0, i), find(i / S::Slab, i % S::Slab), true);
      }
      commitCopies();
    }
  }
};

template <class S, class M> struct Normaliser {
  static constexpr Index Channels = S::In0 + S::In1, Width = S::Width;
  using Values = Vec<Width>;

  const float *gain, *bias;
  const M* modulation;
  const Index slab = blockIdx.x / S::Parts, image = slab / (Channels / S::Slab), first = slab % (Channels / S::Slab) * S::Slab;

  // Shared memory, by the slab's channel. The result before SiLU is factor·(x - center) + offset.
  enum Column { Center, Distance, Inverse, Factor, Offset, First, Second, Partials };
  static_assert((Partials + 2 * S::Rows) * S::Slab * 4 == S::ColumnBytes, "the launch sizes shared memory by the same rule");
  static float& column(Index which, Index c) { return shared[which * S::Slab + c]; }
  static Values columns(Index which, Index c) { return load<Width>(&column(which, c)); }

  // side finds an element in one of two tensors that lie side by side, or gives null if that one is absent.
  template <class T> T* side(T* left, T* right, Index pixel, Index c) const {
    const bool isLeft = S::In1 == 0 || first + c < S::In0;
    T* tensor = isLeft ? left : right;
    pixel += image * S::Pixels;
    return tensor ? tensor + (isLeft ? pixel * S::In0 + first + c : pixel * S::In1 + first + c - S::In0) : nullptr;
  }
  Index inJoined(Index pixel, Index c) const { return (image * S::Pixels + pixel) * Channels + first + c; }
  Index inVector(Index c) const { return image * S::Modulation * Channels + first + c; }

  template <class T> __forceinline__ auto hold(const T* x0, const T* x1) const {
    auto find = [=](Index pixel, Index c) { return side(x0, x1, pixel, c); };
    return Held<S, T, decltype(find)>(find, S::ColumnBytes);
  }

  float before(Index c) const { return S::Modulation == 1 ? float(modulation[inVector(c)]) : 0; }
  float gainAfter(Index c) const { return S::Modulation == 2 ? 1 + modulation[inVector(c)] : 1; }
  float after(Index c) const { return S::Modulation == 2 ? float(modulation[inVector(c) + Channels]) : 0; }

  template <class F> __forceinline__ static void eachOfMyChannels(F f) {
    constexpr Index Lanes = S::Rows > 1 ? S::Slab / Width : S::Threads;
    if (threadIdx.x / Lanes >= S::Rows) return;
    STRIDE(c, threadIdx.x % Lanes * Width, S::Slab, Lanes * Width) f(c, threadIdx.x / Lanes);
  }

  // eachPixel hands what get returns for a pixel to put. It gets a few before it puts any, so that their loads overlap.
  template <class Get, class Put> __forceinline__ static void eachPixel(Index row, Get get, Put put) {
    constexpr Index Mine = ceilDiv(S::Stretch, S::Rows), Few = Mine < S::Few ? Mine : S::Few;
    const Index begin = blockIdx.x % S::Parts * S::Stretch, end = min(begin + S::Stretch, S::Pixels);
    auto exists = [=](Index pixel) { return S::Pixels % S::Stretch == 0 && S::Stretch % (Few * S::Rows) == 0 || pixel < end; };
#pragma unroll 1
    STRIDE(along, row, S::Stretch, Few * S::Rows) {
      const Index pixel = begin + along;
      decltype(get(0)) got[Few];
#pragma unroll
      EACH(i, Few) {
        if (exists(pixel + i * S::Rows)) got[i] = get(pixel + i * S::Rows);
      }
#pragma unroll
      EACH(i, Few) {
        if (exists(pixel + i * S::Rows)) put(pixel + i * S::Rows, got[i]);
      }
    }
  }

  // eachChannel gives each channel to one thread, and then waits for all.
  template <class F> __forceinline__ static void eachChannel(F f) {
    STRIDE(c, threadIdx.x, S::Slab, S::Threads) f(c);
    __syncthreads();
  }

  template <class F> static float groupMean(Index c, F f) {
    float sum = 0;
    EACH(i, S::GroupSize) sum += f(c / S::GroupSize * S::GroupSize + i);
    return sum / S::GroupSize;
  }

  // sum leaves in First and Second the sums over all pixels of what add(c, row, a, b) adds to a and b.
  // It first waits for all but the newest Pending tensors to be held.
  template <int Pending, class Add> __forceinline__ static void sum(Add add) {
    if constexpr (S::Holds) {
      awaitCopies<Pending>();
      __syncthreads();
    }
    eachOfMyChannels([&](Index c, Index row) {
      Values a = {}, b = {};
      add(c, row, a, b);
      store(&column(Partials + 2 * row, c), a);
      store(&column(Partials + 2 * row + 1, c), b);
    });
    __syncthreads();
    // A Team of adjacent threads shares the rows of each total.
    EACH(round, ceilDiv(2 * S::Slab * S::Team, S::Threads)) {
      const Index i = (round * S::Threads + threadIdx.x) / S::Team, member = threadIdx.x % S::Team;
      float total = 0;
      if (i < 2 * S::Slab) STRIDE(row, member, S::Rows, S::Team) total += column(Partials + 2 * row, i);
      total = sumAcross<S::Team>(total);
      if (i < 2 * S::Slab && member == 0) column(First, i) = total;
    }
    __syncthreads();
  }

  // sumMoments takes them about the first pixel, so that they do not cancel when the mean dwarfs the spread.
  template <int Pending, class X> __forceinline__ static void sumMoments(const X& x) {
    sum<Pending>([&](Index c, Index row, Values& sums, Values& squares) {
      const Values pivots = x(0, c);
      auto get = [&](Index pixel) { return x(pixel, c); };
      eachPixel(row, get, [&](Index, Values values) {
        EACH(j, Width) {
          const float d = values.v[j] - pivots.v[j];
          sums.v[j] += d, squares.v[j] += d * d;
        }
      });
    });
  }

  // joinMoments adds up those that groupMoments found for the slab's parts.
  __forceinline__ void joinMoments(const float* moments) const {
    STRIDE(i, threadIdx.x, 2 * S::Slab, S::Threads) {
      float total = 0;
#pragma unroll 16
      EACH(part, S::Parts) total += moments[(slab * S::Parts + part) * 2 * S::Slab + i];
      column(First, i) = total;
    }
    __syncthreads();
  }

  // measure fills the columns up to Offset, from the moments. Distance is a channel's mean less its center.
  template <class X> __forceinline__ void measure(const X& x) const {
    eachChannel([&](Index c) {
      const float distance = column(First, c) / S::Pixels;
      column(First, c) = *x.at(0, c) + before(c) + distance;
      column(Second, c) = column(Second, c) / S::Pixels - distance * distance;
    });
    eachChannel([&](Index c) {
      const float mean = groupMean(c, [](Index i) { return column(First, i); });
      const float variance = groupMean(c, [=](Index i) { return column(Second, i) + (column(First, i) - mean) * (column(First, i) - mean); });
      column(Center, c) = mean - before(c);
      column(Distance, c) = column(First, c) - mean;
      column(Inverse, c) = 1 / sqrtf(fabsf(variance) + S::Epsilon);
      column(Factor, c) = column(Inverse, c) * gain[first + c] * gainAfter(c);
      column(Offset, c) = bias[first + c] * gainAfter(c) + after(c);
    });
  }

  // Coefficients is a thread's copy of the columns that every pixel needs.
  struct Coefficients {
    const Values center, factor, offset;

    explicit Coefficients(Index c) : center(columns(Center, c)), factor(columns(Factor, c)), offset(columns(Offset, c)) {}
    float centered(Values x, Index j) const { return x.v[j] - center.v[j]; }
    float beforeSiLU(Values x, Index j) const { return factor.v[j] * centered(x, j) + offset.v[j]; }
    // dz returns the gradient of the result before SiLU.
    float dz(Values dy, Values x, Index j) const { return S::SiLU ? dy.v[j] * siluSlope(beforeSiLU(x, j)) : dy.v[j]; }
  };
};

template <class S, class X> void groupMoments(const X* x0, const X* x1, float* moments) {
  using N = Normaliser<S, float>;
  const N n{};
  N::template sumMoments<0>(n.hold(x0, x1));
  STRIDE(i, threadIdx.x, 2 * S::Slab, S::Threads) moments[blockIdx.x * 2 * S::Slab + i] = N::column(N::First, i);
}

template <class S, class X, class M, class Y>
void groupNorm(const X* x0, const X* x1, const float* gain, const float* bias, const M* modulation, const float* moments, Y* y) {
  using N = Normaliser<S, M>;
  const N n{gain, bias, modulation};
  const auto x = n.hold(x0, x1);
  if constexpr (S::Parts > 1) {
    n.joinMoments(moments);
  } else {
    N::template sumMoments<0>(x);
  }
  n.measure(x);
  N::eachOfMyChannels([&](Index c, Index row) {
    const typename N::Coefficients mine(c);
    auto get = [&](Index pixel) { return x(pixel, c); };
    N::eachPixel(row, get, [&](Index pixel, typename N::Values values) {
      EACH(j, S::Width) {
        const float z = mine.beforeSiLU(values, j);
        values.v[j] = S::SiLU ? z * sigmoid(z) : z;
      }
      store(y + n.inJoined(pixel, c), values);
    });
  });
}

// parts gets each image's gradient of the gain and then of the bias.
template <class S, class DY, class X, class M, class DX, class DM>
void groupNormGrad(const DY* dys, const X* x0, const X* x1, const float* gain, const float* bias, const M* modulation, const DX* addend0,
                   const DX* addend1, DX* dx0, DX* dx1, float* parts, DM* dModulation) {
  using N = Normaliser<S, M>;
  using Values = typename N::Values;
  const N n{gain, bias, modulation};
  const auto x = n.hold(x0, x1);
  auto findDy = [=](Index pixel, Index c) { return dys + n.inJoined(pixel, c); };
  const Held<S, DY, decltype(findDy)> dy(findDy, x.start + x.Bytes);
  N::template sumMoments<1>(x);
  n.measure(x);
  N::template sum<0>([&](Index c, Index row, Values& sums, Values& products) {
    const typename N::Coefficients mine(c);
    auto get = [&](Index pixel) { return x(pixel, c); };
    N::eachPixel(row, get, [&](Index pixel, Values xs) {
      const Values gradients = dy(pixel, c);
      EACH(j, S::Width) {
        const float dz = mine.dz(gradients, xs, j);
        sums.v[j] += dz, products.v[j] += dz * mine.centered(xs, j);
      }
    });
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
  N::eachOfMyChannels([&](Index c, Index row) {
    const typename N::Coefficients mine(c);
    const Values mean = N::columns(Mean, c), slope = N::columns(Slope, c);
    const Index stride = S::In1 == 0 || n.first + c < S::In0 ? S::In0 : S::In1;
    const DX* addend = n.side(addend0, addend1, 0, c);
    DX* dx = n.side(dx0, dx1, 0, c);
    if (!dx) return;
    auto get = [&](Index pixel) { return addend ? load<S::Width>(addend + pixel * stride) : Values{}; };
    N::eachPixel(row, get, [&](Index pixel, Values sums) {
      const Values xs = x(pixel, c), gradients = dy(pixel, c);
      EACH(j, S::Width) sums.v[j] += mine.factor.v[j] * mine.dz(gradients, xs, j) - mean.v[j] - slope.v[j] * mine.centered(xs, j);
      store(dx + pixel * stride, sums);
    });
  });
}
