package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/nn"
)

// The files of a diffusers pipeline, and mote's record beside them.
const (
	indexFile     = "model_index.json"
	unetDir       = "unet"
	unetFile      = "config.json"
	weightsFile   = "diffusion_pytorch_model.safetensors"
	pickleFile    = "diffusion_pytorch_model.bin"
	schedulerDir  = "scheduler"
	schedulerFile = "scheduler_config.json"
	recordFile    = "mote.json"
)

// record is what diffusers' format has no place for.
type record struct {
	Format  int  `json:"format"`
	Classes int  `json:"classes"`
	NoClass *int `json:"no_class_row"`
}

// Save writes the model as a pipeline that diffusers loads. Each file is replaced
// atomically, and other files in dir are left alone.
func (m *Model) Save(dir string) error {
	if err := m.check(); err != nil {
		return err
	}
	r := record{Format: formatVersion, Classes: m.Classes}
	if m.Guidable {
		r.NoClass = &m.Classes
	}
	index := func() ([]byte, error) {
		return config.Format("DDPMPipeline", map[string][]string{
			unetDir: {"diffusers", "UNet2DModel"}, schedulerDir: {"diffusers", "DDPMScheduler"},
		})
	}
	if err := cmp.Or(
		writeText(filepath.Join(dir, unetDir, unetFile), m.UNet.JSON),
		writeText(filepath.Join(dir, schedulerDir, schedulerFile), m.Schedule.JSON),
		writeJSON(filepath.Join(dir, recordFile), r),
		writeText(filepath.Join(dir, indexFile), index),
	); err != nil {
		return err
	}
	// The weights come last: a folder that has them is whole.
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}, Metadata: map[string]string{"format": "pt"}}
	export(file.Tensors, "", m.Weights)
	return file.Write(filepath.Join(dir, unetDir, weightsFile))
}

// Load reads a pipeline folder that mote or diffusers wrote.
func Load(dir string) (*Model, error) {
	unet := component(dir, unetDir)
	if err := checkWeightsExist(dir, unet); err != nil {
		return nil, err
	}
	m := new(Model)
	var err error
	if m.UNet, err = ReadUNetConfig(filepath.Join(unet, unetFile)); err != nil {
		return nil, err
	}
	if m.Schedule, err = readText(filepath.Join(component(dir, schedulerDir), schedulerFile), ParseSchedule); err != nil {
		return nil, err
	}
	r, err := readText(filepath.Join(dir, recordFile), parseVersioned[record])
	if errors.Is(err, fs.ErrNotExist) {
		r.Classes = int(m.UNet.ClassEmbeddings)
	} else if err != nil {
		return nil, err
	}
	if m.Classes, m.Guidable = r.Classes, r.NoClass != nil; m.Guidable && *r.NoClass != r.Classes {
		return nil, fmt.Errorf("%s: no_class_row must be %d, the row after the classes", filepath.Join(dir, recordFile), r.Classes)
	}
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if m.Weights, err = readWeights(filepath.Join(unet, weightsFile), m.UNet); err != nil {
		return nil, err
	}
	return m, nil
}

// ReadUNetConfig reads a diffusers U-Net config from a file.
func ReadUNetConfig(path string) (nn.UNetConfig, error) { return readText(path, nn.ParseUNetConfig) }

// component returns a component's folder: its own, or else the pipeline's.
func component(dir, name string) string {
	if exists(filepath.Join(dir, name)) {
		return filepath.Join(dir, name)
	}
	return dir
}

func checkWeightsExist(dir, unet string) error {
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no checkpoint %s: name the folder that training wrote", dir)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a file: a checkpoint is the folder that holds %s", dir, indexFile)
	case exists(filepath.Join(unet, weightsFile)):
		return nil
	case exists(filepath.Join(unet, pickleFile)):
		return fmt.Errorf("%s is a pickle, which mote never opens: convert it in Python with DiffusionPipeline.from_pretrained(DIR).save_pretrained(DIR)",
			filepath.Join(unet, pickleFile))
	case HasRun(dir):
		return fmt.Errorf("the run in %s has saved no model yet: wait for it, or resume it", dir)
	}
	return fmt.Errorf("%s is not a whole checkpoint: it has no %s", dir, filepath.Join(unetDir, weightsFile))
}

// Early releases of diffusers had other names for attention's layers.
var oldNames = strings.NewReplacer(".query.", ".to_q.", ".key.", ".to_k.", ".value.", ".to_v.", ".proj_attn.", ".to_out.0.")

func readWeights(path string, c nn.UNetConfig) (*nn.Weights, error) {
	params, err := c.Params()
	if err != nil {
		return nil, err
	}
	weights, err := nn.NewWeights(params)
	if err != nil {
		return nil, err
	}
	file, err := tensorfile.Read(path)
	if err != nil {
		return nil, err
	}
	tensors := map[string]*tensor.Dense{}
	for name, t := range file.Tensors {
		tensors[oldNames.Replace(name)] = t
	}
	if err := take(weights, "", tensors); err != nil {
		return nil, fmt.Errorf("%s does not match its config: %w", path, err)
	}
	if len(tensors) > 0 {
		return nil, fmt.Errorf("%s does not match its config: the model has no tensor %q", path, slices.Min(slices.Collect(maps.Keys(tensors))))
	}
	return weights, nil
}

// export adds the weights to tensors, under prefixed names.
func export(tensors map[string]*tensor.Dense, prefix string, w *nn.Weights) {
	for _, p := range w.Params() {
		tensors[prefix+p.Name] = w.Get(p.Name)
	}
}

// take moves what export added back into w.
func take(w *nn.Weights, prefix string, tensors map[string]*tensor.Dense) error {
	for _, p := range w.Params() {
		t, ok := tensors[prefix+p.Name]
		if !ok {
			return fmt.Errorf("the tensor %s is missing", prefix+p.Name)
		}
		if err := w.Set(p.Name, t); err != nil {
			return err
		}
		delete(tensors, prefix+p.Name)
	}
	return nil
}
