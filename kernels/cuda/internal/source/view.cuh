// Kernels that only move elements, and add them. Each thread makes a vector of its result, so none needs atomics.

constexpr Index None = ~0u;

// The launch defines these: where the first term of an element of the result is, and how far from it each other term.
template <class S> Index firstSource(Index i);
template <class S> Index repeatedSource(Index i);

template <class S, class X, class Y> void view(Index thread, const X* x, const Y* addend, Y* y) {
  const Index i = thread / S::Team * S::Width, first = firstSource<S>(i);
  if (first == None && addend == y) return;
  Vec<S::Width> sum = {};
#pragma unroll 4
  STRIDE(term, first != None ? thread % S::Team : S::Repeats, S::Repeats, S::Team) {
    sum += load<S::Width>(x + (first + repeatedSource<S>(term)));
  }
  EACH(j, S::Width) sum.v[j] = sumAcross<S::Team>(sum.v[j]);
  if (thread % S::Team > 0) return;
  if (addend) sum += load<S::Width>(addend + i);
  store(y + i, sum);
}

// An output's tap lies at step·Step + tap − Border of the series, once that is Spread times as long.
template <class S, class X, class Y> void unfold(Index thread, const X* x, Y* taps) {
  const Index i = thread * S::Width, row = i / (3 * S::Channels);
  const Index step = (row % S::OutLength * S::Step + i / S::Channels % 3 - S::Border) / S::Spread;
  const Index at = (row / S::OutLength * S::Length + step) * S::Channels + i % S::Channels;
  store(taps + i, step < S::Length ? load<S::Width>(x + at) : Vec<S::Width>{});
}

template <class S, class X, class Y> void fold(Index thread, const X* taps, Y* x) {
  const Index i = thread * S::Width, row = i / S::Channels;
  Vec<S::Width> sum = {};
#pragma unroll
  EACH(j, 3 * S::Spread) {
    const Index tap = j % 3, stepped = row % S::Length * S::Spread + j / 3 + S::Border - tap, out = stepped / S::Step;
    if (stepped % S::Step == 0 && out < S::OutLength) {
      sum += load<S::Width>(taps + (((row / S::Length * S::OutLength + out) * 3 + tap) * S::Channels + i % S::Channels));
    }
  }
  store(x + i, sum);
}
