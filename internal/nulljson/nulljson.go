// Package nulljson writes JSON as encoding/json does, but with null for NaN and the infinities,
// which that package refuses. A matrix, such as gonum's, becomes a list of rows.
package nulljson

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Options make encoding/json/v2 write this package's JSON.
var Options = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.WithMarshalers(marshalers))

var marshalers = json.JoinMarshalers(json.MarshalToFunc(writeFloat[float64]), json.MarshalToFunc(writeFloat[float32]), json.MarshalToFunc(writeMatrix))

// Marshal returns the JSON of any value.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, Options) }

// MarshalInfinities is [Marshal] for a reader that takes ±1e999 for the infinities, as Python does. NaN is still null.
func MarshalInfinities(value any) ([]byte, error) { return json.Marshal(value, withInfinities) }

var withInfinities = json.JoinOptions(Options, json.WithMarshalers(json.JoinMarshalers(json.MarshalToFunc(writeInfinity), marshalers)))

func writeInfinity(e *jsontext.Encoder, x float64) error {
	if math.IsInf(x, 0) {
		return e.WriteValue(fmt.Appendf(nil, "%ve999", math.Copysign(1, x)))
	}
	return errors.ErrUnsupported
}

func writeFloat[F float32 | float64](e *jsontext.Encoder, x F) error {
	if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
		return e.WriteToken(jsontext.Null)
	}
	return errors.ErrUnsupported // This asks for the usual spelling.
}

type matrix interface {
	Dims() (rows, columns int)
	At(i, j int) float64
}

func writeMatrix(e *jsontext.Encoder, m matrix) error {
	height, width := m.Dims()
	rows := make([][]float64, height)
	for i := range rows {
		rows[i] = make([]float64, width)
		for j := range rows[i] {
			rows[i][j] = m.At(i, j)
		}
	}
	return json.MarshalEncode(e, rows)
}

// Struct returns the JSON of a struct's fields. It is the whole body of a result's MarshalJSON:
//
//	func (s Summary) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }
//
// The fields are copied into a struct with no methods, or that method would call itself.
func Struct(value any) ([]byte, error) {
	members := flatten(reflect.ValueOf(value))
	fields := make([]reflect.StructField, len(members))
	for i, m := range members {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: m.value.Type()}
		fields[i].Tag = reflect.StructTag(fmt.Sprintf("json:%q", strings.TrimSuffix(m.name+","+m.options, ",")))
	}
	plain := reflect.New(reflect.StructOf(fields)).Elem()
	for i, m := range members {
		plain.Field(i).Set(m.value)
	}
	return Marshal(plain.Interface())
}

type member struct {
	name, options string // of its tag
	value         reflect.Value
}

// flatten returns the members of a struct and of those that it embeds. A field hides an embedded one of its name.
func flatten(v reflect.Value) (all []member) {
	own := map[string]bool{}
	for field, value := range v.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch embedded := reflect.Indirect(value); {
		case name == "-":
		case field.Anonymous && name == "" && !embedded.IsValid(): // a nil pointer
		case field.Anonymous && name == "" && embedded.Kind() == reflect.Struct:
			all = append(all, slices.DeleteFunc(flatten(embedded), func(m member) bool { return own[m.name] })...)
		case field.IsExported():
			name = cmp.Or(name, field.Name)
			own[name] = true
			all = slices.DeleteFunc(all, func(m member) bool { return m.name == name })
			all = append(all, member{name, options, value})
		}
	}
	return all
}
