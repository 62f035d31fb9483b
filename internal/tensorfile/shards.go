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

// Variants are diffusers' variants of a model's weights: the plain one, and then the most exact.
var Variants = []string{"", "ema", "fp32", "fp16", "bf16", "non_ema"}

// Names returns the names that some variants may have: of a whole file, and of an index of shards.
func Names(stem string, variants ...string) (names []string) {
	for _, variant := range variants {
		if variant != "" {
			variant = "." + variant
		}
		names = append(names, stem+variant+".safetensors", stem+".safetensors.index"+variant+".json")
	}
	return names
}
