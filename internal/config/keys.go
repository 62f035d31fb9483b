package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrNotObject is the error of [Members] for valid JSON of another kind.
var ErrNotObject = errors.New("a config must be one JSON object")

// ErrRepeatedKey is wrapped by the error of [Members] for a key that an object has twice.
var ErrRepeatedKey = errors.New("is given twice: remove one")

// Members splits a JSON object. It refuses a key that is repeated at any depth, since all but its last value would be ignored.
func Members(data []byte, options ...json.Options) (members map[string]jsontext.Value, err error) {
	err = json.Unmarshal(data, &members, append(options, jsontext.AllowInvalidUTF8(true))...)
	syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		path := slices.Collect(syntax.JSONPointer.Parent().Tokens())
		return nil, fmt.Errorf("%sthe key %.40q %w", strings.Join(append(path, ""), ": "), syntax.JSONPointer.LastToken(), ErrRepeatedKey)
	case invalid:
		return nil, fmt.Errorf("line %d is not valid JSON: %s", 1+bytes.Count(data[:syntax.ByteOffset], []byte("\n")), syntax.Err.Error())
	case err != nil || members == nil:
		return nil, ErrNotObject
	}
	return members, nil
}
