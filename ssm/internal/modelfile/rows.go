package modelfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/parallel"
)

// A large model is nearly all rows of numbers, and a strict parser goes over its text many
// times. So the rows are lifted out, and the parser sees an outline with [0], [1], … for them.

const space = " \t\r\n"

// replaceRows replaces what lies between the brackets of each list that starts with a number.
func replaceRows(data []byte, with func(row []byte) []byte) (result []byte) {
	done := 0
	for at, quoted := 0, false; at < len(data); at++ {
		switch c := data[at]; {
		case c == '\\':
			at++
		case c == '"':
			quoted = !quoted
		case c == '[' && !quoted && isDigit(bytes.TrimLeft(data[at+1:], space+"-"), 0):
			length := bytes.IndexByte(data[at+1:], ']')
			if length < 0 {
				return append(result, data[done:]...)
			}
			result = append(append(result, data[done:at+1]...), with(data[at+1:][:length])...)
			at, done = at+1+length, at+1+length
		}
	}
	return append(result, data[done:]...)
}

func isDigit(text []byte, at int) bool { return at < len(text) && text[at]-'0' < 10 }

func lift(data []byte) (outline []byte, rows [][]byte) {
	outline = replaceRows(data, func(row []byte) []byte {
		rows = append(rows, row)
		return fmt.Append(nil, len(rows)-1)
	})
	return outline, rows
}

// lifted is the rows of a file.
type lifted struct {
	texts   [][]byte
	numbers [][]float64
}

// parseRows returns the outline of a file, or the file itself if a row is not all numbers.
func parseRows(data []byte) Part {
	outline, texts := lift(data)
	numbers := make([][]float64, len(texts))
	parallel.Spans(len(texts), 4*len(data)/max(len(texts), 1), func(from, to int) {
		for i := from; i < to; i++ {
			numbers[i] = parseRow(texts[i])
		}
	})
	if slices.ContainsFunc(numbers, func(row []float64) bool { return row == nil }) {
		return Part{text: data}
	}
	return Part{outline, &lifted{texts, numbers}}
}

// parseRow returns nil unless the text is numbers, as JSON spells them.
func parseRow(text []byte) []float64 {
	row := make([]float64, 0, 1+bytes.Count(text, []byte(",")))
	for word := range bytes.SplitSeq(text, []byte(",")) {
		word = bytes.TrimSpace(word)
		if string(word) == "0" || string(word) == "0.0" { // most of a sparse matrix
			row = append(row, 0)
			continue
		}
		digits := bytes.TrimPrefix(word, []byte("-"))
		x, err := strconv.ParseFloat(string(word), 64)
		point := bytes.IndexByte(digits, '.')
		if err != nil || !isDigit(digits, 0) || !isDigit(digits, point+1) || digits[0] == '0' && len(digits) > 1 && digits[1] != '.' || bytes.IndexByte(digits, '_') >= 0 {
			return nil
		}
		row = append(row, x)
	}
	return row
}

// Part is a field of a model that is parsed later, once its kind is known.
type Part struct {
	text []byte
	rows *lifted // nil unless the text is an outline
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Part) UnmarshalJSON(data []byte) error {
	p.text = bytes.Clone(data)
	return nil
}

// Kind returns the text of the key "kind", or "".
func (p Part) Kind() string {
	var keys map[string]any
	_ = json.Unmarshal(p.text, &keys) // what is no object has no kind
	kind, _ := keys["kind"].(string)
	return kind
}

// Parse sets the struct that dst points to.
func (p Part) Parse(dst any) error {
	return p.parseWith(dst, func(data []byte) error { return config.Parse(data, dst, nil) })
}

// parseWith goes over the whole text only if the outline is amiss, so that the error quotes the file.
func (p Part) parseWith(dst any, parse func([]byte) error) error {
	switch err := parse(p.text); {
	case p.rows == nil:
		return err
	case err != nil:
		return parse(replaceRows(p.text, p.rows.text))
	}
	p.rows.restore(reflect.ValueOf(dst).Elem())
	return nil
}

// text returns the row that a number in an outline stands for.
func (l *lifted) text(number []byte) []byte {
	i, _ := strconv.Atoi(string(number))
	return l.texts[i]
}

// restore puts the rows in place of their numbers.
func (l *lifted) restore(v reflect.Value) {
	switch x := v.Addr().Interface().(type) {
	case *[]float64:
		if len(*x) > 0 {
			*x = l.numbers[int((*x)[0])]
		}
	case *Part:
		x.rows = l
	default:
		for i := 0; v.Kind() == reflect.Slice && i < v.Len(); i++ {
			l.restore(v.Index(i))
		}
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
			if v.Field(i).CanSet() {
				l.restore(v.Field(i))
			}
		}
	}
}
