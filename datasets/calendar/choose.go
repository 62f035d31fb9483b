package calendar

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/internal/lists"
)

// chooseIndex returns the readings of the column, or columns joined, that best tell the rows' times.
// There are none if all the columns hold labels.
func chooseIndex(r Rows, order Order) ([]*index, error) {
	var columns [][]*index
	var failure error
	for i, c := range r.Indices {
		chosen := r.Chosen && i == 0
		readings, err := readColumn(r, c, order, chosen)
		if chosen && readings == nil {
			return nil, err
		}
		failure = cmp.Or(failure, err)
		if readings != nil {
			columns = append(columns, readings)
		}
		// An index that gives dates with no repeats needs no help, and a faulty one must not be passed over.
		if err != nil && !slices.ContainsFunc(columns, func(c []*index) bool { return hasYear(c[0]) }) && IsDate(typicalCell(c, r.count())) {
			return nil, err
		}
	}
	if columns == nil {
		return nil, failure
	}
	if !r.Chosen {
		slices.SortStableFunc(columns, func(a, b []*index) int { return cmp.Compare(coarseness(b[0]), coarseness(a[0])) })
	}
	best := columns[0]
	if len(r.Indices) == 1 {
		return best, nil
	}
	fewest := repeats(r, best[0])
	consider := func(readings []*index) {
		if readings == nil || fewest == 0 {
			return
		}
		if n := repeats(r, readings[0]); n < fewest {
			best, fewest = readings, n
		}
	}
	for _, other := range columns[1:] {
		if other[0].dated && other[0].cycle == 0 && !r.Chosen {
			consider(other)
		}
	}
	if fewest == 0 {
		return best, nil
	}
	if joined, ok := joinDate(columns[0][0], r); ok {
		readings, _ := readDates(r, joined, order) // parts that make no date may still make an order
		for _, x := range readings {
			x.joined = true
		}
		consider(readings)
	}
	for _, other := range columns[1:] {
		if fewest > 0 && (!best[0].dated || !other[0].dated) {
			consider(refineBy(best, other[0]))
		}
	}
	return best, nil
}

// hasYear reports whether an index says which year it is.
func hasYear(x *index) bool {
	return x.dated && x.cycle == 0 || Part(x.Name) == "year"
}

// coarseness ranks the columns that could lead an index: dates, then years, then other numbers, then what comes round.
func coarseness(x *index) int {
	if x.dated && x.cycle == 0 {
		return 10
	}
	parts := []string{"minute", "hour", "day", "week", "month", "quarter", "", "year"}
	if rank := slices.Index(parts, Part(x.Name)); rank >= 0 {
		return rank
	}
	if x.cycle > 0 {
		return 1
	}
	return slices.Index(parts, "")
}

// repeats counts the rows whose time another row of their series has too.
func repeats(r Rows, x *index) (count int) {
	instants := make([]float64, r.count())
	for row := range instants {
		instants[row] = x.instant(row)
	}
	for i, end := range r.Offsets[1:] {
		count += end - r.Offsets[i] - len(lists.Distinct(instants[r.Offsets[i]:end]))
	}
	return count
}

// joinDate spells one date from a column of years and its finer parts, or from a column of dates and a time of day.
func joinDate(lead *index, r Rows) (joined Column, ok bool) {
	columns := r.Indices
	if !hasYear(lead) {
		return joined, false
	}
	named := func(name string) *Column {
		if i := slices.IndexFunc(columns, func(c Column) bool { return Part(c.Name) == name }); i >= 0 {
			return &columns[i]
		}
		return nil
	}
	at := lead.At
	add := func(before string, c *Column, after string) {
		soFar := at
		at = func(row int) string {
			return soFar(row) + before + strings.TrimLeft(strings.TrimSuffix(c.At(row), ".0"), "QqWw") + after
		}
		ok = true
	}
	if !lead.dated {
		at = func(row int) string { return strings.TrimSuffix(lead.At(row), ".0") }
		switch month, days := cmp.Or(named("month"), named("period")), named("day"); {
		case named("month") != nil && days != nil:
			add("-", month, "")
			add("-", days, "")
		case named("week") != nil:
			add("-W", named("week"), "")
		case month != nil && (named("month") != nil || strings.HasPrefix(month.At(0), "M")):
			add("-", month, "")
		case named("quarter") != nil:
			add("Q", named("quarter"), "")
		case days != nil:
			add("D", days, "")
		}
	}
	clock := slices.IndexFunc(columns, func(c Column) bool {
		dayText, clockText := splitDateTime(c.At(0))
		return dayText == "" && clockText != ""
	})
	switch hours, minutes := named("hour"), named("minute"); {
	case clock >= 0:
		add(" ", &columns[clock], "")
	case hours != nil && minutes != nil:
		add(" ", hours, ":")
		add("", minutes, "")
	case hours != nil:
		add(" ", hours, ":00")
	default:
		if clock := asClockTimes(named("time"), r.count()); clock != nil {
			add(" ", clock, "")
		}
	}
	return Column{"date", at}, ok
}

// refineBy orders the rows by each reading of one index and then by a finer one, such as days and hours.
func refineBy(readings []*index, fine *index) (joined []*index) {
	least, most := slices.Min(fine.wall), slices.Max(fine.wall)
	for _, coarse := range readings {
		x := &index{Column: coarse.Column, orderOnly: true, cycle: coarse.cycle}
		for row, wall := range coarse.wall {
			x.wall = append(x.wall, wall+(fine.wall[row]-least)/(most-least+1))
		}
		joined = append(joined, x)
	}
	return joined
}

// bareClock matches a time of day without colons: 18.30.00, 1830, or 30 for half past midnight.
var bareClock = regexp.MustCompile(`^(\d\d?)\.(\d\d)\.(\d\d)$|^(\d{0,2}?)(\d\d?)$`)

// asClockTimes returns a column of such times with the colons of a clock, or nil if it holds anything else.
func asClockTimes(c *Column, rows int) *Column {
	if c == nil {
		return nil
	}
	hasHours := false
	for row := range rows {
		cell := c.At(row)
		if !bareClock.MatchString(cell) {
			return nil
		}
		hasHours = hasHours || len(cell) > 3
	}
	if !hasHours {
		return nil
	}
	return &Column{c.Name, func(row int) string {
		parts := bareClock.FindStringSubmatch(c.At(row))
		if parts[1] != "" {
			return strings.Join(parts[1:4], ":")
		}
		return "0" + parts[4] + ":" + parts[5]
	}}
}
