package calendar

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var digits = regexp.MustCompile(`\d+`)

// cycles gives the length of the columns that come round, by name. Days may do so each week or each month.
var cycles = map[string][]float64{"quarter": {4}, "month": {12}, "week": {53}, "day": {7, 31}, "hour": {24}, "minute": {60}}

// readNumeric reads a column of numbers, which may be dates without their separators. A counter of rows is no
// time unless it holds years or such dates: its order and its gaps come from sorting and filtering a frame.
func readNumeric(r Rows, c Column, order Order, counter bool) ([]*index, error) {
	x := &index{Column: c}
	if bad := x.read(r, number); bad >= 0 && counter {
		return nil, nil
	} else if bad >= 0 {
		return nil, notTime(r, c, bad)
	}
	values := x.wall
	if x := readShortDates(c, values); x != nil && !counter {
		return []*index{x}, nil
	}
	if spelt, ok := spellCodes(c, values); ok {
		readings, err := readDates(r, spelt, order)
		if err != nil {
			return nil, err
		}
		readings[0].Column = c
		return readings, nil
	}
	least, most := slices.Min(values), slices.Max(values)
	if counter && (least < 1600 || most > 2200) {
		return nil, nil
	}
	decimals := 0
	for row := range min(r.count(), 20) {
		if _, fraction, ok := strings.Cut(strconv.FormatFloat(values[row], 'f', -1, 64), "."); ok {
			decimals = max(decimals, len(fraction))
		}
	}
	if decimals > 0 {
		x.lastPlace = math.Pow10(-decimals)
	}
	x.spell = func(wall float64, _ int) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(wall, 'f', min(decimals, 12), 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	for _, length := range slices.Backward(cycles[Part(c.Name)]) {
		if least >= 0 && most <= length {
			x.cycle = length
		}
	}
	return []*index{x}, nil
}

// readShortDates reads dates such as 240131, or returns nil. They must pass the 12th, unlike 202401
// and the other months, and cross the end of a month, where plain numbers would not jump.
func readShortDates(c Column, values []float64) *index {
	if len(c.At(0)) != 6 || math.Floor(slices.Min(values)/100) == math.Floor(slices.Max(values)/100) {
		return nil
	}
	if !slices.ContainsFunc(values, func(code float64) bool { return int(code)%100 > 12 }) {
		return nil
	}
	x, _, _ := readStamps(len(values), Column{c.Name, func(row int) string {
		if code := c.At(row); len(code) == 6 {
			return code[:2] + "-" + code[2:4] + "-" + code[4:]
		}
		return ""
	}}, YearFirst)
	if x != nil {
		x.Column = c
	}
	return x
}

// yearCode matches a year and what follows it in a number, as in 20240131, 202401, 20241 and 2024.1.
var yearCode = regexp.MustCompile(`^(1[6-9]\d\d|2[01]\d\d)(\.?)(\d+)$`)

// spellCodes returns a column of such numbers with the separators that a date would have. Plain numbers
// give themselves away: they reach a period 0, or one that no year has.
func spellCodes(c Column, values []float64) (spelt Column, ok bool) {
	first := yearCode.FindStringSubmatch(c.At(0))
	if first == nil {
		return c, false
	}
	start, width := 4+len(first[2]), len(first[3])
	least, most := math.MaxInt, 0
	for row := range values {
		cell := c.At(row)
		if len(cell) != start+width {
			return c, false
		}
		period, err := strconv.Atoi(cell[start:][:min(width, 3)])
		if err != nil || period == 0 {
			return c, false
		}
		least, most = min(least, period), max(most, period)
	}
	// Within one year, most codes count as plain numbers do.
	years := fmt.Sprintf("%.0f", slices.Min(values))[:4] != fmt.Sprintf("%.0f", math.Floor(slices.Max(values)))[:4]
	marker := ""
	switch {
	case width == 1 && most == 2 && least == 1 && years:
		marker = "H"
	case width == 1 && most == 4 && least == 1 && years:
		marker = "Q"
	case width == 2 && most <= 12 && (years || first[2] == ""):
		marker = "M"
	case width == 2 && most <= 53 && years && first[2] == "":
		marker = "W"
	case width == 3 && most <= 366 && years && first[2] == "":
		marker = "D"
	case width == 4 && first[2] == "":
		return c, isStamp(c.At(0))
	case width%2 == 0 && width <= 10 && first[2] == "" && first[1] >= "1900" && isStamp(spellStamp(c.At(0))):
		spelt = Column{c.Name, func(row int) string { return spellStamp(c.At(row)) }}
		x, _, _ := readStamps(len(values), spelt, YearFirst)
		return spelt, x != nil // seconds since 1970 have as many digits
	default:
		return c, false
	}
	return Column{c.Name, func(row int) string { return c.At(row)[:4] + marker + c.At(row)[start:] }}, true
}

// spellStamp turns 202401311015 into 20240131 10:15.
func spellStamp(code string) string {
	switch len(code) {
	case 10:
		return code[:8] + " " + code[8:] + ":00"
	case 12:
		return code[:8] + " " + code[8:10] + ":" + code[10:]
	case 14:
		return code[:8] + " " + code[8:10] + ":" + code[10:12] + ":" + code[12:]
	}
	return code
}

// readNumbered reads months by name, or numbers within the same words, as in "Week 3" and "FY2024". Otherwise it returns nil.
func readNumbered(r Rows, c Column, sample string) *index {
	if monthNamed(sample) > 0 {
		months := &index{Column: c, cycle: 12, orderOnly: true}
		return months.orNil(r, func(cell string) float64 { return cmp.Or(float64(monthNamed(cell)), math.NaN()) })
	}
	words := digits.Split(sample, 3)
	if len(words) != 2 {
		return nil
	}
	x := &index{Column: c, spell: func(wall float64, _ int) string { return fmt.Sprintf("%s%.0f%s", words[0], wall, words[1]) }}
	if strings.EqualFold(words[0], "q") {
		x.cycle = 4
	}
	return x.orNil(r, func(cell string) float64 {
		return number(strings.TrimSuffix(strings.TrimPrefix(cell, words[0]), words[1]))
	})
}

var weekOfYear = regexp.MustCompile(`^(\d{4})[-/ _]?[Ww]?(\d\d?)$`)

// readWeeks reads weeks that ISO 8601 does not have, such as those of strftime's %U, or returns nil. They
// give only an order, since a year may end with a short week.
func readWeeks(r Rows, c Column) *index {
	x := &index{Column: c, orderOnly: true}
	if x.read(r, matching(weekOfYear, func(parts []string) float64 { return 100*number(parts[1]) + number(parts[2]) })) >= 0 {
		return nil
	}
	weeks := map[int]bool{}
	for _, code := range x.wall {
		weeks[int(code)%100] = true
	}
	// One mistyped month does not make weeks.
	if last := slices.Max(slices.Collect(maps.Keys(weeks))); last > 53 || last <= 13 || !weeks[last-1] {
		return nil
	}
	return x
}

// duration matches a time that has passed, as pandas and Python write it.
var duration = regexp.MustCompile(`^(\d+) days?,? ?([\d:.]*)$`)

// readDurations reads times such as "1 days 06:00:00", or returns nil.
func readDurations(r Rows, c Column) *index {
	x := &index{Column: c, spell: func(seconds float64, _ int) string {
		t := toTime(seconds)
		return fmt.Sprintf("%d days %s", t.Unix()/day, t.Format("15:04:05.999999"))
	}}
	return x.orNil(r, matching(duration, func(parts []string) float64 {
		if clock, ok := parseClock(parts[2]); ok {
			return number(parts[1])*day + clock.seconds
		}
		return math.NaN()
	}))
}

var season = regexp.MustCompile(`^(\d{4})([-/–])(\d\d)?(\d\d)$`)

// readSeasons reads years such as 2019/20, or returns nil.
func readSeasons(r Rows, c Column) *index {
	first := season.FindStringSubmatch(c.At(0))
	if first == nil {
		return nil
	}
	x := &index{Column: c, spell: func(year float64, _ int) string {
		next := fmt.Sprintf("%04.0f", year+1)
		return fmt.Sprintf("%.0f%s%s", year, first[2], next[len(next)-2-len(first[3]):])
	}}
	return x.orNil(r, matching(season, func(parts []string) float64 {
		if year := number(parts[1]); x.spell(year, 0) == parts[0] {
			return year
		}
		return math.NaN()
	}))
}

// matching returns a reader of the cells that match a pattern. Any other is NaN.
func matching(pattern *regexp.Regexp, read func(parts []string) float64) func(cell string) float64 {
	return func(cell string) float64 {
		if parts := pattern.FindStringSubmatch(cell); parts != nil {
			return read(parts)
		}
		return math.NaN()
	}
}

// number reads either decimal mark, since a time has no thousands separators. What is no number is NaN.
func number(text string) float64 {
	if x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return x
	}
	return math.NaN()
}
