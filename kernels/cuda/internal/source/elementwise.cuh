// Each function computes element i of its result. Package kernels documents them.

inline bool within(float index, Index n) { return index >= 0 && index < float(n); }

template <class S, class A, class B, class Y> void add(Index i, const A* a, const B* b, Y* y) { y[i] = a[i] + b[i]; }

template <class S> void accumulate(Index i, const float* x, float* sum) { sum[i] += x[i]; }

template <class S, class X, class Y> void affine(Index i, const X* x, Y* y) { y[i] = S::Scale * x[i] + S::Shift; }

template <class S> void zero(Index i, float* y) { y[i] = 0; }

template <class S, class X, class Y> void silu(Index i, const X* x, Y* y) { y[i] = x[i] * sigmoid(x[i]); }

template <class S, class DY, class X, class DX> void siluGrad(Index i, const DY* dy, const X* x, DX* dx) { dx[i] = dy[i] * siluSlope(x[i]); }

inline float normalBelow(float x) { return erfcf(x * -0.70710678f) / 2; }

// function returns the value and the slope of one of kernels.Function.
template <class S> Vec<2> function(float x) {
  enum { GELU, TanhGELU, ReLU, Sigmoid, Tanh, Sin, Exp, Log, Sqrt, Reciprocal };
  if constexpr (S::Function == GELU) {
    const float below = normalBelow(x);
    return {x * below, below + x * 0.39894228f * __expf(-x * x / 2)};
  } else if constexpr (S::Function == TanhGELU) {
    const float s = sigmoid(x * (S::Linear + S::Cubic * x * x));
    return {x * s, s + x * s * (1 - s) * (S::Linear + 3 * S::Cubic * x * x)};
  } else if constexpr (S::Function == ReLU) {
    return {x < 0 ? 0 : x, x > 0 ? 1.0f : 0};
  } else if constexpr (S::Function == Sigmoid) {
    const float y = sigmoid(x);
    return {y, y * (1 - y)};
  } else if constexpr (S::Function == Tanh) {
    const float y = tanhf(x);
    return {y, 1 - y * y};
  } else if constexpr (S::Function == Sin) {
    return {sinf(x), cosf(x)};
  } else if constexpr (S::Function == Exp) {
    return {expf(x), expf(x)};
  } else if constexpr (S::Function == Log) {
    return {logf(x), 1 / x};
  } else if constexpr (S::Function == Sqrt) {
    return {sqrtf(x), 0.5f / sqrtf(x)};
  } else {
    return {1 / x, -1 / (x * x)};
  }
}

// In the next four, i counts vectors.
template <class S, class X, class Y> void map(Index i, const X* x, Y* y) {
  Vec<S::Width> values = load<S::Width>(x + i * S::Width);
#pragma unroll
  EACH(j, S::Width) values.v[j] = function<S>(values.v[j]).v[0];
  store(y + i * S::Width, values);
}

template <class S, class DY, class X, class DX> void mapGrad(Index i, const DY* dy, const X* x, DX* dx) {
  const Vec<S::Width> xs = load<S::Width>(x + i * S::Width);
  Vec<S::Width> values = load<S::Width>(dy + i * S::Width);
#pragma unroll
  EACH(j, S::Width) values.v[j] *= function<S>(xs.v[j]).v[1];
  store(dx + i * S::Width, values);
}

template <Index N> Vec<N> plusProduct(Vec<N> sum, Vec<N> a, Vec<N> b) {
  EACH(j, N) sum.v[j] += a.v[j] * b.v[j];
  return sum;
}

template <Index N, class T> Vec<N> loadAny(const T* tensor, Index at) { return tensor ? load<N>(tensor + at) : Vec<N>{}; }

template <class S, class X, class F, class Y> void multiply(Index i, const X* x, const F* factors, const Y* addend, Y* y) {
  const Index at = i * S::Width, factor = at / (S::Rows * S::Cols) * S::Cols + at % S::Cols;
  store(y + at, plusProduct(loadAny<S::Width>(addend, at), load<S::Width>(x + at), load<S::Width>(factors + factor)));
}

// A thread takes a vector of factors down one row in every Parts, and stores its part of their gradient.
template <class S, class DY, class X, class F, class DX, class DF>
void multiplyGrad(Index i, const DY* dy, const X* x, const F* factors, const DX* addend, DX* dx, DF* parts) {
  const Index factor = i * S::Width % S::Factors;
  const Vec<S::Width> own = load<S::Width>(factors + factor);
  Vec<S::Width> sum = {};
#pragma unroll 4
  STRIDE(row, i * S::Width / S::Factors, S::Rows, S::Parts) {
    const Index at = (factor / S::Cols * S::Rows + row) * S::Cols + factor % S::Cols;
    const Vec<S::Width> d = load<S::Width>(dy + at);
    if (parts) sum = plusProduct(sum, d, load<S::Width>(x + at));
    if (dx) store(dx + at, plusProduct(loadAny<S::Width>(addend, at), d, own));
  }
  if (parts) store(parts + i * S::Width, sum);
}

template <class S, class X, class Y> void geglu(Index i, const X* x, Y* y) {
  const Index at = i + i / S::Cols * S::Cols;
  y[i] = x[at] * x[at + S::Cols] * normalBelow(x[at + S::Cols]);
}

template <class S, class DY, class X, class DX> void gegluGrad(Index i, const DY* dy, const X* x, DX* dx) {
  const Index at = i + i / S::Cols * S::Cols;
  const float gate = x[at + S::Cols], below = normalBelow(gate), density = 0.39894228f * __expf(-gate * gate / 2);
  dx[at] = dy[i] * gate * below, dx[at + S::Cols] = dy[i] * x[at] * (below + gate * density);
}

template <class S> float mixed(Index i, const float* weights, const float* const* terms) {
  float y = 0;
#pragma unroll
  EACH(term, S::Terms) y += weights[i / S::Cols * S::Terms + term] * terms[term][i];
  return y;
}

template <class S> bool clamped(Index i, const float* weights, const float* const* terms) {
  return S::Limit > 0 && fabsf(mixed<S>(i, weights, terms)) > S::Limit;
}

template <class S, class... Pointers> void mixGrad(Index i, const float* dy, const float* weights, Pointers... termsThenResult) {
  const float* operands[] = {termsThenResult...};
  const_cast<float*>(operands[S::Terms])[i] = clamped<S>(i, weights, operands) ? 0 : dy[i] * weights[i / S::Cols * S::Terms + S::Term];
}

template <class S, class... Pointers> void mixWeightGrad(Index i, const float* dy, const float* weights, Pointers... termsThenResult) {
  const float* operands[] = {termsThenResult...};
  float sum = 0;
#pragma unroll
  EACH(term, S::Terms) {
    if (term != i % S::Terms) continue;
    EACH(col, S::Cols) {
      const Index at = i / S::Terms * S::Cols + col;
      if (!clamped<S>(at, weights, operands)) sum += dy[at] * operands[term][at];
    }
  }
  const_cast<float*>(operands[S::Terms])[i] = sum;
}

template <class S, class... Pointers> void mix(Index i, const float* weights, Pointers... termsThenResult) {
  const float* operands[] = {termsThenResult...};
  float y = mixed<S>(i, weights, operands);
  if (S::Limit > 0) y = y > S::Limit ? S::Limit : y < -S::Limit ? -S::Limit : y;  // fminf would hide a NaN
  const_cast<float*>(operands[S::Terms])[i] = y;
}

// Here i counts the vectors of the smaller tensor, each of Together channels.
template <class S, class X, class Y> void resize(Index i, const X* x, Y* y) {
  constexpr Index Right = S::Channels, Down = 2 * S::Width * S::Channels;
  const Index small = i * S::Together, pixel = small / S::Channels;
  const Index large = (4 * pixel - 2 * (pixel % S::Width)) * S::Channels + small % S::Channels;
  auto corner = [=](Index j) { return large + j % 2 * Right + j / 2 * Down; };
  Vec<S::Together> values = load<S::Together>(x + (S::Halve ? large : small));
  EACH(j, S::Halve ? 3 : 0) values += load<S::Together>(x + corner(j + 1));
  EACH(j, S::Together) values.v[j] *= S::Scale;
  EACH(j, (S::Halve ? 1 : 4)) store(y + (S::Halve ? small : corner(j)), values);
}

template <class S, class T> void embedding(Index i, const float* indices, const T* table, float* y) {
  float index = indices[i / S::Size];
  y[i] = within(index, S::Entries) ? float(table[Index(index) * S::Size + i % S::Size]) : notANumber();
}

template <class S> void embeddingGrad(Index i, const float* dy, const float* indices, float* dTable) {
  float sum = 0;
  EACH(row, S::Rows) {
    if (within(indices[row], S::Entries) && Index(indices[row]) == i / S::Size) sum += dy[row * S::Size + i % S::Size];
  }
  dTable[i] = sum;
}

// The launch defines it, since at t = 999 one unit in its last place moves a sine by 1e-4.
template <class S> float frequency(Index i);

template <class S> void sinusoid(Index i, const float* timesteps, float* y) {
  constexpr Index Half = S::Size / 2;
  const Index feature = i % S::Size;
  float angle = timesteps[i / S::Size] * frequency<S>(feature < Half ? feature : feature - Half);
  y[i] = feature >= 2 * Half ? 0 : (feature < Half) == S::CosineFirst ? cosf(angle) : sinf(angle);
}

// philox sets c to one Philox4x32-10 block of a row's stream.
inline void philox(unsigned (&c)[4], const float* streams, Index row, Index block) {
  auto word = [=](Index j) { return __float_as_uint(streams[5 * row + j]); };
  c[0] = block, c[1] = word(3), c[2] = word(4), c[3] = word(2);
  unsigned key0 = word(0), key1 = word(1);
#pragma unroll
  EACH(round, 10) {
    const unsigned c0 = c[0], c2 = c[2];
    c[0] = __umulhi(0xCD9E8D57, c2) ^ c[1] ^ key0, c[1] = 0xCD9E8D57 * c2;
    c[2] = __umulhi(0xD2511F53, c0) ^ c[3] ^ key1, c[3] = 0xD2511F53 * c0;
    key0 += 0x9E3779B9, key1 += 0xBB67AE85;
  }
}

// Here i counts blocks, each of which gives four numbers.
template <class S> void normal(Index i, const float* streams, float* y) {
  constexpr Index Blocks = (S::Cols + 3) / 4;
  const Index row = i / Blocks, block = i % Blocks;
  unsigned c[4];
  philox(c, streams, row, block);
  auto uniform = [](unsigned bits) { return (float(bits >> 9) + 0.5f) / (1 << 23); };
#pragma unroll
  EACH(j, 4) {
    float radius = sqrtf(-2 * logf(uniform(c[j / 2 * 2]))), halfTurns = 2 * uniform(c[j / 2 * 2 + 1]);
    if (4 * block + j < S::Cols) y[row * S::Cols + 4 * block + j] = radius * (j % 2 ? sinpif(halfTurns) : cospif(halfTurns));
  }
}

// Here i counts the threads of the rows, each of which takes one element in every RowThreads.
template <class S, class X, class Y> void dropout(Index i, const X* x, const float* streams, Y* y) {
  const Index row = i / S::RowThreads;
  unsigned key[4];
  philox(key, streams, row, S::Site);
  STRIDE(col, i % S::RowThreads, S::Cols, S::RowThreads) {
    unsigned hash = key[0] + col;
    hash = (hash ^ hash >> 16) * S::First ^ key[1];
    hash = (hash ^ hash >> 15) * S::Second;
    y[row * S::Cols + col] = (hash >> 8) + 1 > S::Threshold ? x[row * S::Cols + col] * S::Scale : 0;
  }
}

template <class S> void pixels(Index i, const float* indices, const float* bytes, float* y) {
  float index = indices[i / S::Cols];
  y[i] = within(index, S::Images) ? reinterpret_cast<const unsigned char*>(bytes)[Index(index) * S::Cols + i % S::Cols] / 127.5f - 1 : notANumber();
}

template <class S> void lossGrad(Index i, const float* dy, const float* a, const float* b, const float* weights, float* da, float* db) {
  float d = 2.0f / S::Len * dy[0] * (weights ? weights[i / S::Cols] : 1) * (a[i] - b[i]);
  if (da) da[i] = d;
  if (db) db[i] = -d;
}

template <class S> void record(Index i, const float* row, const float* loss, const float* norm, float* log) {
  if (within(*row, S::Rows)) log[2 * Index(*row) + i] = i == 0 ? *loss : *norm;
}

template <class S>
void adamW(Index i, const float* gradient, const float* norm, const float* settings, float* weights, float* first, float* second, float* average) {
  if (!(*norm <= 3.4028235e38f)) return;
  const float g = gradient[i] * (S::Clip == 0 ? 1 : fminf(1, S::Clip / (*norm + 1e-6f)));
  const float oldWeight = weights[i], oldAverage = average[i];
  const float m = first[i] + (1 - S::Beta1) * (g - first[i]), v = second[i] + (1 - S::Beta2) * (g * g - second[i]);
  const float weight = oldWeight * settings[S::Shrink] - settings[S::StepSize] * m / (sqrtf(v) * settings[S::Correction] + S::Epsilon);
  first[i] = m, second[i] = v, weights[i] = weight;
  average[i] = oldAverage + settings[S::AverageRate] * (weight - oldAverage);
}
