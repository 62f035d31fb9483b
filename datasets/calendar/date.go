package calendar

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Order is the order of the parts in a date such as 01/02/03. The zero value lets the whole column settle it.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

var orders = []Order{DayFirst, MonthFirst, YearFirst}

// Check refuses an order that is none of the constants.
func (o Order) Check() error {
	if o != "" && !slices.Contains(orders, o) {
		return fmt.Errorf("the order of a date must be dmy, mdy or ymd, not %q", string(o))
	}
	return nil
}

// precision is the smallest part that a spelling gives.
type precision int

const (
	toQuarter precision = iota
	toMonth
	toWeek
	toDay
	toMinute
	toSecond
	toFraction
)

// format is how a cell is written, or any cell of a column.
type format struct {
	precision precision
	zoned     bool
	shortYear bool // the year has two digits
	noYear    bool
	ambiguous bool // another order would read it in another way
}

func (s format) or(t format) format {
	return format{
		max(s.precision, t.precision), s.zoned || t.zoned, s.shortYear || t.shortYear, s.noYear || t.noYear, s.ambiguous || t.ambiguous,
	}
}

// stamp is a date, a time of day, or both.
type stamp struct {
	seconds float64 // since 1970, on the local clock
	offset  int     // east of UTC, in seconds
	format
}

// shapes gives the meaning of a date's parts under each of the orders. In a key, Y is four digits, n is
// fewer, M is a month's name, and the rest are the letters in 2024Q1, 2024-W05, 2024M01, 2024H1 and 2024D045.
// In a meaning, y is a year of two digits, j a day of the year, and a dot nothing.
var shapes = map[string][3]string{
	"Ynn": always("Ymd"), "YMn": always("Ymd"), "nMY": always("dmY"), "MnY": always("mdY"), "Mnn": always("mdy"),
	"nnY": {"dmY", "mdY", ""}, "nnn": {"dmy", "mdy", "ymd"}, "nMn": {"dmy", "dmy", "ymd"},
	"Yn": always("Ym"), "nY": always("mY"), "YM": always("Ym"), "MY": always("mY"), "Ymn": always("Y.m"),
	"Mn": {"my", "md", "my"}, "nM": {"dm", "dm", "ym"}, "nn": {"dm", "md", "my"},
	"Yqn": always("Y.q"), "qnY": always(".qY"), "nqY": always("q.Y"), "nqn": {"q.y", "q.y", "y.q"}, "qnn": always(".qy"),
	"Ywn": always("Y.w"), "wnY": always(".wY"), "Yhn": always("Y.h"), "hnY": always(".hY"), "Ydn": always("Y.j"),
	"YnnYnn": always("Ymd..."), // a period, such as a week of pandas, goes by its first day
}

func always(meaning string) [3]string { return [3]string{meaning, meaning, meaning} }

var (
	datePart = regexp.MustCompile(`\d+|[a-zà-ÿ]+`)
	// fillers are the words that say nothing about which day it is.
	fillers = regexp.MustCompile(`^(st|nd|rd|th|of|de|at|t|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?)$`)
	markers = map[string]string{"q": "q", "qtr": "q", "w": "w", "wk": "w", "week": "w", "m": "m", "h": "h", "s": "h", "d": "d"}
)

// labelLike matches labels such as "Set 2", whose words are short for months in other languages.
var labelLike = regexp.MustCompile(`^(?i:gen|mag|out|set)[ _]?\d{1,3}$`)

// splitDate returns the shape of a date, and the number in each of its parts.
func splitDate(text string) (shape string, parts []int) {
	if labelLike.MatchString(text) {
		return "", nil
	}
	for _, part := range datePart.FindAllString(strings.ToLower(text), 8) {
		number, err := strconv.Atoi(part)
		switch {
		case err == nil && len(part) == 8:
			shape, parts = shape+"Ynn", append(parts, number/10000, number/100%100, number%100)
		case err == nil && len(part) == 4:
			shape, parts = shape+"Y", append(parts, number)
		case err == nil && len(part) < 4:
			shape, parts = shape+"n", append(parts, number)
		case monthNamed(part) > 0:
			shape, parts = shape+"M", append(parts, monthNamed(part))
		case markers[part] != "":
			shape, parts = shape+markers[part], append(parts, 0)
		case !fillers.MatchString(part):
			return "", nil
		}
	}
	return shape, parts
}

// leapYear stands for a year that is left out, since it has every day.
const leapYear = 2000

// parseDate reads a date with no time of day.
func parseDate(text string, order Order) (d stamp, ok bool) {
	shape, parts := splitDate(text)
	meaning := shapes[shape][slices.Index(orders, order)]
	year, month, day := leapYear, 1, 1
	d.format = format{precision: toMonth, noYear: !strings.ContainsAny(meaning, "Yy"), ambiguous: shapes[shape] != always(meaning)}
	for i, role := range meaning {
		switch n := parts[i]; role {
		case 'Y':
			year = n
		case 'y':
			if n > 99 {
				return d, false
			}
			year, d.shortYear = 2000+n, true
		case 'm':
			month = n
		case 'q':
			month, d.precision = 3*n-2, toQuarter
		case 'h':
			month = 6*n - 5
		case 'd', 'j':
			day, d.precision = n, toDay
		case 'w':
			day, d.precision = n, toWeek
		}
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	switch {
	case d.precision == toWeek:
		t, ok = isoWeek(year, day)
	case strings.Contains(meaning, "j"):
		ok = t.Year() == year
	default:
		ok = int(t.Month()) == month && t.Day() == day
	}
	d.seconds = float64(t.Unix())
	return d, ok && meaning != "" && year >= 1000 && year < 3000
}

// isoWeek returns the Monday of a week of ISO 8601, whose first week holds 4 January.
func isoWeek(year, week int) (monday time.Time, ok bool) {
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	monday = fourth.AddDate(0, 0, 7*(week-1)-(int(fourth.Weekday())+6)%7)
	y, w := monday.ISOWeek()
	return monday, y == year && w == week
}

// numberLike matches what is more likely a number, a range or a version than a date.
var numberLike = regexp.MustCompile(`^[-+]|^[\d,' ]*\.?\d*$|^[\d.' ]*,\d*$|^\d{1,3}\D\d{1,3}$|^\d\D\d\D\d$|^\d{4}-\d$|^\d\d?-\d{4}$`)

// IsDate reports whether a cell is plainly a date, with or without a time of day. A number is not.
func IsDate(cell string) bool {
	day, clock := splitDateTime(cell)
	if _, ok := parseClock(clock); !ok || clock == "" && numberLike.MatchString(day) {
		return false
	}
	return slices.ContainsFunc(orders, func(order Order) bool {
		d, ok := parseDate(day, order)
		return ok && !d.noYear
	})
}

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

// splitDateTime parts a cell's date from its time of day. Either may be empty.
func splitDateTime(cell string) (date, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	date = strings.TrimRight(cell[:colon], "0123456789")
	return date, cell[len(date):]
}

// parseClock reads hours and minutes, with any seconds, AM or PM, and zone. The hours may pass 23, as they do in
// 24:00 and on a stopwatch, so time.Parse does not serve.
func parseClock(text string) (c stamp, ok bool) {
	if text == "" {
		return c, true
	}
	suffix := strings.TrimLeft(text, "0123456789:.,")
	hours, rest, _ := strings.Cut(text[:len(text)-len(suffix)], ":")
	minutes, seconds, hasSeconds := strings.Cut(rest, ":")
	h, err := strconv.Atoi(hours)
	m := number(minutes)
	if err != nil || !(m < 60) {
		return c, false
	}
	c.seconds, c.precision = float64(h)*hour+m*minute, toMinute
	if hasSeconds {
		s := number(seconds)
		if !(s < 61) { // A leap second is number 60.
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
func (c stamp) inZone(zone string) (_ stamp, ok bool) {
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
