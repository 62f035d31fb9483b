package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A total is found in two steps. While the file is read, a row becomes a suspect if its label is a word such as "Total",
// or is blank where others have one. A suspect is then a total if its numbers are the sums or means of the rows beside it.

// findTotals returns the rows that sum or average others, by line. A label alone shows one only
// where it stands for a time. Elsewhere "Total" may be a company, so the numbers must add up too.
func (f *File) findTotals(ctx context.Context, r Request, c *Columns) (map[int]label, error) {
	totals, open := map[int]label{}, map[int32][]label{}
	for l, rows := range c.suspects {
		kind, once := f.kinds[l.column], len(rows) == 1
		switch {
		case slices.Contains(r.Series, l.column) && !once, l.text == "" && 3*len(rows) > len(c.Lines):
		case l.text != "" && (kind == Date || once && (kind == Number || IsIndexName(f.Names[l.column]))):
			for _, row := range rows {
				totals[int(c.Lines[row])] = l
			}
		default:
			for _, row := range rows {
				open[row] = append(open[row], l)
			}
		}
	}
	if len(open) > 0 {
		if err := f.confirmTotals(ctx, r, c, open, totals); err != nil {
			return nil, err
		}
	}
	if len(totals) == 0 && f.endsWithSums(r, c) {
		totals[int(c.Lines[len(c.Lines)-1])] = label{}
	}
	return totals, nil
}

// confirmTotals adds to totals the rows of each label that mostly marks sums or means.
func (f *File) confirmTotals(ctx context.Context, r Request, c *Columns, open map[int32][]label, totals map[int]label) error {
	var numeric []int
	for column, name := range f.Names {
		if f.kinds[column] == Number && !isIndexHeading(name) {
			numeric = append(numeric, column)
		}
	}
	if numeric == nil {
		return nil
	}
	all, err := f.read(ctx, Request{Numbers: [][]int{numeric}, KeepEmpty: r.KeepEmpty}, nil)
	if err != nil {
		return err
	}
	matches := map[label]int{}
	for row := range summaries(all.Numbers[0], len(numeric), open) {
		for _, l := range open[row] {
			matches[l]++
		}
	}
	for l, count := range matches {
		if rows := c.suspects[l]; 2*count > len(rows) {
			for _, row := range rows {
				if line := int(c.Lines[row]); totals[line].text == "" {
					totals[line] = l
				}
			}
		}
	}
	return nil
}

// summaries returns which of the suspect rows sum or average those above them, or those below.
func summaries(numbers []float64, width int, suspects map[int32][]label) map[int32]bool {
	found, rows := map[int32]bool{}, len(numbers)/width
	for _, upwards := range []bool{false, true} {
		// A summary covers the rows since the last one, or all but the summaries, or simply all.
		block, data, all := make(tallies, width), make(tallies, width), make(tallies, width)
		for row := range rows {
			if upwards {
				row = rows - 1 - row
			}
			values := numbers[row*width:][:width]
			if slices.ContainsFunc(suspects[int32(row)], func(l label) bool {
				return block.explain(values, l) || data.explain(values, l) || all.explain(values, l)
			}) {
				found[int32(row)] = true
				clear(block)
			} else {
				block.add(values)
				data.add(values)
			}
			all.add(values)
		}
	}
	return found
}

// endsWithSums reports whether the last row of a table without times holds sums beyond any
// chance, whatever its label is.
func (f *File) endsWithSums(r Request, c *Columns) bool {
	for column, name := range f.Names {
		if f.kinds[column] == Date || IsIndexName(name) {
			return false
		}
	}
	for g, group := range r.Numbers {
		numbers := c.Numbers[g]
		last := numbers[len(numbers)-len(group):]
		for i, x := range last {
			if isSumOf(x, numbers[:len(numbers)-len(group)], i, len(group)) {
				return true
			}
		}
	}
	return false
}

// isSumOf reports whether x is the sum of a column of numbers, which are [row][width], beyond any chance.
func isSumOf(x float64, numbers []float64, column, width int) bool {
	above := make(tallies, 1)
	for at := column; at < len(numbers); at += width {
		// A series that doubles also ends with the sum of the rest, but with only twice the largest.
		if 2.5*math.Abs(numbers[at]) >= math.Abs(x) {
			return false
		}
		above.add(numbers[at : at+1])
	}
	return above[0].count >= 5 && isPrecise(x) && math.Abs(x-above[0].sum) <= roundOff*math.Abs(x)
}

// roundOff bounds the relative error of adding in floating point.
const roundOff = 1e-9

// tally describes the numbers of a column in some rows.
type tally struct{ count, sum, low, high float64 }

func (t tally) largest() float64 { return max(-t.low, t.high) }

type tallies []tally

func (ts tallies) add(values []float64) {
	for i, x := range values {
		switch t := &ts[i]; {
		case math.IsNaN(x):
		case t.count == 0:
			*t = tally{1, x, x, x}
		default:
			*t = tally{t.count + 1, t.sum + x, min(t.low, x), max(t.high, x)}
		}
	}
}

// explain reports whether the sums or means explain half of a row's values, or one that has many digits.
func (ts tallies) explain(values []float64, l label) bool {
	present, given := 0, 0
	for i, x := range values {
		if math.IsNaN(x) || x == 0 {
			continue
		}
		present++
		if ts[i].explains(x, l) {
			given++
			if isPrecise(x) && l.text != "" {
				return true
			}
		}
	}
	return given > 0 && 2*given >= present
}

// explains reports whether x is the sum or the mean, as far as rounding lets one see. The limits keep
// small whole numbers from matching by chance, and are tighter where no word vouches for the row.
func (t tally) explains(x float64, l label) bool {
	if t.count < 2 {
		return false
	}
	says, share := statisticNamed(l.text), 0.05
	if l.text == "" {
		says, share = 0, 0.01
		if isPrecise(x) || t.count >= 3 && math.Abs(x) > t.largest() {
			says |= sum
		}
		if (isPrecise(x) || x != math.Trunc(x)) && t.count >= 3 && t.low < t.high {
			says |= mean
		}
	}
	slack, half := roundOff*math.Abs(x), lastPlace(x)/2
	// Each term was rounded too, and those errors add as a random walk.
	isSum := math.Abs(x-t.sum) <= slack+min(half*(1+math.Sqrt(t.count)), share/5*math.Abs(x))
	isMean := math.Abs(x-t.sum/t.count) <= slack+min(half, share*(t.high-t.low))
	return says&sum != 0 && isSum || says&mean != 0 && isMean
}

// lastPlace returns the value of a number's last decimal place, which is 1 for a whole number.
func lastPlace(x float64) float64 {
	_, decimals, _ := strings.Cut(strconv.FormatFloat(x, 'f', -1, 64), ".")
	return math.Pow10(-len(decimals))
}

// isPrecise reports whether a number has three digits or more, and so seldom matches another by chance.
func isPrecise(x float64) bool { return math.Abs(x) >= 100*lastPlace(x) }

// statistic is a set of the things that a summary row may hold.
type statistic int

const (
	sum statistic = 1 << iota
	mean
)

// summaryWords are what spreadsheets and pandas call such rows.
var summaryWords = func() map[string]statistic {
	all := map[string]statistic{}
	for says, words := range map[statistic]string{
		sum: "total totals subtotal sub-total sum totale totaal totalt totaux summe gesamt gesamtergebnis insgesamt " +
			"somme somma suma soma razem итого всего 合计 合計 总计 总和 합계 σ ∑",
		mean:       "mean average avg mittelwert durchschnitt moyenne media média promedio gemiddelde среднее 平均",
		sum | mean: "all overall",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = says
		}
	}
	return all
}()

// statisticNamed returns what a label announces by its first or last word, as "Total:" and "2024 mean" do.
func statisticNamed(cell string) statistic {
	// Most labels are dates or numbers, which start and end with digits.
	if cell == "" || cell[0] <= '9' && cell[len(cell)-1] <= '9' {
		return 0
	}
	says := func(text string) statistic {
		if end := strings.IndexAny(text, " :.(*"); end >= 0 {
			text = text[:end]
		}
		return summaryWords[strings.ToLower(text)]
	}
	if space := strings.LastIndexByte(cell, ' '); space >= 0 {
		return cmp.Or(says(cell), says(cell[space+1:]))
	}
	return says(cell)
}

// label is a cell that may mark its row as a summary: a word for one, or a blank.
type label struct {
	column int
	text   string
}

func (l label) String() string {
	if l.text == "" {
		return "the row"
	}
	return fmt.Sprintf("the row %.40q", l.text)
}

// labelColumn is a column that labels the rows.
type labelColumn struct {
	column int
	blanks bool // most rows fill it, so a blank stands out

	last string // the latest cell, which the next often repeats
	says statistic
}

// labelColumns do not depend on what is read, so that every command treats a row alike.
func (f *File) labelColumns() (columns []labelColumn) {
	const most = 4 // Labels stand at the left.
	for column, name := range f.Names {
		labels := f.kinds[column] != Number || isIndexHeading(name) || column == 0 && slices.IsSorted(numbersIn(f.Top(column)))
		if (labels || column == 0) && len(f.Names) > 1 && len(columns) < most {
			columns = append(columns, labelColumn{column: column, blanks: labels && 2*len(f.Top(column)) > len(f.top)})
		}
	}
	return columns
}

// watch notes the next row as a suspect if one of its labels may mark a summary.
func (c *Columns) watch(columns []labelColumn, cells []string) {
	for i := range columns {
		w := &columns[i]
		l := label{w.column, cells[w.column]}
		if l.text != w.last {
			w.last, w.says = l.text, statisticNamed(l.text)
		}
		if w.says != 0 || l.text == "" && w.blanks && len(trimTrailing(cells)) > 0 {
			c.suspects[l] = append(c.suspects[l], int32(len(c.Lines)))
		}
	}
}
