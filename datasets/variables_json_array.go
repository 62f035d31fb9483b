package datasets

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/internal/parallel"
)

// jsonCursor walks over valid JSON. A tree of its numbers would take several times as long as reading them.
type jsonCursor struct {
	text string
	at   int
}

// next skips to a bracket or a value, and returns its first byte.
func (t *jsonCursor) next() byte {
	for c := t.text[t.at]; c <= ' ' || c == ',' || c == ':'; c = t.text[t.at] {
		t.at++
	}
	return t.text[t.at]
}

// value returns the whole of the next value.
func (t *jsonCursor) value() string {
	t.next()
	from := t.at
	for depth := 0; depth > 0 || t.at == from; {
		switch t.next() {
		case '[', '{':
			t.at, depth = t.at+1, depth+1
		case ']', '}':
			t.at, depth = t.at+1, depth-1
		case '"':
			for t.at++; t.text[t.at] != '"'; t.at++ {
				if t.text[t.at] == '\\' {
					t.at++
				}
			}
			t.at++
		default:
			t.skipWord()
		}
	}
	return t.text[from:t.at]
}

var endsWord = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, ',': true, ']': true, '}': true}

func (t *jsonCursor) skipWord() {
	at := t.at
	for at < len(t.text) && !endsWord[t.text[at]] {
		at++
	}
	t.at = at
}

// jsonArray finds the shape of a value, and where its elements start.
type jsonArray struct {
	jsonCursor
	shape, starts []int
	shaped        bool // the first elements have given the depth, which the rest must fit
}

// walk takes the next value. For a fault it gives the indices, last first.
func (a *jsonArray) walk(depth int) (at []string, fault string) {
	isList, first := a.next() == '[', !a.shaped
	switch {
	case !first && isList != (depth < len(a.shape)):
		return nil, "is not nested as the first element is; make the array rectangular"
	case !isList:
		a.shaped, a.starts = true, append(a.starts, a.at)
		a.value()
		return nil, ""
	case first:
		a.shape = append(a.shape, 0)
	}
	n := 0
	for a.at++; a.next() != ']'; n++ {
		if at, fault := a.walk(depth + 1); fault != "" {
			return append(at, strconv.Itoa(n+1)), fault
		}
	}
	if a.at, a.shaped = a.at+1, true; first {
		a.shape[depth] = n
	} else if n != a.shape[depth] {
		return nil, fmt.Sprintf("has %d elements, but the first row has %d; make the array rectangular", n, a.shape[depth])
	}
	return nil, ""
}

// numbers reads the elements on all cores, and reports the first fault as walk does.
func (a *jsonArray) numbers() (values []float64, at []string, fault string) {
	element := func(i int) (float64, string) { return jsonNumber((&jsonCursor{a.text, a.starts[i]}).value()) }
	values = make([]float64, len(a.starts))
	parallel.Spans(len(values), 64, func(from, to int) {
		for i := from; i < to; i++ {
			values[i], _ = element(i)
		}
	})
	for i, x := range values {
		if !math.IsNaN(x) {
			continue
		}
		if _, fault := element(i); fault != "" {
			for _, n := range slices.Backward(a.shape) {
				at, i = append(at, strconv.Itoa(i%n+1)), i/n
			}
			return nil, at, fault
		}
	}
	return values, nil, ""
}

func jsonVariable(name, text string) (v Variable, err error) {
	a := &jsonArray{jsonCursor: jsonCursor{text: text}, starts: make([]int, 0, strings.Count(text, ",")+1)}
	at, fault := a.walk(0)
	if v.Shape = a.shape; fault == "" {
		v.Values, at, fault = a.numbers()
	}
	if fault == "" {
		return v, nil
	}
	if slices.Reverse(at); at != nil {
		name += "[" + strings.Join(at, ",") + "]"
	}
	return Variable{}, fmt.Errorf("%.60s %s", name, fault)
}

// jsonNumber returns NaN with a fault.
func jsonNumber(text string) (x float64, fault string) {
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x, ""
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return math.NaN(), `holds a number that is too large; write "Inf" for infinity`
	}
	switch value := value.(type) {
	case nil:
		return math.NaN(), ""
	case bool:
		if value {
			return 1, ""
		}
		return 0, ""
	case string:
		if x, ok := parseNumber(value, '.'); ok {
			return x, ""
		}
	}
	return math.NaN(), fmt.Sprintf("is %.40q, and not a number; number any categories from 1", fmt.Sprint(value))
}
