// Package nulljson writes JSON as encoding/json does, but with null for NaN and the infinities,
// which that package refuses. A matrix, such as gonum's, becomes a list of rows.
package nulljson

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Marshal returns the JSON of any value.
func Marshal(value any) ([]byte, error) { return json.Marshal(finite(reflect.ValueOf(value))) }

// Struct returns the JSON of a struct's fields. It is the whole body of a result's MarshalJSON:
//
//	func (s Summary) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }
//
// It follows the tags' names, "-", omitempty and omitzero, and flattens embedded structs.
func Struct(value any) ([]byte, error) { return json.Marshal(fields(reflect.ValueOf(value))) }

type matrix interface {
	Dims() (rows, columns int)
	At(i, j int) float64
}

// finite returns a copy of v that encoding/json accepts.
func finite(v reflect.Value) any {
	if !v.IsValid() || isNil(v) {
		return nil
	}
	switch value := v.Interface().(type) {
	case json.Marshaler, encoding.TextMarshaler, []byte, []int, []string:
		return value
	case []float64: // a long list is seldom worth a copy
		if !slices.ContainsFunc(value, notFinite) {
			return value
		}
	case matrix:
		return finite(reflect.ValueOf(rowsOf(value)))
	}
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		if notFinite(v.Float()) {
			return nil
		}
	case reflect.Pointer, reflect.Interface:
		return finite(v.Elem())
	case reflect.Struct:
		return fields(v)
	case reflect.Slice, reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = finite(v.Index(i))
		}
		return list
	case reflect.Map:
		entries := reflect.MakeMap(reflect.MapOf(v.Type().Key(), reflect.TypeFor[any]()))
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, reflect.ValueOf(new(finite(value))).Elem())
		}
		return entries.Interface()
	}
	return v.Interface()
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

func isNil(v reflect.Value) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}, v.Kind()) && v.IsNil()
}

func rowsOf(m matrix) [][]float64 {
	height, width := m.Dims()
	rows := make([][]float64, height)
	for i := range rows {
		rows[i] = make([]float64, width)
		for j := range rows[i] {
			rows[i][j] = m.At(i, j)
		}
	}
	return rows
}

// object is a JSON object that keeps its members in order, as a map would not.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		alone, err := json.Marshal(map[string]any{m.name: m.value})
		if err != nil {
			return nil, err
		}
		members[i] = alone[1 : len(alone)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// fields returns the members of a struct. A field hides an embedded one of its name.
func fields(v reflect.Value) object {
	var all object
	own := map[string]bool{}
	for field, value := range v.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch embedded := reflect.Indirect(value); {
		case tag == "-", omitted(value, options):
		case field.Anonymous && name == "" && !embedded.IsValid(): // a nil pointer
		case field.Anonymous && name == "" && embedded.Kind() == reflect.Struct:
			all = append(all, slices.DeleteFunc(fields(embedded), func(m member) bool { return own[m.name] })...)
		case field.IsExported():
			name = cmp.Or(name, field.Name)
			own[name] = true
			all = slices.DeleteFunc(all, func(m member) bool { return m.name == name })
			all = append(all, member{name, finite(value)})
		}
	}
	return all
}

func omitted(v reflect.Value, options string) bool {
	omitEmpty := strings.Contains(options, "omitempty") && v.Kind() != reflect.Struct
	if omitEmpty && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) {
		return v.Len() == 0
	}
	return (omitEmpty || strings.Contains(options, "omitzero")) && v.IsZero()
}
