// Package celltext reads and spells the text of a table's cells.
package celltext

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var missingWords = []string{"", "NA", "NaN", "-NaN", "N/A", "#N/A", "<NA>", "null"}

// IsMissing reports whether a cell is empty, or a word for a missing value.
func IsMissing(cell string) bool {
	return slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(cell, word) })
}

// IsNumber reports whether a cell is a number, with either decimal mark.
func IsNumber(cell string) bool {
	if IsMissing(cell) {
		return false
	}
	_, ok := ParseNumber(cell, '.')
	if !ok {
		_, ok = ParseNumber(cell, ',')
	}
	return ok
}

// groupedNumber matches thousands separators, for each decimal mark.
var groupedNumber = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
	',': regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+(,\d*)?$`),
}

// ParseNumber reads a cell with the given decimal mark. A missing value is NaN.
func ParseNumber(cell string, mark byte) (float64, bool) {
	if value, ok := parseFloat(cell, mark); ok {
		return value, true
	}
	if IsMissing(cell) {
		return math.NaN(), true
	}
	cell = strings.Replace(cell, "−", "-", 2)
	if groupedNumber[mark].MatchString(cell) {
		cell = strings.Map(func(r rune) rune {
			if r == rune(mark) || r == '-' || r >= '0' && r <= '9' {
				return r
			}
			return -1
		}, cell)
	}
	return parseFloat(cell, mark)
}

func parseFloat(cell string, mark byte) (float64, bool) {
	// strconv also takes Go's underscores and hexadecimals, and allocates an error for each NA.
	hexadecimal := len(cell) > 2 && (cell[1]|' ' == 'x' || cell[2]|' ' == 'x')
	if cell == "" || cell[0] == 'N' || hexadecimal || strings.Contains(cell, "_") || mark == ',' && strings.Contains(cell, ".") {
		return 0, false
	}
	if mark == ',' {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil || math.IsInf(value, 0)
}

// AppendNumber appends the fewest digits that read back as x.
func AppendNumber(text []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case size < 1e15 && x == math.Trunc(x):
		return strconv.AppendInt(text, int64(x), 10)
	case size >= 1e-4 && size < 1e15:
		return appendDecimal(text, x)
	}
	return strconv.AppendFloat(text, x, 'e', -1, 64)
}

// Spell is [AppendNumber] as a string.
func Spell(x float64) string { return string(AppendNumber(nil, x)) }

// exactDigits is how many decimal digits a float64 always keeps.
const exactDigits = 15

// IsID reports whether a cell is a whole number that says more as text than as a float64, as
// 007 and 1234567890123456789 do.
func IsID(cell string) bool {
	digits := strings.TrimPrefix(cell, "-")
	if len(digits) < 2 || digits[0] != '0' && len(digits) <= exactDigits {
		return false
	}
	return IsDigits(digits)
}

// IsDigits reports whether a text is one or more digits.
func IsDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// Mistyped matches a number with a letter for a digit, such as 1O20 or O.5.
var Mistyped = regexp.MustCompile(`^[-+]?[\d.,OolI]*\d[\d.,OolI]*$`)

// SpreadsheetError matches the likes of #DIV/0!.
var SpreadsheetError = regexp.MustCompile(`^#(N/A|NV\b|[A-Z/0]+[!?])`)

// IsTypo reports whether a cell among numbers is likelier a failed number than a label: a
// mistyped one, a spreadsheet's error, or a mark such as "?".
func IsTypo(cell string) bool {
	return IsNumber(cell) || Mistyped.MatchString(cell) || SpreadsheetError.MatchString(cell) || strings.Trim(cell, "?.-–—*") == ""
}

// looksLikeFormula reports whether a spreadsheet would run a cell, less any apostrophes before it.
func looksLikeFormula(cell string) bool {
	cell = strings.TrimLeft(cell, "'")
	return cell != "" && strings.IndexByte("=+-@\t\r", cell[0]) >= 0
}

// Quote spells a user's text as a cell. An apostrophe keeps a spreadsheet from running it as a formula.
//
// encoding/csv quotes only its own separator. A spreadsheet may split at a semicolon whatever the file's
// ending, and run what follows; and a reader may take # for a comment.
func Quote(cell string) string {
	if looksLikeFormula(cell) && !IsNumber(cell) {
		cell = "'" + cell
	}
	if strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r == '"' || r == ',' || r == ';' || r == '#' }) {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

// Unguard takes off the apostrophe that [Quote] adds.
func Unguard(cell string) string {
	if strings.HasPrefix(cell, "'") && looksLikeFormula(cell) {
		return cell[1:]
	}
	return cell
}
