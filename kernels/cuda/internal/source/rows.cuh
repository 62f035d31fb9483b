// A lane among its rows, and the kernel that takes it through time.
//
// facts holds the number of lanes, the longest length, and then columns with an entry for each team, of which a lane
// alone counts as one: its length, its model, and where in rows each stream of the program starts. A stream of real teams
// has a second column, of the distance between team-mates. Where that is -1, the first says where facts lists the starts.
//
// A model's table is followed by its first state.

// The host says which turns a launch takes. A turn is a step, or in a paced program a try at one.
struct Progress {
  long long from, until;
  long long given;       // the lanes' states are in memory, and are not their models' first
  long long unfinished;  // a paced lane has rows left
  long long done[1];     // the rows of each paced lane
};

// These follow, made from the job.
constexpr int columnOf(int slot);
constexpr bool isTemporary(int slot);
template <class L> __forceinline__ void prefetchRows(L& lane);

struct Row {
  double* first;
  int apart;

  __forceinline__ double& operator[](int i) const { return first[i * apart]; }
};

template <class S> struct Lane : LaneMemory<S> {
  const double* table;
  double *rows, *state;
  const long long *facts, *mine;
  long long teams, length, time;
  const Index member;
  bool moves = true;  // on to its next row, after this step

  __forceinline__ Lane(long long team, Index member, const long long* allFacts, const float* tables, float* states, float* memory, float* allRows)
      : LaneMemory<S>(memory), member(member) {
    constexpr Index Size = S::Team > 0 ? S::Team : 1;
    facts = allFacts, mine = facts + 2 + team, teams = facts[0] / Size;
    length = mine[0];
    table = reinterpret_cast<const double*>(tables) + mine[teams] * (S::TableWords + S::StateWords);
    rows = static_cast<double*>(__builtin_assume_aligned(allRows, 16));
    state = reinterpret_cast<double*>(states) + (team * Size + member) * S::StateWords;
  }
  __forceinline__ long long betweenMates(int slot) const { return S::Team > 0 ? mine[(columnOf(slot) + 1) * teams] : 0; }
  // owns is true for just one of the team-mates that share all their rows of a stream.
  __forceinline__ bool owns(int slot) const { return member == 0 || betweenMates(slot) != 0; }

  __forceinline__ Row rowAt(int slot, int words, long long when) const {
    const long long entry = mine[columnOf(slot) * teams], between = betweenMates(slot);
    const long long start = between < 0 ? facts[entry + member] : entry + member * between;
    const int apart = isTemporary(slot) ? S::Interleaved : 1;
    // The shifts change nothing, but show the compiler that it may move two words at once.
    const bool even = S::Aligned && apart == 1 && words % 2 == 0;
    return {rows + (even ? start >> 1 << 1 : start) + when * words * apart, apart};
  }
  __forceinline__ Row row(int slot, int words) const { return rowAt(slot, words, time); }

  // prefetch asks for a later row, since a few warps on a processor cannot hide the wait for memory.
  __forceinline__ void prefetch(int slot, int words) const {
    constexpr int Ahead = 4, SectorWords = 4;
    const long long later = S::Reverse ? time - Ahead : time + Ahead;
    if (later < 0 || later >= length) return;
    const Row r = rowAt(slot, words, later);
    for (int i = 0; i < words; i += r.apart > 1 ? 1 : SectorWords) asm volatile("prefetch.global.L2 [%0];" ::"l"(&r[i]));
  }

  __forceinline__ void seek(long long done) { time = S::Reverse ? length - 1 - done : done; }
  __forceinline__ void begin(bool given) {
    const double* first = given ? state : table + S::TableWords;
    eachStateWord(*this, [&](int i, double& word) { word = first[i]; });
  }
  __forceinline__ void end() {
    eachStateWord(*this, [&](int i, double& word) { state[i] = word; });
  }
};

// In reverse the shorter lanes join late, so that a warp stays on one row.
template <class S, class L> __forceinline__ void takeSteps(L& lane, long long from, long long until) {
#pragma unroll 1
  for (long long turn = from, longest = lane.facts[1]; turn < until; turn++) {
    lane.time = S::Reverse ? longest - 1 - turn : turn;
    if (lane.time >= lane.length) continue;
    prefetchRows(lane);
    step(lane);
  }
}

template <class S> void lanes(const float* factWords, const float* tables, float* states, float* memory, float* rows, float* progressWords) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread() / S::Width;
  if (me >= facts[0]) return;
  Progress& progress = *reinterpret_cast<Progress*>(progressWords);
  const long long from = progress.from, until = progress.until;
  Lane<S> lane(me, 0, facts, tables, states, memory, rows);
  long long *all = progress.done, done = S::Paced && from > 0 ? all[me] : 0;
  lane.begin(progress.given);
  if constexpr (S::Paced) {
    for (long long turn = from; turn < until && done < lane.length; turn++, done += lane.moves) {
      lane.seek(done);
      step(lane);
    }
    all[me] = done;
    if (done < lane.length) progress.unfinished = 1;
  } else {
    takeSteps<S>(lane, from, until);
  }
  lane.end();
}
