package config

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// RefuseRepeatedKeys searches valid JSON at every depth, since all but the last of a key's values would be ignored.
func RefuseRepeatedKeys(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	nested := bytes.Count(data, []byte("{")) > 1
	var search func() error
	search = func() error {
		open, err := d.Token()
		if _, ok := open.(json.Delim); !ok || err != nil {
			return err
		}
		keys := map[json.Token]bool{}
		for d.More() && err == nil {
			if open == json.Delim('{') {
				key, _ := d.Token()
				if keys[key] {
					return fmt.Errorf("the key %.40q is given twice; remove one", key)
				}
				keys[key] = true
			}
			if nested {
				err = search()
			} else {
				err = d.Decode(new(json.RawMessage)) // This passes over an array much faster than its tokens do.
			}
		}
		if err == nil {
			_, err = d.Token()
		}
		return err
	}
	return search()
}
