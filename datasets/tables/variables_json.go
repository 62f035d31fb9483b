package tables

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	members, err := config.Members([]byte(text))
	if err != nil {
		members, err = config.Members([]byte(bareNonFinite.ReplaceAllString(text, `$1"$2"`)))
	}
	if errors.Is(err, config.ErrNotObject) {
		return nil, errors.New(`the data must be one JSON object with a member for each variable, such as {"N": 2, "y": [1.5, 3]}`)
	}
	variables := datasets.Variables{}
	for name, member := range members {
		variables[name] = datasets.Variable{Err: datasets.ErrNotWanted}
		if r.wants(name) {
			addJSON(variables, name, member)
		}
	}
	return variables, err
}

// startsTuple matches Stan's form of a tuple, {"1": …, "2": …}, or an array of those.
var startsTuple = regexp.MustCompile(`^[\s\[]*\{\s*"\d+"`)

// addJSON adds a variable, or in the place of a tuple its parts, as name.1 and so on.
func addJSON(variables datasets.Variables, name string, value jsontext.Value) {
	variables[name] = jsonVariable(name, value)
	for k := 1; startsTuple.Match(value) && strings.Count(name, ".") < maxAxes; k++ {
		part, ok := tuplePart(value, strconv.Itoa(k), 0)
		if !ok {
			return
		}
		delete(variables, name)
		addJSON(variables, name+"."+strconv.Itoa(k), part)
	}
}

// tuplePart returns one part of a tuple, or an array of that part of each.
func tuplePart(value jsontext.Value, key string, depth int) (part jsontext.Value, ok bool) {
	var parts map[string]jsontext.Value
	if json.Unmarshal(value, &parts) == nil {
		return parts[key], parts[key] != nil
	}
	var items []jsontext.Value
	if depth == maxAxes || json.Unmarshal(value, &items) != nil {
		return nil, false
	}
	for i, item := range items {
		if items[i], ok = tuplePart(item, key, depth+1); !ok {
			return nil, false
		}
	}
	part, err := json.Marshal(items)
	return part, err == nil
}

// jsonArray collects the elements of a value, with the last axis varying fastest.
type jsonArray struct {
	shape  []int
	shaped bool  // the first elements have given the depth, which the rest must fit
	at     []int // the index of the element in hand, from 1
	values []float64
	ids    map[int]string // the elements that are long ids, or have zeros in front
}

// maxAxes is NumPy's limit. Each axis costs a pass over the text.
const maxAxes = 64

func jsonVariable(name string, value jsontext.Value) datasets.Variable {
	a := jsonArray{ids: map[int]string{}}
	if err := a.add(value); err != nil {
		if len(a.at) > 0 {
			name += strings.ReplaceAll(fmt.Sprint(a.at), " ", ",")
		}
		return datasets.Variable{Err: fmt.Errorf("%.60s %w", name, err)}
	}
	v := datasets.Variable{Shape: a.shape, Values: a.values}
	if len(a.ids) == 0 {
		return v
	}
	var labels tabular.Labels
	for i, x := range a.values {
		labels.Add(cmp.Or(a.ids[i], celltext.Spell(x)))
	}
	return withLevels(v, labels, '.', nil)
}

// add takes a list or an element.
func (a *jsonArray) add(value jsontext.Value) error {
	isList, depth := value.Kind() == '[', len(a.at)
	switch {
	case a.shaped && isList != (depth < len(a.shape)):
		return errors.New("is not nested as the first element is; make the array rectangular")
	case !isList:
		a.shaped = true
		return a.addNumber(value)
	case depth == maxAxes:
		return errors.New("has too many axes")
	}
	var elements []jsontext.Value
	if err := json.Unmarshal(value, &elements, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	if !a.shaped {
		a.shape = append(a.shape, len(elements))
	} else if len(elements) != a.shape[depth] {
		return fmt.Errorf("has %d elements, but the first row has %d; make the array rectangular", len(elements), a.shape[depth])
	}
	for i, element := range elements {
		a.at = append(a.at[:depth], i+1)
		if err := a.add(element); err != nil {
			return err
		}
	}
	a.at, a.shaped = a.at[:depth], true
	return nil
}

var jsonWords = map[string]float64{"null": math.NaN(), "true": 1, "false": 0}

func (a *jsonArray) addNumber(element jsontext.Value) error {
	text := string(element)
	x, ok := jsonWords[text]
	if !ok {
		if element.Kind() == '"' {
			_ = json.Unmarshal(element, &text) // Invalid UTF-8 keeps its quotes, and is no number either way.
		}
		x, ok = celltext.ParseNumber(text, '.')
	}
	switch {
	case !ok:
		return fmt.Errorf("is %.40q, and not a number; number any categories from 1", text)
	case math.IsInf(x, 0) && element.Kind() != '"':
		return errors.New(`holds a number that is too large; write "Inf" for infinity`)
	case celltext.IsID(text):
		a.ids[len(a.values)] = text
	}
	a.values = append(a.values, x)
	return nil
}
