package calendar

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/internal/parallel"
)

var digits = regexp.MustCompile(`\d+`)

// cycles gives the length of the columns that come round, by name. Days may do so each week or each month.
var cycles = map[string][]float64{"quarter": {4}, "month": {12}, "week": {53}, "day": {7, 31}, "hour": {24}, "minute": {60}}

// readEach reads every cell of a column, and returns the first row for which that gives no finite number, or -1.
func readEach(rows int, c Column, read func(cell string) (float64, error)) (values []float64, bad int) {
	values = make([]float64, rows)
	parallel.Spans(rows, 10, func(from, to int) {
		for row := from; row < to; row++ {
			var err error
			if values[row], err = read(c.At(row)); err != nil {
				values[row] = math.NaN()
				return
			}
		}
	})
	return values, slices.IndexFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// readNumeric reads a column of numbers, which may be dates without their separators. A counter of rows is no
// time unless it holds years or such dates: its order and its gaps come from sorting and filtering a frame.
func readNumeric(r Rows, c Column, order Order, counter bool) ([]*index, error) {
	values, bad := readEach(r.count(), c, parseNumber)
	if bad >= 0 && counter {
		return nil, nil
	} else if bad >= 0 {
		return nil, notTime(r, c, bad)
	}
	if spelt, ok := spellCodes(c, values); ok {
		readings, err := readDates(r, spelt, order)
		if err != nil && strings.Contains(spelt.At(0), "W") { // weeks that ISO 8601 does not have still have an order
			return []*index{{Column: c, wall: values, orderOnly: true}}, nil
		} else if err != nil {
			return nil, err
		}
		readings[0].Column = c
		return readings, nil
	}
	least, most := slices.Min(values), slices.Max(values)
	if counter && (least < 1600 || most > 2200) {
		return nil, nil
	}
	x := &index{Column: c, wall: values}
	decimals := 0
	for row := range min(r.count(), 20) {
		if _, fraction, ok := strings.Cut(strconv.FormatFloat(values[row], 'f', -1, 64), "."); ok {
			decimals = max(decimals, len(fraction))
		}
	}
	x.spell = func(wall float64, _ int) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(wall, 'f', min(decimals, 12), 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	for _, length := range slices.Backward(cycles[strings.ToLower(c.Name)]) {
		if least >= 0 && most <= length {
			x.cycle = length
		}
	}
	return []*index{x}, nil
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
	years := strconv.FormatFloat(slices.Min(values), 'f', 0, 64)[:4] != strconv.FormatFloat(math.Floor(slices.Max(values)), 'f', 0, 64)[:4]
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
		values, bad := readEach(r.count(), c, func(cell string) (float64, error) { return float64(monthNamed(cell)), nil })
		if bad >= 0 || slices.Contains(values, 0) {
			return nil
		}
		return &index{Column: c, wall: values, cycle: 12, orderOnly: true}
	}
	words := digits.Split(sample, 3)
	if len(words) != 2 {
		return nil
	}
	values, bad := readEach(r.count(), c, func(cell string) (float64, error) {
		return parseNumber(strings.TrimSuffix(strings.TrimPrefix(cell, words[0]), words[1]))
	})
	if bad >= 0 {
		return nil
	}
	x := &index{Column: c, wall: values, spell: func(wall float64, _ int) string { return fmt.Sprintf("%s%.0f%s", words[0], wall, words[1]) }}
	if strings.EqualFold(words[0], "q") {
		x.cycle = 4
	}
	return x
}

var season = regexp.MustCompile(`^(\d{4})([-/–])(\d\d)?(\d\d)$`)

// readSeasons reads years such as 2019/20, or returns nil.
func readSeasons(r Rows, c Column) *index {
	first := season.FindStringSubmatch(c.At(0))
	if first == nil {
		return nil
	}
	spell := func(year float64, _ int) string {
		next := fmt.Sprintf("%04.0f", year+1)
		return fmt.Sprintf("%.0f%s%s", year, first[2], next[len(next)-2-len(first[3]):])
	}
	values, bad := readEach(r.count(), c, func(cell string) (float64, error) {
		year, err := parseNumber(cell[:min(len(cell), 4)])
		if err != nil || spell(year, 0) != cell {
			return 0, ErrNotTime
		}
		return year, nil
	})
	if bad >= 0 {
		return nil
	}
	return &index{Column: c, wall: values, spell: spell}
}
