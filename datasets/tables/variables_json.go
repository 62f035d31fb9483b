package tables

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/datasets/internal/tabular"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
)

// Python writes these bare, which Stan accepts and JSON forbids.
var bareNonFinite = regexp.MustCompile(`([:,\[]\s*)([-+]?(?:Infinity|Inf|NaN))\b`)

// decodedBytes bounds the memory that a byte of JSON takes while it is decoded.
const decodedBytes = 40

// members reads the variables in a JSON object.
func (r *variableReader) members(text string) (datasets.Variables, error) {
	if err := memory.Check("the data", ndarray.Product(len(text), decodedBytes)); err != nil {
		return nil, fmt.Errorf("%w; use less data, or save it as CSV", err)
	}
	data := []byte(text)
	if !json.Valid(data) {
		data = bareNonFinite.ReplaceAll(data, []byte(`$1"$2"`))
	}
	var members map[string]json.RawMessage
	err := json.Unmarshal(data, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	} else if err != nil {
		return nil, errors.New(`the data must be one JSON object with a member for each variable, such as {"N": 2, "y": [1.5, 3]}`)
	}
	if err := config.RefuseRepeatedKeys(data); err != nil {
		return nil, err
	}
	variables := datasets.Variables{}
	for name, member := range members {
		if variables[name] = (datasets.Variable{Err: datasets.ErrNotWanted}); r.wants(name) {
			variables[name] = jsonVariable(name, member)
		}
	}
	return variables, nil
}

// jsonArray collects the elements of a value, with the last axis varying fastest.
type jsonArray struct {
	shape  []int
	shaped bool // the first elements have given the depth, which the rest must fit
	values []float64
	ids    map[int]string // the elements that are long ids, or have zeros in front
}

// maxAxes is NumPy's limit. Each axis costs a pass over the text.
const maxAxes = 64

func jsonVariable(name string, value json.RawMessage) datasets.Variable {
	a := jsonArray{ids: map[int]string{}}
	if at, fault := a.add(value, 0); fault != "" {
		if slices.Reverse(at); at != nil {
			name += "[" + strings.Join(at, ",") + "]"
		}
		return datasets.Variable{Err: fmt.Errorf("%.60s %s", name, fault)}
	}
	v := datasets.Variable{Shape: a.shape, Values: a.values}
	if len(a.ids) == 0 {
		return v
	}
	cells := make([]string, len(a.values))
	for i, x := range a.values {
		if cells[i] = a.ids[i]; cells[i] == "" {
			cells[i] = celltext.Spell(x)
		}
	}
	return labelled(v, tabular.NewLabels(cells), '.', nil)
}

// add takes a list or an element. For a fault it gives the indices, last first.
func (a *jsonArray) add(value json.RawMessage, depth int) (at []string, fault string) {
	isList, first := value[0] == '[', !a.shaped
	switch {
	case !first && isList != (depth < len(a.shape)):
		return nil, "is not nested as the first element is; make the array rectangular"
	case !isList:
		a.shaped = true
		return nil, a.addNumber(value)
	case depth == maxAxes:
		return nil, "has too many axes"
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(value, &elements); err != nil {
		return nil, err.Error()
	}
	if first {
		a.shape = append(a.shape, len(elements))
	} else if len(elements) != a.shape[depth] {
		return nil, fmt.Sprintf("has %d elements, but the first row has %d; make the array rectangular", len(elements), a.shape[depth])
	}
	for i, element := range elements {
		if at, fault := a.add(element, depth+1); fault != "" {
			return append(at, strconv.Itoa(i+1)), fault
		}
	}
	a.shaped = true
	return nil, ""
}

func (a *jsonArray) addNumber(element json.RawMessage) (fault string) {
	text := string(element)
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil:
	case errors.Is(err, strconv.ErrRange):
		return `holds a number that is too large; write "Inf" for infinity`
	case text == "null":
		x = math.NaN()
	case text == "true":
		x = 1
	case text == "false":
		x = 0
	default:
		ok := json.Unmarshal(element, &text) == nil
		if ok {
			x, ok = celltext.ParseNumber(text, '.')
		}
		if !ok {
			return fmt.Sprintf("is %.40q, and not a number; number any categories from 1", text)
		}
	}
	if celltext.IsID(text) {
		a.ids[len(a.values)] = text
	}
	a.values = append(a.values, x)
	return ""
}
