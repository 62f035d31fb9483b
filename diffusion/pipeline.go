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

	"github.com/mote/mote/internal/atomicfile"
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
	halfFile      = "diffusion_pytorch_model.fp16.safetensors"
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
	if err := cmp.Or(m.check(), m.checkWeights()); err != nil {
		return err
	}
	r := record{Format: formatVersion, Classes: m.Classes}
	if m.Guidable {
		r.NoClass = &m.Classes
	}
	index := func() ([]byte, error) {
		return config.Format("DDPMPipeline", map[string][]string{
			unetDir: {"diffusers", m.UNet.Class()}, schedulerDir: {"diffusers", "DDPMScheduler"},
		})
	}
	for name, content := range map[string]func() ([]byte, error){
		filepath.Join(unetDir, unetFile):           m.UNet.JSON,
		filepath.Join(schedulerDir, schedulerFile): m.Schedule.JSON,
		recordFile: func() ([]byte, error) { return indented(r) },
		indexFile:  index,
	} {
		if err := atomicfile.Save(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	// The weights come last: a folder that has them is whole.
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}, Metadata: map[string]string{"format": "pt"}}
	export(file.Tensors, "", m.Weights)
	return file.Write(filepath.Join(dir, unetDir, weightsFile))
}

// Load reads a pipeline folder that mote or diffusers wrote.
func Load(dir string) (*Model, error) {
	unet := component(dir, unetDir)
	weights, err := findWeights(dir, unet)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if m.UNet, err = ReadUNetConfig(filepath.Join(unet, unetFile)); err != nil {
		return nil, err
	}
	if m.Schedule, err = readText(filepath.Join(component(dir, schedulerDir), schedulerFile), ParseSchedule); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: name the whole pipeline's folder, and not only its U-Net's", dir, schedulerFile)
	} else if err != nil {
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
	if m.Weights, err = readWeights(weights, m.UNet); err != nil {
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

func findWeights(dir, unet string) (string, error) {
	in := func(name string) string { return filepath.Join(unet, name) }
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no checkpoint %s: name the folder that training wrote", dir)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: a checkpoint is the folder that holds %s", dir, indexFile)
	case exists(in(weightsFile)):
		return in(weightsFile), nil
	case exists(in(halfFile)):
		return in(halfFile), nil
	case exists(in(weightsFile + ".index.json")):
		return "", fmt.Errorf(`the weights in %s are in shards, which mote does not read: save them again with max_shard_size="100GB"`, unet)
	case exists(in(pickleFile)):
		return "", fmt.Errorf("%s is a pickle, which mote never opens: convert it in Python with DiffusionPipeline.from_pretrained(DIR).save_pretrained(DIR)", in(pickleFile))
	case HasRun(dir):
		return "", fmt.Errorf("the run in %s has saved no model yet: wait for it, or resume it", dir)
	}
	return "", fmt.Errorf("%s is not a whole checkpoint: it has no %s", dir, filepath.Join(unetDir, weightsFile))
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
