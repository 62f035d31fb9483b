package tensorfile

import (
	"maps"
	"slices"

	"github.com/mote/mote/internal/config"
)

// Shards returns the files that an index of shards lists, in order, or none if it is no such index.
func Shards(index []byte) []string {
	var listed struct {
		Files map[string]string `json:"weight_map"`
	}
	if config.Peek(index, &listed) != nil {
		return nil
	}
	return slices.Compact(slices.Sorted(maps.Values(listed.Files)))
}
