package datasets

import (
	"fmt"
	"math"
	"math/bits"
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
	powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}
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

// parsePlain reads a decimal without an exponent whose digits fit 64 bits. Its loop has no branch,
// since a processor cannot guess where the signs and points fall.
func parsePlain(cell string, mark byte) (float64, bool) {
	if cell == "" || len(cell) > 21 {
		return 0, false
	}
	var digits, others uint64 // others has a bit for each character that is not a digit, the last lowest
	for i := range len(cell) {
		digit := uint64(cell[i] - '0')
		other := (9 - digit) >> 63
		digits, others = digits+(9*digits+digit)&(other-1), others<<1|other
	}
	negative := (uint64(cell[0]^'-') - 1) >> 63
	count, places := len(cell)-bits.OnesCount64(others), 0
	if point := others &^ (negative << (len(cell) - 1)); point != 0 {
		if places = bits.TrailingZeros64(point); point != 1<<places || cell[len(cell)-1-places] != mark {
			return 0, false
		}
	}
	if count == 0 || count >= len(powersOfTen) {
		return 0, false
	}
	value := float64(int64(digits)) / float64(int64(powersOfTen[places]))
	if count > 15 { // up to there both are exact as floats, so one division rounds correctly (Clinger, 1990)
		value = quotient(digits, powersOfTen[places])
	}
	return math.Float64frombits(math.Float64bits(value) | negative<<63), true
}

// quotient rounds x/y correctly: it finds over 60 bits, of which the last says whether there are more.
func quotient(x, y uint64) float64 {
	up, down := bits.LeadingZeros64(x), bits.LeadingZeros64(y)
	whole, rest := bits.Div64(x<<up>>2, x<<up<<62, y<<down)
	return float64(int64(whole|min(rest, 1))) * math.Float64frombits(uint64(1023-62+down-up)<<52)
}

func parseFloat(cell string, mark byte) (float64, bool) {
	// strconv allocates its errors, and takes Go's hexadecimals and underscores.
	if cell == "" || cell[0] == 'N' || strings.IndexByte(cell, '_') >= 0 || len(cell) > 2 && (cell[1]|' ' == 'x' || cell[2]|' ' == 'x') {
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
