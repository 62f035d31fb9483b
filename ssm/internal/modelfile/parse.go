package modelfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/utf"
)

// Kind is a kind of model.
type Kind struct {
	name, command string
	marks         []string // keys that no other kind has
}

// The kinds.
var (
	Chain  = Kind{"a plain Markov chain", "mote markov", nil}
	Hidden = Kind{"a hidden Markov model", "mote hmm", []string{"emission"}}
	Linear = Kind{"a Kalman model", "mote kalman", []string{"observation", "process_noise", "observation_noise"}}
)

var noteKey = regexp.MustCompile(`"_[^"]*"\s*:`)

// Parse sets the struct that dst points to from a model of that kind. A hidden Markov model is a chain too.
func Parse(data []byte, kind Kind, dst any) error {
	data = utf.Bytes(data)
	notes := 0
	members, err := config.Members(noteKey.ReplaceAllFunc(data, func([]byte) []byte {
		notes++ // Notes may share a key, so each gets its own.
		return fmt.Appendf(nil, `"_%d":`, notes)
	}))
	if errors.Is(err, config.ErrRepeatedKey) { // config.Parse reports any other error.
		return err
	}
	var others config.Keys
	switch found := kindOf(slices.Collect(maps.Keys(members)), kind); {
	case found.name == Hidden.name && kind.name == Chain.name:
		others = config.Keys{"emission": config.Ignored, "columns": config.Ignored}
	case found.name == Chain.name && kind.name != Chain.name:
		return fmt.Errorf("this is %s, not %s: add %q, or use %s", found.name, kind.name, kind.marks[0], found.command)
	case found.name != kind.name:
		return fmt.Errorf("this is %s, not %s: use %s", found.name, kind.name, found.command)
	}
	return config.Parse(data, dst, others)
}

// Part is a field of a model that is parsed later, once its kind is known.
type Part struct{ json.RawMessage }

// Kind returns the text of the key "kind", or "".
func (p Part) Kind() string {
	var part struct{ Kind string }
	_ = json.Unmarshal(p.RawMessage, &part) // what is no object has no kind
	return part.Kind
}

// Parse sets the struct that dst points to.
func (p Part) Parse(dst any) error { return config.Parse(p.RawMessage, dst, nil) }

// kindOf gives the kind that is expected the benefit of any doubt.
func kindOf(keys []string, expected Kind) Kind {
	for _, kind := range []Kind{expected, Hidden, Linear} {
		if slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(kind.marks, key) }) {
			return kind
		}
	}
	foreign := func(key string) bool {
		return !strings.HasPrefix(key, "_") && !slices.Contains([]string{"states", "start", "transition", "series", "columns"}, key)
	}
	if slices.Contains(keys, "transition") && !slices.ContainsFunc(keys, foreign) {
		return Chain
	}
	return expected
}
