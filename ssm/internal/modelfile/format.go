package modelfile

import (
	"bytes"
	"encoding/json"
)

// Format returns indented JSON with a row of a matrix on each line.
func Format(file any) ([]byte, error) {
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	text, err := appendIndented(nil, data, "\n")
	return append(text, '\n'), err
}

// appendIndented puts each member of a compact value on its own line, unless it is a list of numbers or booleans.
func appendIndented(text, value []byte, newline string) ([]byte, error) {
	isList, isObject := value[0] == '[', value[0] == '{'
	if isList && !bytes.ContainsAny(value[1:], `[{"`) {
		return append(text, bytes.ReplaceAll(value, []byte(","), []byte(", "))...), nil
	}
	if !isList && !isObject {
		return append(text, value...), nil
	}
	members, inner := json.NewDecoder(bytes.NewReader(value)), newline+"  "
	_, err := members.Token()
	text = append(text, value[0])
	for err == nil && members.More() {
		text = append(text, inner...)
		if isObject {
			key, _ := members.Token() // the text is valid, and a key is a string
			quoted, _ := json.Marshal(key)
			text = append(append(text, quoted...), ": "...)
		}
		var member json.RawMessage
		if err := members.Decode(&member); err != nil {
			return nil, err
		}
		text, err = appendIndented(text, member, inner)
		if members.More() {
			text = append(text, ',')
		}
	}
	return append(append(text, newline...), value[len(value)-1]), err
}
