// A lane among its rows, and the kernel that takes it through time.
//
// facts holds the number of lanes and of facts about each, and then for each lane its length, its model and
// where each of its streams starts in rows.

template <class S> struct Lane : LaneMemory<S> {
  const double* table;
  double *rows, *state;
  const long long* starts;
  long long length, time;
  bool moves = true;  // on to its next row, after this step

  __forceinline__ Lane(long long me, const long long* facts, const float* tables, float* states, float* memory, float* allRows) {
    const long long* mine = facts + 2 + me * facts[1];
    length = mine[0], starts = mine + 2;
    table = reinterpret_cast<const double*>(tables) + mine[1] * S::TableWords;
    rows = reinterpret_cast<double*>(allRows);
    state = reinterpret_cast<double*>(states) + me * S::StateWords;
    this->far = reinterpret_cast<double*>(memory) + me, this->count = facts[0];
  }
  __forceinline__ double* row(int slot, int words) const { return rows + starts[slot] + time * words; }
  __forceinline__ void seek(long long done) { time = S::Reverse ? length - 1 - done : done; }
  __forceinline__ void begin() {
    eachStateWord(*this, [&](int i, double& word) { word = state[i]; });
    // NVRTC 12.0 to 13.2 can take the last address of the loop above for that of lane[0]. This hides that they are related.
    asm volatile("" : "+l"(this->far));
  }
  __forceinline__ void end() {
    eachStateWord(*this, [&](int i, double& word) { state[i] = word; });
  }
};

template <class S> void lanes(const float* factWords, const float* tables, float* states, float* memory, float* rows) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread();
  if (me >= facts[0]) return;
  Lane<S> lane(me, facts, tables, states, memory, rows);
  lane.begin();
  for (long long done = 0; done < lane.length; done += lane.moves) {
    lane.seek(done);
    step(lane);
  }
  lane.end();
}
