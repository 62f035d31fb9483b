// Package config reads and writes the JSON configs of diffusers, strictly: a key or a
// value that would change the result and is not understood is an error that names it.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mote/mote/internal/utf"
)

// Keys lists, for each key that is to set no field, the values that are implemented.
type Keys map[string][]any

// Ignored allows any value.
var Ignored []any

// diffusersVersion is the release whose formats mote writes.
const diffusersVersion = "0.35.2"

// Python writes infinities bare, which JSON forbids.
var bareInfinity = regexp.MustCompile(`(:\s*)(-?Infinity)`)

func asJSON(data []byte) []byte { return bareInfinity.ReplaceAll(utf.Bytes(data), []byte(`$1"$2"`)) }

// Peek reads the keys that dst has fields for, and ignores the others.
func Peek(data []byte, dst any) error { return json.Unmarshal(asJSON(data), dst) }

// Parse sets the fields of the struct that dst points to. Absent keys keep their
// fields' values, and keys that start with "_" are notes unless others lists them.
func Parse(data []byte, dst any, others Keys) error {
	values, err := Members(asJSON(data), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	fields := map[string]reflect.Value{}
	whole := reflect.ValueOf(dst).Elem()
	for _, field := range reflect.VisibleFields(whole.Type()) { // Those of an embedded struct count too.
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[key] = whole.FieldByIndex(field.Index)
	}
	// "_class_name" comes first, so that a config of another class is refused as such.
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var value bytes.Buffer
		err := json.Compact(&value, values[key])
		if allowed, ok := others[key]; ok {
			err = allow(allowed, value.Bytes())
		} else if field, ok := fields[key]; ok {
			err = set(field, value.Bytes())
		} else if !strings.HasPrefix(key, "_") {
			return fmt.Errorf("mote does not know the key %q: check its spelling, or remove it", key)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func set(field reflect.Value, value []byte) error {
	var parsed any
	if bytes.Contains(value, []byte("null")) && json.Unmarshal(value, &parsed) == nil && holdsNull(parsed) {
		return errors.New("a list holds null, where it needs a value")
	}
	target := field.Addr().Interface()
	if custom, ok := target.(json.Unmarshaler); ok {
		return custom.UnmarshalJSON(value)
	}
	// The decoder would take null to mean "keep the default".
	if string(value) == "null" && field.Kind() != reflect.Slice || json.Unmarshal(value, target) != nil {
		return fmt.Errorf("want %s, not %.40s", describe(field.Type()), value)
	}
	return nil
}

// holdsNull finds what the decoder would take for a zero.
func holdsNull(value any) bool {
	list, _ := value.([]any)
	return slices.ContainsFunc(list, func(item any) bool { return item == nil || holdsNull(item) })
}

// describe returns the JSON that a type takes, such as [[number, …], …].
func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return "[" + describe(t.Elem()) + ", …]"
	case reflect.String:
		return `"text"`
	case reflect.Float32, reflect.Float64:
		return "number"
	case reflect.Int:
		return "integer"
	}
	return t.String()
}

func allow(allowed []any, value []byte) error {
	var parsed any
	if err := json.Unmarshal(value, &parsed); err != nil {
		return err
	}
	if allowed == nil || slices.ContainsFunc(allowed, func(a any) bool { return reflect.DeepEqual(a, parsed) }) {
		return nil
	}
	list, err := json.Marshal(allowed)
	if err != nil {
		return err
	}
	return fmt.Errorf("mote does not implement %.40s: use one of %s", value, list)
}

// Format returns the fields of a struct or map as the config of a diffusers class.
func Format(class string, fields any) ([]byte, error) {
	data, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return nil, err
	}
	values["_class_name"] = fmt.Appendf(nil, "%q", class)
	values["_diffusers_version"] = fmt.Appendf(nil, "%q", diffusersVersion)
	data, err = json.MarshalIndent(values, "", "  ")
	return append(data, '\n'), err
}
