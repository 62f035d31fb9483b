package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// statistic is a set of the things that a summary row may hold.
type statistic int

const (
	sum statistic = 1 << iota
	mean
)

type summaryWord struct {
	word string
	says statistic
}

// summaryWords are what spreadsheets and pandas call such rows, listed by their first byte for speed.
var summaryWords = func() (byInitial [256][]summaryWord) {
	for says, words := range map[statistic]string{
		sum:        "total totals subtotal sub-total sum totale totaal totalt totaux summe gesamt gesamtergebnis insgesamt somme somma suma soma razem итого всего 合计 合計 总计 总和 합계 σ ∑",
		mean:       "mean average avg mittelwert durchschnitt moyenne media média promedio gemiddelde среднее 平均",
		sum | mean: "all overall",
	} {
		for word := range strings.FieldsSeq(words) {
			for _, spelling := range []string{word, strings.ToUpper(word)} {
				byInitial[spelling[0]] = append(byInitial[spelling[0]], summaryWord{word, says})
			}
		}
	}
	return byInitial
}()

// summarySays returns what a label announces by its first or last word, as "Total:" and "2024 mean" do.
func summarySays(cell string) statistic {
	// Most labels are dates or numbers, which start and end with digits.
	if cell == "" || cell[0] <= '9' && cell[len(cell)-1] <= '9' {
		return 0
	}
	says := startsWithSummary(cell)
	if space := strings.LastIndexByte(cell, ' '); says == 0 && space >= 0 {
		return startsWithSummary(cell[space+1:])
	}
	return says
}

func startsWithSummary(text string) statistic {
	if text == "" {
		return 0
	}
	for _, w := range summaryWords[text[0]] {
		n := len(w.word)
		if (len(text) == n || len(text) > n && isBreak(text[n])) && strings.EqualFold(text[:n], w.word) {
			return w.says
		}
	}
	return 0
}

func isBreak(c byte) bool { return c == ' ' || c == ':' || c == '.' || c == '(' || c == '*' }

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

// watch is a column that labels the rows.
type watch struct {
	column int
	blanks bool // most rows fill it, so a blank stands out
}

func (w watch) suspect(cell string) (label, bool) {
	if cell == "" && w.blanks || summarySays(cell) != 0 {
		return label{w.column, cell}, true
	}
	return label{}, false
}

// watches returns the columns that label the rows. They do not depend on what is read, so that
// every command treats a row alike.
func (f *File) watches() (watches []watch) {
	const most = 4 // Labels stand at the left.
	for column, name := range f.Names {
		labels := f.kinds[column] != Number || headsIndex(name) || column == 0 && f.rises(column)
		if (labels || column == 0) && len(f.Names) > 1 && len(watches) < most {
			watches = append(watches, watch{column, labels && 2*len(f.Top(column)) > len(f.top)})
		}
	}
	return watches
}

// rises reports whether a column's first numbers never fall.
func (f *File) rises(column int) bool {
	var values []float64
	for _, cell := range f.Top(column) {
		if value, ok := celltext.ParseNumber(cell, '.'); ok {
			values = append(values, value)
		}
	}
	return slices.IsSorted(values)
}
