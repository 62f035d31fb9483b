package calendar

import (
	"strconv"
	"strings"
	"time"
)

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

// clock is a time of day, or a time that has passed since some start.
type clock struct {
	seconds   float64
	precision precision
	offset    int // east of UTC, in seconds
	zoned     bool
}

// cutClock parts a cell's date from its time of day. Either may be empty.
func cutClock(cell string) (date, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	date = strings.TrimRight(cell[:colon], "0123456789")
	return date, cell[len(date):]
}

// parseClock reads hours and minutes, with any seconds, AM or PM, and zone. The hours may pass 23, as they do in
// 24:00 and on a stopwatch, so time.Parse does not serve.
func parseClock(text string) (c clock, ok bool) {
	if text == "" {
		return c, true
	}
	suffix := strings.TrimLeft(text, "0123456789:.,")
	hours, rest, _ := strings.Cut(text[:len(text)-len(suffix)], ":")
	minutes, seconds, hasSeconds := strings.Cut(rest, ":")
	h, errHours := strconv.Atoi(hours)
	m, errMinutes := parseNumber(minutes)
	if errHours != nil || errMinutes != nil || m >= 60 {
		return c, false
	}
	c = clock{seconds: float64(h)*hour + m*minute, precision: toMinute}
	if hasSeconds {
		s, err := parseNumber(seconds)
		if err != nil || s >= 61 { // a leap second is number 60
			return c, false
		}
		c.seconds, c.precision = c.seconds+s, toSecond
	}
	if strings.ContainsAny(rest, ".,") {
		c.precision = toFraction
	}
	suffix = strings.ToUpper(strings.TrimSpace(suffix))
	if strings.HasPrefix(suffix, "AM") || strings.HasPrefix(suffix, "PM") {
		c.seconds -= float64(h/12*12) * hour
		if suffix[0] == 'P' {
			c.seconds += 12 * hour
		}
		suffix = strings.TrimSpace(suffix[2:])
	}
	return c.inZone(suffix)
}

// inZone adds an offset from UTC. A zone's abbreviation names no one offset, so it leaves a local time.
func (c clock) inZone(zone string) (_ clock, ok bool) {
	if zone == "Z" || zone == "UTC" {
		c.zoned = true
		return c, true
	}
	if len(zone) <= 4 && strings.Trim(zone, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return c, true
	}
	zone, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(zone, "GMT"), "UTC"), " ")
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, zone); err == nil {
			_, c.offset = t.Zone()
			c.zoned = true
			return c, true
		}
	}
	return c, false
}

// parseNumber takes either decimal mark, since a time has no thousands separators.
func parseNumber(text string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
}
