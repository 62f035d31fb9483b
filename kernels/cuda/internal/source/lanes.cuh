// A lane program, with the time loop inside; or a part of a team's step.
// step and eachStateWord follow, made from the program.
//
// facts holds the number of lanes and of facts about each, and then for each lane its length, its model and
// where each of its streams starts in rows.

inline unsigned long long bits(double x) { return __double_as_longlong(x); }
inline double number(unsigned long long x) { return __longlong_as_double(x); }
inline unsigned long long low(double x) { return unsigned(bits(x)); }

template <class S> struct Lane {
  const double* table;
  double *rows, *far;
  const long long* starts;
  long long count, time, member;
  bool moves = true;  // on to its next row, after this step
  double near[S::Local ? S::Words : 1];

  __forceinline__ double& operator[](int word) { return S::Local ? near[word] : far[word * count]; }
  __forceinline__ double& mate(long long other, long long word) { return far[word * count + other - member]; }
  __forceinline__ double* row(int slot, int words) const { return rows + starts[slot] + time * words; }

  // Short loops are written out, so that memory can become registers.
  template <int N, class F> __forceinline__ static void each(F f) {
#pragma unroll(N <= 600 ? N : 4)
    for (int i = 0; i < N; i++) f(i);
  }
  template <int At, int N> __forceinline__ void read(const double* from) {
    each<N>([&](int i) { (*this)[At + i] = from[i]; });
  }
  template <int At, int N> __forceinline__ void write(double* to) {
    each<N>([&](int i) { to[i] = (*this)[At + i]; });
  }
  template <int First, int At, int N, class F> __forceinline__ void visit(F f) {
    each<N>([&](int i) { f(First + i, (*this)[At + i]); });
  }
};

template <class L> __forceinline__ void step(L& lane);
template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f);

template <class S> void lanes(const float* factWords, const float* tables, float* states, float* memory, float* rows) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread();
  if (me >= facts[0]) return;
  const long long *mine = facts + 2 + me * facts[1], length = mine[0];
  Lane<S> lane;
  lane.table = reinterpret_cast<const double*>(tables) + mine[1] * S::TableWords;
  lane.rows = reinterpret_cast<double*>(rows), lane.far = reinterpret_cast<double*>(memory) + me;
  lane.starts = mine + 2, lane.count = facts[0], lane.member = me % (S::Team ? S::Team : 1);
  double* state = reinterpret_cast<double*>(states) + me * S::StateWords;
  if (S::Begins) eachStateWord(lane, [=](int i, double& word) { word = state[i]; });
  // NVRTC 12.0 to 13.2 can take the last address of the loop above for that of lane[0]. This hides that they are related.
  asm volatile("" : "+l"(lane.far));
  auto take = [&](long long done) {
    lane.time = S::Reverse ? length - 1 - done : done;
    step(lane);
  };
  for (long long done = 0; !S::Team && done < length; done += lane.moves) take(done);
  if (S::Steps && lane[S::Words - 1] < length) {
    take((long long)lane[S::Words - 1]);
    if (S::Counts) lane[S::Words - 1] += 1;
  }
  if (S::Ends) eachStateWord(lane, [=](int i, double& word) { state[i] = word; });
}
