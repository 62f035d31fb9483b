// What the code of a lane's step stands on. step and eachStateWord follow, made from the program.

inline unsigned long long bits(double x) { return __double_as_longlong(x); }
inline double number(unsigned long long x) { return __longlong_as_double(x); }
inline unsigned long long low(double x) { return unsigned(bits(x)); }

template <class S> struct LaneMemory {
  double* far;
  long long count;
  double near[S::Local ? S::Words : 1];

  __forceinline__ double& operator[](int word) { return S::Local ? near[word] : far[word * count]; }

  // Short loops are written out, so that memory can become registers.
  template <int N, class F> __forceinline__ static void each(F f) {
#pragma unroll(N <= 600 ? N : 4)
    for (int i = 0; i < N; i++) f(i);
  }
  template <int At, int N, class From> __forceinline__ void read(From from) {
    each<N>([&](int i) { (*this)[At + i] = from[i]; });
  }
  template <int At, int N, class To> __forceinline__ void write(To to) {
    each<N>([&](int i) { to[i] = (*this)[At + i]; });
  }
  template <int First, int At, int N, class F> __forceinline__ void visit(F f) {
    each<N>([&](int i) { f(First + i, (*this)[At + i]); });
  }
};

template <class L> __forceinline__ void step(L& lane);
template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f);
