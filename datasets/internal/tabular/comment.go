package tabular

import (
	"fmt"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// commentRule tells comments from rows that start with #, such as "#101,10". It holds the kinds
// of the columns in the other rows. Without them, every such line is a comment.
type commentRule []Kind

func (kinds commentRule) isComment(line int, text string, cells []string) (bool, error) {
	first := cells[0]
	if celltext.SpreadsheetError.MatchString(first) || strings.HasPrefix(text, "#,") || strings.HasPrefix(text, "#;") || strings.HasPrefix(text, "#\t") {
		return false, nil
	}
	rest := strings.TrimLeft(first, "#")
	spaced := strings.HasPrefix(text[len(first)-len(rest):], " ")
	if kinds == nil || len(cells) < len(kinds) || len(filled(cells)) > len(kinds) {
		return true, nil
	}
	fits := kinds.fit(cells)
	if kinds[0] == Word || kinds[0] == Missing {
		return spaced && !fits, nil
	}
	// The other rows start with numbers or dates, so this may be one of them, commented out.
	switch {
	case spaced:
		return true, nil
	case kinds[0] == Number && celltext.IsDigits(rest):
		return false, fmt.Errorf("line %d: %.40q could be data or a comment; put the cell in double quotes, or a space after the #", line, first)
	}
	return !fits || kindOf(rest) != Word, nil
}

// fit reports whether the cells after the first have numbers or dates just where the other rows do.
func (kinds commentRule) fit(cells []string) bool {
	some := false
	for column := 1; column < len(kinds); column++ {
		switch usual, kind := kinds[column], kindOf(cells[column]); {
		case usual == Word || kind == Missing:
		case kind == usual || usual == Missing && kind != Word:
			some = true
		case usual != Missing:
			return false
		}
	}
	return some
}
