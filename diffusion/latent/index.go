package latent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/config"
)

const indexFile = "model_index.json"

// index is a pipeline's model_index.json.
type index struct {
	Class string `json:"_class_name"`
	// These are Stable Diffusion XL's.
	ZerosForEmpty bool `json:"force_zeros_for_empty_prompt"`
	Aesthetics    bool `json:"requires_aesthetics_score"`

	classes map[string]string // of each component that is not null
}

// family is what a class of pipeline does with its components.
type family int

const (
	plainFamily family = iota + 1
	xlFamily
	consistencyFamily
)

var families = map[string]family{
	"StableDiffusionPipeline":               plainFamily,
	"StableDiffusionImg2ImgPipeline":        plainFamily,
	"StableDiffusionInpaintPipeline":        plainFamily,
	"StableDiffusionInpaintPipelineLegacy":  plainFamily,
	"StableDiffusionXLPipeline":             xlFamily,
	"StableDiffusionXLImg2ImgPipeline":      xlFamily,
	"StableDiffusionXLInpaintPipeline":      xlFamily,
	"LatentConsistencyModelPipeline":        consistencyFamily,
	"LatentConsistencyModelImg2ImgPipeline": consistencyFamily,
}

// implemented lists the classes that mote runs as each component. One with no list is read by its own files, or is not needed.
var implemented = map[string][]string{
	"unet":           {"UNet2DConditionModel"},
	"vae":            {"AutoencoderKL", "AutoencoderTiny"},
	"text_encoder":   {"CLIPTextModel", "CLIPTextModelWithProjection"},
	"text_encoder_2": {"CLIPTextModelWithProjection"},
	"tokenizer":      nil, "tokenizer_2": nil, "scheduler": nil,
	"safety_checker": nil, "feature_extractor": nil, "image_encoder": nil, "watermarker": nil,
}

// Is reports whether a model is a pipeline with an autoencoder, and so one for [Open] to read or refuse.
func Is(repo *hub.Repo) (bool, error) {
	i, err := component.Read(repo, indexFile, parseIndex)
	return i.classes["vae"] != "", err
}

func parseIndex(data []byte) (index, error) {
	i := index{ZerosForEmpty: true, classes: map[string]string{}}
	var entries map[string]json.RawMessage
	if err := cmp.Or(config.Peek(data, &entries), config.Peek(data, &i)); err != nil {
		return index{}, fmt.Errorf("it is corrupt: %w", err)
	}
	for name, entry := range entries {
		var source []string // a library and a class
		if json.Unmarshal(entry, &source) == nil && len(source) == 2 && source[1] != "" && !strings.HasPrefix(name, "_") {
			i.classes[name] = source[1]
		}
	}
	return i, nil
}

func (i index) family() family { return families[i.Class] }

// check refuses by name what mote cannot run.
func (i index) check() error {
	const scope = "it runs Stable Diffusion 1, 2 and XL, with their Turbo, inpainting and LCM variants"
	for _, name := range slices.Sorted(maps.Keys(i.classes)) {
		classes, known := implemented[name]
		if !known && name == "controlnet" {
			return fmt.Errorf("mote does not implement the component %q (%.60s): to draw without it, remove its entry, "+
				"and set _class_name to StableDiffusionPipeline or StableDiffusionXLPipeline", name, i.classes[name])
		}
		if !known || classes != nil && !slices.Contains(classes, i.classes[name]) {
			return fmt.Errorf("mote does not implement the component %.60q (%.60s), and no conversion gives it one: %s", name, i.classes[name], scope)
		}
	}
	if i.family() == 0 {
		return fmt.Errorf("mote does not implement the pipeline %.60q: %s", i.Class, scope)
	}
	encoder := "text_encoder"
	if i.family() == xlFamily {
		encoder = "text_encoder_2"
	}
	for _, name := range []string{"unet", "vae", "scheduler", encoder} {
		if i.classes[name] == "" {
			return fmt.Errorf("a %s needs a %s, and this lists none", i.Class, name)
		}
	}
	return nil
}
