package latent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// LoRA is a safetensors file of low-rank changes to the U-Net and the text encoders, in the naming of diffusers, PEFT or kohya.
type LoRA struct {
	Path   string
	Weight float64 // 1 is the LoRA as it was trained.
}

// loraLayer is what a file holds for one layer.
type loraLayer struct {
	key   loraKey // of one of its tensors
	parts [loraParts]*kernels.Stored
}

// attach maps the file, and gives each of its layers to the model that has it.
func (l LoRA) attach(models map[string]*stored, unet nn.UNetConfig) (unmap func(), err error) {
	const most = 100
	if err := advice.CheckRange("the weight of "+l.Path, l.Weight, -most, most); err != nil {
		return nil, err
	}
	if slices.Contains([]string{".bin", ".pt", ".pth", ".ckpt"}, strings.ToLower(filepath.Ext(l.Path))) {
		return nil, fmt.Errorf("%s is a pickle, which mote never opens: convert it in Python with "+
			"safetensors.torch.save_file(torch.load(FILE, weights_only=True), 'lora.safetensors')", l.Path)
	}
	file, err := tensorfile.Map(l.Path)
	if err != nil {
		return nil, err
	}
	if err := l.addDeltas(file, models, unet); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", l.Path, err)
	}
	return file.Close, nil
}

func (l LoRA) addDeltas(file *tensorfile.Mapping, models map[string]*stored, unet nn.UNetConfig) error {
	layers, err := loraLayers(file.Tensors)
	if err != nil {
		return err
	}
	settings, err := l.peftSettings(file.Metadata)
	if err != nil {
		return err
	}
	known := map[string]map[string]nn.Param{}
	for name, model := range models {
		known[name] = layerNames(model.params, unet)
	}
	for _, layer := range layers {
		key := layer.key
		p, ok := known[key.model][flatName(key.layer)]
		if !ok {
			return fmt.Errorf("the pipeline has no layer for %.200q: the LoRA may be for another family of models", key.name)
		}
		d, err := layer.delta(p, settings)
		if err != nil {
			return fmt.Errorf("%.200q: %w", key.name, err)
		}
		d.scale *= l.Weight
		model := models[key.model]
		if model.deltas == nil {
			model.deltas = map[string][]delta{}
		}
		model.deltas[p.Name] = append(model.deltas[p.Name], d)
	}
	return nil
}

// loraLayers groups a file's tensors by layer, in the order of their names.
func loraLayers(tensors map[string]kernels.Stored) (layers []*loraLayer, err error) {
	byName := map[[2]string]*loraLayer{}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		key, err := parseLoRAKey(name)
		if err != nil {
			return nil, err
		}
		id := [2]string{key.model, flatName(key.layer)}
		if byName[id] == nil {
			byName[id] = &loraLayer{key: key}
			layers = append(layers, byName[id])
		}
		if byName[id].parts[key.part] != nil {
			return nil, fmt.Errorf("it holds %.200q twice, under two names", name)
		}
		byName[id].parts[key.part] = new(tensors[name])
	}
	if len(layers) == 0 {
		return nil, errors.New("it holds no LoRA")
	}
	return layers, nil
}

// delta scales by α/rank. α is a tensor in kohya's files, a setting in PEFT's, and otherwise the rank.
func (l *loraLayer) delta(p nn.Param, settings peftSettings) (delta, error) {
	up, down, alpha := l.parts[loraUp], l.parts[loraDown], l.parts[loraAlpha]
	if up == nil || down == nil || len(up.Shape) < 2 || len(down.Shape) < 2 || cmp.Or(up.Check(), down.Check()) != nil {
		return delta{}, errors.New("its layer needs both a down and an up matrix")
	}
	rank, outputs := down.Shape[0], p.Shape[0]
	if up.Shape[0] != outputs || up.Len() != outputs*rank || down.Shape[1] != p.Shape[1] || down.Len()/rank*outputs != count([]nn.Param{p}) {
		return delta{}, fmt.Errorf("matrices of %v and %v do not fit a layer of %v: the LoRA may be for another family of models",
			up.Shape, down.Shape, p.Shape)
	}
	if !numeric.AllFinite(up.Floats()) || !numeric.AllFinite(down.Floats()) {
		return delta{}, errors.New("its layer holds NaN or infinity: the file is corrupt, or its training diverged")
	}
	d := delta{up: *up, down: *down, scale: settings.scale(l.key, float64(rank))}
	if alpha != nil && alpha.Len() == 1 {
		d.scale = float64(alpha.Floats()[0]) / float64(rank)
	}
	if d.scale-d.scale != 0 || alpha != nil && alpha.Len() != 1 {
		return d, errors.New("its alpha must be one finite number")
	}
	return d, nil
}

// peftSettings are the fields of PEFT's LoraConfig, each with or without its model's name and a dot before it.
type peftSettings map[string]any

// peftSettings reads them from the metadata that diffusers writes, or from the config beside an adapter of PEFT's.
func (l LoRA) peftSettings(metadata map[string]string) (settings peftSettings, err error) {
	data := []byte(metadata["lora_adapter_metadata"])
	if len(data) == 0 && filepath.Base(l.Path) == "adapter_model.safetensors" {
		if data, err = os.ReadFile(filepath.Join(filepath.Dir(l.Path), "adapter_config.json")); err != nil {
			return nil, fmt.Errorf("its scale is in the config beside it: %w", err)
		}
	}
	if len(data) > 0 && json.Unmarshal(data, &settings) != nil {
		return nil, errors.New("its adapter's settings are corrupt")
	}
	return settings, nil
}

func (s peftSettings) scale(key loraKey, rank float64) float64 {
	get := func(field string) any {
		if value, ok := s[key.model+"."+field]; ok {
			return value
		}
		return s[field]
	}
	alpha, ok := get("lora_alpha").(float64)
	if !ok {
		return 1
	}
	patterns, _ := get("alpha_pattern").(map[string]any)
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if own, ok := patterns[pattern].(float64); ok && strings.HasSuffix("."+key.layer, "."+strings.TrimPrefix(pattern, "^")) {
			alpha = own
		}
	}
	if stabilised, _ := get("use_rslora").(bool); stabilised {
		return alpha / math.Sqrt(rank)
	}
	return alpha / rank
}
