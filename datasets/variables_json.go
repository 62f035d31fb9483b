package datasets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/mote/mote/internal/memory"
)

// Python writes these bare, which Stan accepts and JSON forbids.
var bareNonFinite = regexp.MustCompile(`([:,\[]\s*)([-+]?(?:Infinity|Inf|NaN))\b`)

// decodedBytes bounds the memory that a byte of JSON takes while it is decoded.
const decodedBytes = 10

func jsonVariables(text string) ([]string, variableReader, error) {
	if err := memory.Check("the data", product(len(text), decodedBytes)); err != nil {
		return nil, nil, fmt.Errorf("%w; use less data, or save it as CSV", err)
	}
	if !json.Valid([]byte(text)) {
		text = bareNonFinite.ReplaceAllString(text, `$1"$2"`)
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return nil, nil, fmt.Errorf("line %d is not valid JSON: %w", lineAt(text, int(syntax.Offset)), syntax)
		}
	}
	object, members := jsonCursor{text: text}, map[string]string{}
	if object.next() != '{' {
		return nil, nil, errors.New(`the data must be one JSON object with a member for each variable, such as {"N": 2, "y": [1.5, 3]}`)
	}
	for object.at++; object.next() != '}'; {
		var name string
		_ = json.Unmarshal([]byte(object.value()), &name) // it is valid
		members[name] = object.value()
	}
	return slices.Sorted(maps.Keys(members)), func(name string) (Variable, error) { return jsonVariable(name, members[name]) }, nil
}
