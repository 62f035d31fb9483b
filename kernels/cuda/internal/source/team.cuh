// A part of the step of a team, whose members reach into each other's memory.

template <class S> struct Member : Lane<S> {
  using Lane<S>::Lane;
  long long member;

  __forceinline__ double& mate(long long other, long long word) { return this->far[word * this->count + other - member]; }
};

template <class S> void team(const float* factWords, const float* tables, float* states, float* memory, float* rows) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread();
  if (me >= facts[0]) return;
  Member<S> lane(me, facts, tables, states, memory, rows);
  lane.member = me % S::Team;
  if (S::Begins) lane.begin();
  if (S::Steps && lane[S::Words - 1] < lane.length) {
    lane.seek((long long)lane[S::Words - 1]);
    step(lane);
    if (S::Counts) lane[S::Words - 1] += 1;
  }
  if (S::Ends) lane.end();
}
