package calendar

import (
	"math"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // so that a file gives the same steps on a machine with no zone database

	"github.com/mote/mote/internal/lists"
)

// daylightZones has one zone for each widespread rule of when local clocks change.
var daylightZones = sync.OnceValue(func() (zones []*time.Location) {
	for _, name := range []string{
		"America/New_York", "Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland",
		"America/Mexico_City", "America/Santiago", "America/Sao_Paulo", "Asia/Jerusalem", "Africa/Cairo",
	} {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

// daylightZone returns the zone whose changes of clock explain most of the hours that sorted local times
// skip or repeat, or nil if none explains any.
func daylightZone(wall []float64) (best *time.Location) {
	most := 0
	for _, zone := range daylightZones() {
		if n := changesShown(zone, wall); n > most {
			best, most = zone, n
		}
	}
	return best
}

// changesShown counts a zone's changes that the times show. It is 0 if a time is one that the zone's clocks skipped.
func changesShown(zone *time.Location, wall []float64) (count int) {
	between := func(from, to float64) []float64 {
		start, _ := slices.BinarySearch(wall, from)
		end, _ := slices.BinarySearch(wall, to)
		return wall[start:end]
	}
	for t := toTime(wall[0] - day).In(zone); ; {
		_, before := t.Zone()
		_, end := t.ZoneBounds()
		if end.IsZero() || float64(end.Unix()) > wall[len(wall)-1]+day {
			return count
		}
		if !end.After(t) { // ZoneBounds stands still on the last day of a leap year that a zone gives by rule.
			end = t.Add(24 * time.Hour)
		}
		t = end
		_, after := t.Zone()
		from, to := float64(t.Unix())+float64(before), float64(t.Unix())+float64(after)
		switch {
		case to > from && len(between(from, to)) > 0:
			return 0
		case to > from && len(between(from-hour, from)) > 0 && len(between(to, to+hour)) > 0:
			count++
		case to < from && len(lists.Distinct(between(to, from))) < len(between(to, from)):
			count++
		case shiftsByChange(wall, to, to-from):
			count++
		}
	}
}

// shiftsByChange reports whether even times that are hours apart move by a change of clock, at about a local time.
func shiftsByChange(wall []float64, at, change float64) bool {
	next, _ := slices.BinarySearch(wall, at)
	for i := max(next, 2); i <= next+1 && i+1 < len(wall); i++ {
		step := wall[i+1] - wall[i]
		if step > hour && step < day && wall[i-1]-wall[i-2] == step && wall[i]-wall[i-1] == step+change {
			return true
		}
	}
	return false
}

// daylightOffsets returns the offset from UTC of each local time, given in the order in which they were recorded.
// A time in the hour that comes twice is the later one if the clock has already passed it.
func daylightOffsets(zone *time.Location, wall []float64) []int32 {
	offsets := make([]int32, len(wall))
	latest := map[float64]float64{} // the latest time so far in each repeated hour
	for i, local := range wall {
		earlier, later := offsetsAt(zone, local)
		offsets[i] = int32(earlier)
		if earlier != later {
			key := math.Floor(local / hour)
			if passed, ok := latest[key]; ok && local <= passed {
				offsets[i] = int32(later)
			} else {
				latest[key] = local
			}
		}
	}
	return offsets
}

// offsetsAt returns the offset of a local time, twice over unless the zone's clocks show that time twice.
func offsetsAt(zone *time.Location, local float64) (earlier, later int) {
	at := func(instant float64) int {
		_, offset := toTime(instant).In(zone).Zone()
		return offset
	}
	earlier, later = at(local-day), at(local+day)
	if at(local-float64(earlier)) != earlier {
		earlier = later
	} else if at(local-float64(later)) != later {
		later = earlier
	}
	return earlier, later
}

// localAfter returns what a zone's clocks show some seconds after a local time.
func localAfter(zone *time.Location, local, seconds float64) float64 {
	_, offset := offsetsAt(zone, local)
	instant := local - float64(offset) + seconds
	_, offset = toTime(instant).In(zone).Zone()
	return instant + float64(offset)
}
