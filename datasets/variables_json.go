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
const decodedBytes = 24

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
	var tree any
	if json.Unmarshal(text, &tree) != nil {
		return v, fmt.Errorf("%.40s holds a number that is too large; write \"Inf\" for infinity", name)
	}
	// The first elements give the shape, which the rest must fit.
	for first, ok := tree.([]any); ok; first, ok = first[0].([]any) {
		if v.Shape = append(v.Shape, len(first)); len(first) == 0 {
			break
		}
	}
	if at, fault := v.flatten(tree, v.Shape); fault != "" {
		if at != nil {
			slices.Reverse(at)
			name += "[" + strings.Join(at, ",") + "]"
		}
		return Variable{}, fmt.Errorf("%.60s %s", name, fault)
	}
	return v, nil
}

// flatten appends the numbers in a tree. For a fault it gives the indices, last first.
func (v *Variable) flatten(tree any, shape []int) (at []string, fault string) {
	list, isList := tree.([]any)
	switch {
	case isList != (len(shape) > 0):
		return nil, "is not nested as the first element is; make the array rectangular"
	case !isList:
		x, ok := jsonNumber(tree)
		if v.Values = append(v.Values, x); !ok {
			return nil, fmt.Sprintf("is %.40q, and not a number; number any categories from 1", fmt.Sprint(tree))
		}
	case len(list) != shape[0]:
		return nil, fmt.Sprintf("has %d elements, but the first row has %d; make the array rectangular", len(list), shape[0])
	}
	for i, element := range list {
		if at, fault := v.flatten(element, shape[1:]); fault != "" {
			return append(at, strconv.Itoa(i+1)), fault
		}
	}
	return nil, ""
}

func jsonNumber(value any) (float64, bool) {
	switch value := value.(type) {
	case float64:
		return value, true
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
