package diffusion

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/builtin"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/utf"
)

// LoadRecipe reads a JSON file that sets some fields of [DefaultRecipe], under the keys that a run records them by.
// A key that starts with "_" is a note, and a path is from the file's folder.
func LoadRecipe(path string) (Recipe, error) {
	r, err := readText(path, parseRecipe)
	for _, named := range []*string{&r.From, &r.Embeddings, &r.TextEncoder, &r.VAE} {
		beside := filepath.Join(filepath.Dir(path), *named)
		isID := (named == &r.TextEncoder || named == &r.VAE) && hub.IsID(*named) && !exists(beside)
		if err == nil && *named != "" && !filepath.IsAbs(*named) && !builtin.Is(*named) && !isID {
			*named, err = filepath.Abs(beside)
		}
	}
	return r, err
}

func parseRecipe(data []byte) (Recipe, error) {
	r := DefaultRecipe()
	members, err := config.Members(utf.Bytes(data))
	if err != nil {
		return r, err
	}
	if members["budget"] != nil {
		r.Budget = Budget{}
	}
	if members["unet"] != nil && string(members["unet"]) != "null" && members["network"] == nil { // So it gets diffusers' defaults.
		members["network"] = members["unet"]
		delete(members, "unet")
	}
	if class := map[string]string{`"flow"`: flowClass, `"edm"`: edmClass}[string(members["objective"])]; class != "" {
		members["objective"] = fmt.Appendf(nil, `{"_class_name": %q}`, class)
	}
	for _, key := range slices.Sorted(maps.Keys(members)) { // One at a time, so that an error has its key.
		if strings.HasPrefix(key, "_") {
			continue
		}
		member, err := json.Marshal(map[string]json.RawMessage{key: json.RawMessage(members[key])})
		if err == nil {
			err = r.UnmarshalJSON(member)
		}
		if err != nil {
			return r, explainKey(key, err)
		}
	}
	return r.folded(), r.Check()
}

// explainKey words the errors of encoding/json, which name Go's types.
func explainKey(key string, err error) error {
	if unknown, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("mote does not know the key %s: check its spelling, or remove it", unknown)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot hold this %s: docs/training.md lists what each key takes", key, e.Value)
	}
	return fmt.Errorf("%s: %w", key, err)
}
