package diffusion

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/builtin"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/nn"
)

// The files of a diffusers pipeline, and mote's record beside them.
const (
	indexFile     = "model_index.json"
	unetDir       = "unet"
	unetFile      = "config.json"
	weightsStem   = "diffusion_pytorch_model"
	weightsFile   = weightsStem + ".safetensors"
	pickleFile    = weightsStem + ".bin"
	schedulerDir  = "scheduler"
	schedulerFile = "scheduler_config.json"
	textDir       = "text"
	recordFile    = "mote.json"
)

// record is what diffusers' format has no place for.
type record struct {
	Format  int  `json:"format"`
	Classes int  `json:"classes"`
	NoClass *int `json:"no_class_row"`

	ClassNames  []string `json:"class_names,omitempty"`
	ClassCounts []int    `json:"class_counts,omitempty"`
	Text        bool     `json:"text,omitempty"`       // textDir holds an encoder
	NoCaption   bool     `json:"no_caption,omitempty"` // the empty prompt was trained

	Guidance float64 `json:"guidance,omitempty"`
	Size     nn.Size `json:"size,omitzero"`
	Bits     int     `json:"bits,omitempty"`

	// These need recordFormat.
	Example []int           `json:"example,omitempty"`
	Floats  bool            `json:"floats,omitempty"`
	Names   []string        `json:"names,omitempty"`
	Given   *Given          `json:"given,omitempty"`
	Form    datasets.Form   `json:"form,omitzero"`
	Codec   json.RawMessage `json:"codec,omitempty"`
}

// recordFormat is that of a model which a mote that knows only format 1 would misread.
const recordFormat = 2

// Save writes the model as a pipeline that diffusers loads. Each file is replaced
// atomically, and other files in dir are left alone.
func (m *Model) Save(dir string) error { return m.save(dir, false) }

// SaveHalf is [Model.Save], with the U-Net's weights rounded to float16.
func (m *Model) SaveHalf(dir string) error { return m.save(dir, true) }

func (m *Model) save(dir string, half bool) (err error) {
	if err := m.checkWhole(); err != nil {
		return err
	}
	r := record{Format: formatVersion, Classes: m.Classes, ClassNames: m.ClassNames, Size: m.Size, Bits: m.Bits}
	r.Example, r.Floats, r.Names, r.Given = m.Example, m.Floats, m.Names, m.Given
	r.Form, r.ClassCounts = m.Form, m.ClassCounts
	if r.Codec, err = formatPart(m.Codec); err != nil {
		return err
	}
	if r.Example != nil || r.Floats || r.Codec != nil {
		r.Format = recordFormat
	}
	if m.Guidable {
		r.Guidance = cmp.Or(m.Guidance, 1)
	}
	if m.Guidable && m.Classes > 0 {
		r.NoClass = &m.Classes
	}
	network, networkErr := formatPart(m.network())
	objective, objectiveErr := formatPart(m.Process())
	if m.Text != nil {
		if err := m.Text.Save(filepath.Join(dir, textDir)); err != nil {
			return err
		}
		r.Text, r.NoCaption = true, m.Guidable
	}
	index := func() ([]byte, error) {
		return config.Format("DDPMPipeline", map[string][]string{
			unetDir: {"diffusers", classOf(network)}, schedulerDir: {"diffusers", classOf(objective)},
		})
	}
	for name, content := range map[string]func() ([]byte, error){
		filepath.Join(unetDir, unetFile):           func() ([]byte, error) { return network, networkErr },
		filepath.Join(schedulerDir, schedulerFile): func() ([]byte, error) { return objective, objectiveErr },
		recordFile: func() ([]byte, error) { return indented(r) },
		indexFile:  index,
	} {
		if err := atomicfile.Save(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	// The weights come last: a folder that has them is whole.
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}, Metadata: map[string]string{"format": "pt"}, Half: half}
	export(file.Tensors, "", m.Weights)
	return file.Write(filepath.Join(dir, unetDir, weightsFile))
}

// Load reads a pipeline folder that mote or diffusers wrote. The name "builtin" is the
// model of package digits, unless there is such a folder.
func Load(dir string) (*Model, error) { return Own{}.Load(dir) }

// Load is the function [Load], for a model with these parts.
func (o Own) Load(dir string) (*Model, error) {
	if builtin.Is(dir) {
		return LoadFS(builtin.Files())
	}
	return o.load(disk.FS, dir)
}

// LoadFS is [Load], for the pipeline at the root of a file system.
func LoadFS(files fs.FS) (*Model, error) { return Own{}.load(disk.Like(files), ".") }

func (o Own) load(files fs.FS, dir string) (*Model, error) {
	unet := folderOf(files, dir, unetDir)
	weights, err := findWeights(files, dir, unet)
	if err != nil {
		return nil, err
	}
	if _, err := readTextIn(files, filepath.Join(dir, indexFile), checkIndex); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m := new(Model)
	if m.Network, err = readTextIn(files, filepath.Join(unet, unetFile), o.parseNetwork); err != nil {
		return nil, err
	}
	m.Objective, err = readTextIn(files, filepath.Join(folderOf(files, dir, schedulerDir), schedulerFile), o.parseObjective)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: name the whole pipeline's folder, and not only its U-Net's", dir, schedulerFile)
	} else if err != nil {
		return nil, err
	}
	if c, ok := m.unet(); ok {
		m.Network, m.UNet = nil, c
	}
	if s, ok := m.Objective.(Schedule); ok {
		m.Objective, m.Schedule = nil, s
	}
	r, err := readTextIn(files, filepath.Join(dir, recordFile), func(data []byte) (record, error) { return parseUpTo[record](recordFormat, data) })
	if errors.Is(err, fs.ErrNotExist) {
		r = recordOf(m.network())
	} else if err != nil {
		return nil, err
	}
	if m.Classes, m.Guidable = r.Classes, r.NoClass != nil; m.Guidable && *r.NoClass != r.Classes {
		return nil, fmt.Errorf("%s: no_class_row must be %d, the row after the classes", filepath.Join(dir, recordFile), r.Classes)
	}
	m.ClassNames = r.ClassNames
	if r.Text {
		if m.Text, err = text.Load(files, filepath.Join(dir, textDir)); err != nil {
			return nil, err
		}
		m.Guidable = r.NoCaption
	}
	if m.Guidable { // a record from before the key has previews at the default
		m.Guidance = cmp.Or(r.Guidance, DefaultGuidance)
	}
	m.Size, m.Bits, m.Example, m.Floats, m.Names, m.Given = r.Size, r.Bits, r.Example, r.Floats, r.Names, r.Given
	m.Form, m.ClassCounts = r.Form, r.ClassCounts
	if m.Codec, err = parseIfAny(r.Codec, o.parseCodec); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, recordFile), err)
	}
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if m.Weights, err = readWeights(files, weights, m); err != nil {
		return nil, err
	}
	return m, nil
}

// recordOf returns what another's network says of its model.
func recordOf(network Network) (r record) {
	c, isDiT := network.(nn.DiTConfig)
	if !isDiT {
		r.Classes, _ = classRows(network)
		return r
	}
	r.Classes, r.Example, r.Guidance = c.Classes, []int{c.InChannels, c.SampleSize.Height, c.SampleSize.Width}, 1
	if c.Classes > 0 {
		r.NoClass = &c.Classes
	}
	return r
}

// ReadConfig reads the config of any of package nn's networks from a file.
func ReadConfig(path string) (nn.Config, error) { return readText(path, nn.ParseConfig) }

// ReadUNetConfig reads a diffusers U-Net config from a file.
func ReadUNetConfig(path string) (nn.UNetConfig, error) { return readText(path, nn.ParseUNetConfig) }

// folderOf returns a component's folder: its own, or else the pipeline's.
func folderOf(files fs.FS, dir, name string) string {
	if existsIn(files, filepath.Join(dir, name)) {
		return filepath.Join(dir, name)
	}
	return dir
}

// checkIndex refuses a pipeline with a part that would change what its U-Net's output
// means, such as the decoder of a latent model.
func checkIndex(data []byte) (any, error) {
	var index map[string]any
	if err := json.Unmarshal(utf.Bytes(data), &index); err != nil {
		return nil, fmt.Errorf("it is corrupt: %w", err)
	}
	if class, _ := index["vae"].([]any); len(class) == 2 && class[1] != nil {
		return nil, errors.New(`it has a "vae", and such a pipeline can only be sampled: by mote sample, or by package latent`)
	}
	harmless := []string{unetDir, schedulerDir, "text_encoder", "tokenizer", "feature_extractor", "safety_checker", "watermarker", "mel"}
	for _, name := range slices.Sorted(maps.Keys(index)) {
		if class, _ := index[name].([]any); len(class) == 2 && class[1] != nil && !strings.HasPrefix(name, "_") && !slices.Contains(harmless, name) {
			return nil, fmt.Errorf("mote does not implement the component %q (%v): it runs U-Nets that draw pixels themselves", name, class[1])
		}
	}
	return nil, nil
}
