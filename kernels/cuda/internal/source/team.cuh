// A part of the step of a team, whose members reach into each other's memory.

template <class S> struct Member : Lane<S> {
  using Lane<S>::Lane;

  __forceinline__ double& mate(long long other, long long word) { return this->far[word * this->count + other - this->member]; }
};

template <class S> void team(const float* factWords, const float* tables, float* states, float* memory, float* rows, float* progress) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread();
  if (me >= facts[0]) return;
  Member<S> lane(me, facts, tables, states, memory, rows);
  if (S::Begins) lane.begin(reinterpret_cast<Progress*>(progress)->given), lane[S::Words - 1] = 0;
  if (S::Steps && lane[S::Words - 1] < lane.length) {
    lane.seek((long long)lane[S::Words - 1]);
    step(lane);
    if (S::Counts) lane[S::Words - 1] += 1;
  }
  if (S::Ends) lane.end();
}
