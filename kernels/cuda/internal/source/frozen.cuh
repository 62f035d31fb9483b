// Stored weights go once from PyTorch's [out][in][own tap] to the [phase][line][tap][in] that products read.
// A line is one channel of the result, or two if the weights are pairs.

// The launch defines it: a bit for each of the layer's own taps that falls on a tap of a phase.
template <class S> Index ownTaps(Index phaseAndTap);

template <class S, class From, class To> void freeze(Index i, const From* stored, To* packed) {
  const Index in = i % S::Padded, tap = i / S::Padded % S::Taps;
  const Index line = i / (S::Padded * S::Taps) % S::Lines, phase = i / (S::Padded * S::Taps * S::Lines);
  auto weight = [=](Index out, Index own) { return out < S::Out && in < S::In ? stored[(out * S::In + in) * S::OwnTaps + own] : From{}; };
  if constexpr (LinesIn<To> == 2) {
    const Index first = line / 8 * 16 + line % 8;  // A tile of pairs is not interleaved as it is loaded.
    packed[i].bits = weight(interleave<S::Width>(first), tap).bits | Index(weight(interleave<S::Width>(first + 8), tap).bits) << 16;
  } else {
    float sum = 0;
    EACH(own, S::OwnTaps) {
      if (ownTaps<S>(phase * S::Taps + tap) >> own & 1) sum += weight(line, own);
    }
    if constexpr (S::TF32) sum = __uint_as_float(toTF32(sum));
    packed[i] = sum;
  }
}
