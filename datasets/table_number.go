package datasets

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var missingWords = []string{"", "NA", "NaN", "-NaN", "N/A", "#N/A", "<NA>", "null"}

func isMissing(cell string) bool {
	return slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(cell, word) })
}

var (
	// groupedNumber matches thousands separators, for each decimal mark.
	groupedNumber = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
		',': regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+(,\d*)?$`),
	}
	powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}
)

// parseNumber reads a cell with the given decimal mark. A missing value is NaN.
func parseNumber(cell string, mark byte) (float64, bool) {
	if value, ok := parsePlain(cell, mark); ok {
		return value, true
	}
	if value, ok := parseFloat(cell, mark); ok {
		return value, true
	}
	if isMissing(cell) {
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

// parsePlain reads a decimal of up to 15 digits. Those and the power of ten are
// exact as floats, so one division rounds correctly (Clinger, 1990).
func parsePlain(cell string, mark byte) (float64, bool) {
	sign := 1.0
	if cell != "" && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	if cell == "" || len(cell) > 15 {
		return 0, false
	}
	digits, point := 0, -1
	for i := range len(cell) {
		switch c := cell[i]; {
		case c-'0' <= 9:
			digits = digits*10 + int(c-'0')
		case c == mark && point < 0 && len(cell) > 1:
			point = len(cell) - 1 - i
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / powersOfTen[max(point, 0)], true
}

func parseFloat(cell string, mark byte) (float64, bool) {
	// strconv allocates its errors, and takes Go's hexadecimals and underscores.
	if cell == "" || cell[0] == 'N' || strings.IndexByte(cell, '_') >= 0 || strings.ContainsAny(cell[:min(len(cell), 3)], "xX") {
		return 0, false
	}
	if mark == ',' {
		if strings.Contains(cell, ".") {
			return 0, false
		}
		var room [32]byte
		spelt := append(room[:0], cell...)
		if i := strings.IndexByte(cell, ','); i >= 0 {
			spelt[i] = '.'
		}
		return parseFloat(string(spelt), '.')
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil || math.IsInf(value, 0)
}

// isNumber reports whether a cell is a number, with either decimal mark.
func isNumber(cell string) bool {
	_, point := parseNumber(cell, '.')
	_, comma := parseNumber(cell, ',')
	return (point || comma) && !isMissing(cell)
}

// decimalMark returns the mark of the first number in the columns that can be
// read in only one way.
func decimalMark(s rowScanner, columns []int) (byte, error) {
	commas := `,`
	if s.separator == ',' {
		commas = `"`
	}
	if body := s.text[s.at:]; !strings.Contains(body, commas) && (s.separator != ';' || !strings.Contains(body, ".")) {
		return '.', nil
	}
	var doubt error
	for cells := []string(nil); s.more(); {
		start := s.at
		cells = s.next(cells[:0])
		for _, column := range columns {
			if column >= len(cells) || !strings.ContainsAny(cells[column], ".,") {
				continue
			}
			cell := cells[column]
			asPoint, point := parseNumber(cell, '.')
			asComma, comma := parseNumber(cell, ',')
			switch {
			case point && !comma:
				return '.', nil
			case comma && !point:
				return ',', nil
			case point && doubt == nil && (s.separator == ';' || strings.Contains(cell, ",")):
				doubt = fmt.Errorf("line %d: %q could be %v or %v; save the file with decimal points, no thousands separators and commas between columns",
					lineAt(s.text, start), cell, asPoint, asComma)
			}
		}
	}
	return '.', doubt
}
