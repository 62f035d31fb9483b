package calendar

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mote/mote/internal/lists"
)

// series is the times of one series, in order.
type series struct {
	times
	first   int            // of its rows in the table
	rows    []int          // in order of time, from first; nil if they already are
	zone    *time.Location // whose daylight saving gave the offsets, if the index has none
	wrapped bool           // the index came round
	repeat  int            // the first time that equals the one before it, or 0
}

func (s *series) row(i int) int {
	if s.rows == nil {
		return s.first + i
	}
	return s.first + s.rows[i]
}

func newSeries(x *index, first, end int) *series {
	s := &series{first: first, times: times{wall: x.wall[first:end]}}
	if x.offsets != nil {
		s.offsets = x.offsets[first:end]
	}
	if x.cycle > 0 {
		s.unwrap(x.cycle)
	}
	// Rows with the same time were recorded in the direction of the file.
	rises := 0
	for i := 1; i < len(s.wall); i++ {
		rises += cmp.Compare(s.instant(i), s.instant(i-1))
	}
	if rises < 0 {
		s.permute(func(rows []int) { slices.Reverse(rows) })
	}
	if x.dated && x.cycle == 0 && s.offsets == nil {
		s.findDaylightSaving()
	}
	for i := 1; i < len(s.wall); i++ {
		if s.instant(i) < s.instant(i-1) {
			s.permute(func(rows []int) {
				slices.SortFunc(rows, func(a, b int) int { return cmp.Or(cmp.Compare(s.instant(a), s.instant(b)), a-b) })
			})
			break
		}
	}
	for i := 1; i < len(s.wall) && s.repeat == 0; i++ {
		if s.instant(i) == s.instant(i-1) {
			s.repeat = i
		}
	}
	return s
}

// permute puts the times in the order in which arrange leaves their places.
func (s *series) permute(arrange func(places []int)) {
	places := make([]int, len(s.wall))
	for i := range places {
		places[i] = i
	}
	arrange(places)
	s.wall = lists.Pick(s.wall, places)
	if s.offsets != nil {
		s.offsets = lists.Pick(s.offsets, places)
	}
	if s.rows != nil {
		places = lists.Pick(s.rows, places)
	}
	s.rows = places
}

// unwrap adds a turn each time that an index such as the month comes round, if it otherwise runs one way.
func (s *series) unwrap(cycle float64) {
	// A clock that starts again each morning jumps back by less than a day, but then its times repeat.
	leap := 0.65 * cycle
	if len(lists.Distinct(s.wall)) < len(s.wall) {
		leap = (slices.Max(s.wall) - slices.Min(s.wall)) / 2
	}
	for _, direction := range []float64{1, -1} {
		wall, turns, oneWay := slices.Clone(s.wall), 0, true
		for i := 1; i < len(wall) && oneWay; i++ {
			if move := direction * (s.wall[i] - s.wall[i-1]); move < -leap {
				turns++
			} else if move < 0 {
				oneWay = false
			}
			wall[i] += direction * float64(turns) * cycle
		}
		if oneWay && turns == 0 {
			return
		} else if oneWay && 2*turns < len(wall) {
			s.wall, s.wrapped = wall, true
			return
		}
	}
}

// isEven reports whether all the gaps are exactly equal.
func (s *series) isEven() bool {
	for i := 2; i < len(s.wall); i++ {
		if s.wall[i]-s.wall[i-1] != s.wall[1]-s.wall[0] {
			return false
		}
	}
	return true
}

// findDaylightSaving gives offsets to local times that skip or repeat an hour when some zone does.
func (s *series) findDaylightSaving() {
	if s.isEven() || !slices.ContainsFunc(s.wall, func(wall float64) bool { return wall != math.Floor(wall/day)*day }) {
		return
	}
	if s.zone = daylightZone(slices.Sorted(slices.Values(s.wall))); s.zone != nil {
		s.offsets = daylightOffsets(s.zone, s.wall)
	}
}

// refuseRepeats returns an error if a time comes twice in a series, unless the model can take that as a tie.
func refuseRepeats(r Rows, x *index, all []*series, o Options) error {
	i := slices.IndexFunc(all, func(s *series) bool { return s.repeat > 0 || s.wrapped })
	if i < 0 || o.Step == EachRow {
		return nil
	}
	s := all[i]
	if s.wrapped { // months that come round may be those of another series
		s = newSeries(&index{times: times{wall: x.wall}}, s.first, s.first+len(s.wall))
	}
	if s.repeat == 0 {
		return nil
	}
	by := seriesColumn(r, x, s)
	if by == "" && (all[i].repeat == 0 || o.Need == EventLog || o.Need == Sequence && s.hasIrregularTies()) {
		return nil
	}
	if o.Need != EvenSteps && !s.fillsCalendar(x.dated) {
		return nil
	}
	lines := [2]int{r.Line(s.row(s.repeat - 1)), r.Line(s.row(s.repeat))}
	return &RepeatError{Time: x.At(s.row(s.repeat)), Lines: [2]int{min(lines[0], lines[1]), max(lines[0], lines[1])}, By: by}
}

// hasIrregularTies reports whether the number of rows varies from time to time, as each day's sales do. Several
// series mostly have the same number, and so does a record with a few rows that were entered twice.
func (s *series) hasIrregularTies() bool {
	const fewestTimes = 8
	rowsAt, timesWith := map[float64]int{}, map[int]int{}
	for i := range s.wall {
		rowsAt[s.instant(i)]++
	}
	commonest := 0
	for _, rows := range rowsAt {
		timesWith[rows]++
		commonest = max(commonest, timesWith[rows])
	}
	return len(rowsAt) >= fewestTimes && len(timesWith) > 3 && 2*commonest < len(rowsAt)
}

// fillsCalendar reports whether a series' distinct times are those of a regular record, and not of a log.
func (s *series) fillsCalendar(dated bool) bool {
	once := &series{times: times{wall: lists.Distinct(s.wall)}}
	if len(once.wall) < 2 {
		return false
	}
	p := once.inferSpacing(dated)
	return p.stray == 0 && 3*p.single >= 2*(len(once.wall)-1)
}

// seriesColumn returns the name of a column with one row for each of its values at most of a series' times, or "".
func seriesColumn(r Rows, x *index, s *series) string {
	if r.Others == nil {
		return ""
	}
	type pair struct {
		cell string
		time float64
	}
	timeCount := len(lists.Distinct(s.wall))
	for _, c := range r.Others() {
		levels, pairs := map[string]bool{}, map[pair]bool{}
		splits := true
		for i := 0; i < len(s.wall) && splits; i++ {
			row := s.row(i)
			levels[c.At(row)], pairs[pair{c.At(row), x.instant(row)}] = true, true
			splits = len(pairs) == i+1 && len(levels)*timeCount <= 2*len(s.wall)
		}
		if splits && len(levels) < len(s.wall) {
			return c.Name
		}
	}
	return ""
}
