package text

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/nn"
)

// An encoder is one safetensors file, with its description as a note.
const fileName, noteKey, format = "encoder.safetensors", "mote", 1

// frozenFormat is that of a frozen encoder's file, which has only the note.
const frozenFormat = 2

// keptBytes is how much of a table of embeddings is saved.
const keptBytes = 32 << 20

type description struct {
	Format int `json:"format"`
	Config
	Examples []string `json:"examples"`
}

// Save writes the encoder to a folder. Of a large table it keeps the empty text, the
// examples, and others up to 32 MiB.
func (e *Encoder) Save(dir string) error {
	d, table := description{format, e.Config, e.Examples}, e.table
	if e.IsFrozen() {
		d.Format, table = frozenFormat, nil
	}
	note, err := json.Marshal(d)
	if err != nil {
		return err
	}
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}, Metadata: map[string]string{noteKey: string(note)}}
	if e.Learnt() {
		if params, err := e.Params(); err != nil || e.Weights == nil || !e.Weights.Fits(params) {
			return cmp.Or(err, errors.New("the text encoder's weights are not those of its config"))
		}
		for _, p := range e.Weights.Params() {
			file.Tensors[p.Name] = e.Weights.Get(p.Name)
		}
	}
	size := 0
	for i, text := range slices.Concat([]string{""}, e.Examples, slices.Sorted(maps.Keys(table))) {
		values := table[text]
		if size += 4 * len(values); values != nil && (i <= len(e.Examples) || size <= keptBytes) {
			file.Tensors[text] = tensor.New(tensor.WithShape(len(values)/e.Width, e.Width), tensor.WithBacking(values))
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return file.Write(filepath.Join(dir, fileName))
}

// Load reads the encoder that Save wrote to a folder of a file system.
func Load(files fs.FS, dir string) (*Encoder, error) {
	path := filepath.Join(dir, fileName)
	file, err := tensorfile.ReadFS(files, path)
	if err != nil {
		return nil, err
	}
	e, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

func parse(file tensorfile.File) (e *Encoder, err error) {
	var d description
	if err := json.Unmarshal([]byte(file.Metadata[noteKey]), &d); err != nil || d.Format != format && d.Format != frozenFormat {
		return nil, fmt.Errorf("it is no text encoder of format %d or %d: install a newer mote, or replace it with a good copy", format, frozenFormat)
	}
	if d.Format == frozenFormat {
		e = &Encoder{Config: d.Config, table: map[string][]float32{}, frozen: new(frozen)}
		err = advice.CheckRange("the text encoder's tokens", d.Tokens, 2, mostFrozenTokens)
	} else if d.Vocabulary == nil {
		if e, err = fromTensors(file); err == nil {
			e.Tokens = max(e.Tokens, min(d.Tokens, maxEmbeddingTokens))
		}
	} else if e, err = New(d.Config); err == nil {
		err = e.take(file.Tensors)
	}
	if err != nil {
		return nil, err
	}
	e.Examples = d.Examples
	return e, nil
}

func (e *Encoder) take(tensors map[string]*tensor.Dense) error {
	params, err := e.Params()
	if err != nil {
		return err
	}
	if e.Weights, err = nn.NewWeights(params); err != nil {
		return err
	}
	for _, p := range params {
		if err := e.Weights.Set(p.Name, tensors[p.Name]); err != nil {
			return err
		}
	}
	if len(tensors) != len(params) {
		return fmt.Errorf("it has %d tensors, and its config has %d", len(tensors), len(params))
	}
	return nil
}
