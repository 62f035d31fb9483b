// A lane among its rows, and the kernel that takes it through time.
//
// facts holds the number of lanes, the longest length, and then columns with an entry for each team, of which a lane
// alone counts as one: its length, its model, and where in rows each stream of the program starts. A stream of real teams
// has a second column, of the distance between team-mates. Where that is -1, the first says where facts lists the starts.
//
// A model's table is followed by its first state.
//
// A temporary stream is interleaved, so a warp's accesses to it coalesce. The others lie lane by lane, as on the host. So a warp,
// which is a block, holds a window of each lane's rows in shared memory, and all its threads copy one lane's window at a time.

// The host says which turns a launch takes. A turn is a step, or in a paced program a try at one.
struct Progress {
  long long from, until;
  long long given;       // the lanes' states are in memory, and are not their models' first
  long long unfinished;  // a paced lane has rows left
  long long done[1];     // the rows of each paced lane
};

// Times are those that a launch visits.
struct Times {
  long long first, end;
};

// These follow, made from the job.
constexpr int columnOf(int slot);
constexpr bool isTemporary(int slot);
constexpr Index rowsHeld(int slot);  // a power of two, or 0 for a stream that has no windows
constexpr Index heldAt(int slot);    // the first word of its windows
template <class L> __forceinline__ void fetchRows(L& lane, Times times);
template <class L> __forceinline__ void flushRows(L& lane, Times times);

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
  __forceinline__ Row row(int slot, int words) const {
    if (rowsHeld(slot) == 0) return rowAt(slot, words, time);
    return {window(slot, words, threadIdx.x) + Index(time) % rowsHeld(slot) * words, 1};
  }

  // An odd distance spreads the lanes' windows over the banks.
  __forceinline__ static double* window(int slot, int words, Index owner) {
    return reinterpret_cast<double*>(shared) + heldAt(slot) + owner * (rowsHeld(slot) * words | 1);
  }

  // exchange fills the windows at their first step, or empties them after their last. The whole warp must call it.
  template <int Slot, Index Words, bool Empties> __forceinline__ void exchange(Times times) const {
    constexpr Index Rows = rowsHeld(Slot), Span = Rows * Words, Few = 8;
    const long long start = time & -(long long)Rows, first = max(start, times.first), end = min(start + Rows, times.end);
    if (time != (Empties == S::Reverse ? first : end - 1)) return;
    const Index from = Index(first - start) * Words, until = Index(max(min(end, length) - start, 0ll)) * Words;
    const long long at = rowAt(Slot, Words, start).first - rows;
    __syncwarp();
#pragma unroll 1
    STRIDE(turn, 0, Span, Few) {
      auto eachWord = [&](auto f) {
#pragma unroll
        EACH(j, Few) {
          const Index i = (turn + j) * WarpSize + threadIdx.x;
          if (Span % Few == 0 || turn + j < Span) f(j, i / Span, i % Span);
        }
      };
      double loaded[Few] = {};  // Their loads overlap.
      eachWord([&](Index j, Index owner, Index word) {
        double* far = rows + __shfl_sync(~0u, at, owner) + word;
        const bool exists = word < __shfl_sync(~0u, until, owner) && word >= from;
        if (exists && Empties) *far = window(Slot, Words, owner)[word];
        if (exists && !Empties) loaded[j] = *far;
      });
      if (!Empties) eachWord([&](Index j, Index owner, Index word) { window(Slot, Words, owner)[word] = loaded[j]; });
    }
    __syncwarp();
  }

  // prefetch asks for later rows, since a few warps on a processor cannot hide the wait for memory.
  template <int Slot, Index Words> __forceinline__ void prefetch() const {
    constexpr Index Rows = rowsHeld(Slot) > 0 ? rowsHeld(Slot) : 1, Ahead = Rows > 4 ? Rows : 4;
    constexpr Index SectorWords = isTemporary(Slot) && S::Interleaved > 1 ? 1 : 4;
    const long long later = S::Reverse ? time - Ahead - (Rows - 1) : time + Ahead;
    if (later < 0 || later + Rows > length || Index(later) % Rows != 0) return;
    const Row r = rowAt(Slot, Words, later);
    STRIDE(i, 0, Rows * Words, SectorWords) asm volatile("prefetch.global.L2 [%0];" ::"l"(&r[i]));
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
  const long long longest = lane.facts[1];
  const Times times = S::Reverse ? Times{longest - until, longest - from} : Times{from, until};
#pragma unroll 1
  for (long long turn = from; turn < until; turn++) {
    lane.time = S::Reverse ? longest - 1 - turn : turn;
    fetchRows(lane, times);
    if (lane.time < lane.length) step(lane);
    flushRows(lane, times);
  }
}

template <class S> void lanes(const float* factWords, const float* tables, float* states, float* memory, float* rows, float* progressWords) {
  const long long *facts = reinterpret_cast<const long long*>(factWords), me = globalThread() / S::Width;
  const bool present = me < facts[0];
  if (!present && !S::Windows) return;
  Progress& progress = *reinterpret_cast<Progress*>(progressWords);
  const long long from = progress.from, until = progress.until;
  Lane<S> lane(present ? me : 0, 0, facts, tables, states, memory, rows);
  if (!present) lane.length = 0;  // It only helps to copy windows.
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
  if (present) lane.end();
}
