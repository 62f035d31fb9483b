package datasets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/internal/memory"
)

// Python writes these bare, which Stan accepts and JSON forbids.
var bareNonFinite = regexp.MustCompile(`([:,\[]\s*)([-+]?(?:Infinity|Inf|NaN))\b`)

// decodedBytes bounds the memory that a byte of JSON takes while it is decoded.
const decodedBytes = 8

func jsonVariables(text string) ([]string, variableReader, error) {
	if err := memory.Check("the data", product(len(text), decodedBytes)); err != nil {
		return nil, nil, fmt.Errorf("%w; use less data, or save it as CSV", err)
	}
	var members map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &members)
	if err != nil {
		text = bareNonFinite.ReplaceAllString(text, `$1"$2"`)
		err = json.Unmarshal([]byte(text), &members)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, nil, fmt.Errorf("line %d is not valid JSON: %w", lineAt(text, int(syntax.Offset)), err)
	} else if err != nil {
		return nil, nil, errors.New(`the data must be one JSON object with a member for each variable, such as {"N": 2, "y": [1.5, 3]}`)
	}
	return slices.Sorted(maps.Keys(members)), func(name string) (Variable, error) { return jsonVariable(name, members[name]) }, nil
}

func jsonVariable(name string, text json.RawMessage) (v Variable, err error) {
	r := &jsonArray{text: string(text), Variable: &v}
	v.Values = make([]float64, 0, strings.Count(r.text, ",")+1)
	if at, fault := r.read(0); fault != "" {
		if at != nil {
			slices.Reverse(at)
			name += "[" + strings.Join(at, ",") + "]"
		}
		return Variable{}, fmt.Errorf("%.60s %s", name, fault)
	}
	return v, nil
}

// jsonArray reads valid JSON straight into a variable, since a tree of its numbers would take most of the time.
type jsonArray struct {
	*Variable
	text   string // that is left
	shaped bool   // the first elements have given the depth, which the rest must fit
}

// next skips to a bracket or a value, and returns its first byte.
func (r *jsonArray) next() byte {
	for r.text[0] <= ' ' || r.text[0] == ',' {
		r.text = r.text[1:]
	}
	return r.text[0]
}

// read appends the numbers of the next value. For a fault it gives the indices, last first.
func (r *jsonArray) read(depth int) (at []string, fault string) {
	isList, first := r.next() == '[', !r.shaped
	switch {
	case !first && isList != (depth < len(r.Shape)):
		return nil, "is not nested as the first element is; make the array rectangular"
	case !isList:
		r.shaped = true
		return nil, r.number()
	case first:
		r.Shape = append(r.Shape, 0)
	}
	n := 0
	for r.text = r.text[1:]; r.next() != ']'; n++ {
		if at, fault := r.read(depth + 1); fault != "" {
			return append(at, strconv.Itoa(n+1)), fault
		}
	}
	if r.text, r.shaped = r.text[1:], true; first {
		r.Shape[depth] = n
	} else if n != r.Shape[depth] {
		return nil, fmt.Sprintf("has %d elements, but the first row has %d; make the array rectangular", n, r.Shape[depth])
	}
	return nil, ""
}

func (r *jsonArray) number() (fault string) {
	const tooLarge = `holds a number that is too large; write "Inf" for infinity`
	end := 0
	for end < len(r.text) && r.text[end] > ' ' && r.text[end] != ',' && r.text[end] != ']' {
		end++
	}
	if c := r.text[0]; c == '-' || c >= '0' && c <= '9' {
		x, err := strconv.ParseFloat(r.text[:end], 64)
		if r.Values, r.text = append(r.Values, x), r.text[end:]; err != nil {
			return tooLarge
		}
		return ""
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(r.text))
	if decoder.Decode(&value) != nil {
		return tooLarge
	}
	x, ok := jsonNumber(value)
	if r.Values, r.text = append(r.Values, x), r.text[decoder.InputOffset():]; !ok {
		return fmt.Sprintf("is %.40q, and not a number; number any categories from 1", fmt.Sprint(value))
	}
	return ""
}

func jsonNumber(value any) (float64, bool) {
	switch value := value.(type) {
	case string:
		return parseNumber(value, '.')
	case bool:
		if value {
			return 1, true
		}
		return 0, true
	}
	return math.NaN(), value == nil
}
