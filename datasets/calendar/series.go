package calendar

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// series is the times of one series, in order.
type series struct {
	first   int   // of its rows in the table
	rows    []int // in order of time, from first; nil if they already are
	wall    []float64
	offsets []int32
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

func (s *series) offset(i int) int {
	if s.offsets == nil {
		return 0
	}
	return int(s.offsets[i])
}

func (s *series) instant(i int) float64 { return s.wall[i] - float64(s.offset(i)) }

func newSeries(x *index, first, end int) *series {
	s := &series{first: first, wall: x.wall[first:end]}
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
	s.wall = pick(s.wall, places)
	if s.offsets != nil {
		s.offsets = pick(s.offsets, places)
	}
	if s.rows != nil {
		places = pick(s.rows, places)
	}
	s.rows = places
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// unwrap adds a turn each time that an index such as the month comes round, if it otherwise runs one way.
func (s *series) unwrap(cycle float64) {
	// A clock that starts again each morning jumps back by less than a day, but then its times repeat.
	leap := 0.65 * cycle
	if sorted := slices.Sorted(slices.Values(s.wall)); len(slices.Compact(slices.Clone(sorted))) < len(sorted) {
		leap = (sorted[len(sorted)-1] - sorted[0]) / 2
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
