// Package component reads one model of a diffusers pipeline: its config, and its weights as they are stored.
package component

import (
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Read parses a small file of a repository, and names it in any error.
func Read[T any](repo *hub.Repo, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	local, err := repo.File(name)
	if err != nil {
		return parsed, err
	}
	file, err := os.Open(local)
	if err != nil {
		return parsed, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return Parse(file, path.Join(repo.Name, name), parse)
}

// Parse is [Read], for a file that is open.
func Parse[T any](file io.Reader, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	const most = 32 << 20 // room for a million trained betas
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if err != nil {
		return parsed, err
	}
	if len(data) > most {
		return parsed, fmt.Errorf("%s is over %d MB, so it is no config file", name, most>>20)
	}
	if parsed, err = parse(data); err != nil {
		return parsed, fmt.Errorf("%s: %w", name, err)
	}
	return parsed, nil
}

// OldNames replaces the names that early releases of diffusers had for attention's layers.
var OldNames = strings.NewReplacer(".query.", ".to_q.", ".key.", ".to_k.", ".value.", ".to_v.", ".proj_attn.", ".to_out.0.")

// Finder gives each parameter's stored weights.
type Finder = func(nn.Param) (kernels.Stored, error)

// Map maps the weights in a folder, which must be exactly those of the parameters. They last until unmap is called.
func Map(repo *hub.Repo, folder string, params []nn.Param) (find Finder, unmap func(), err error) {
	return MapRenamed(repo, folder, "diffusion_pytorch_model", OldNames.Replace, params)
}

// MapRenamed is [Map] for files of another stem. rename gives each tensor its parameter's name, or "" to pass it over.
func MapRenamed(repo *hub.Repo, folder, stem string, rename func(string) string, params []nn.Param) (find Finder, unmap func(), err error) {
	paths, err := repo.Weights(folder, stem)
	if err != nil {
		return nil, nil, err
	}
	mapping, err := tensorfile.Map(paths...)
	if err != nil {
		return nil, nil, err
	}
	tensors := map[string]kernels.Stored{}
	for name, stored := range mapping.Tensors {
		tensors[rename(name)] = stored
	}
	delete(tensors, "")
	left := maps.Clone(tensors)
	_, err = nn.StoredWeights(params, func(p nn.Param) (kernels.Stored, error) {
		stored, ok := left[p.Name]
		if !ok {
			return stored, fmt.Errorf("the tensor %s is missing", p.Name)
		}
		delete(left, p.Name)
		return stored, nil
	})
	if err == nil && len(left) > 0 {
		err = fmt.Errorf("the model has no tensor %.80q", slices.Min(slices.Collect(maps.Keys(left))))
	}
	if err != nil {
		mapping.Close()
		return nil, nil, fmt.Errorf("%s does not match its config: %w", paths[0], err)
	}
	return func(p nn.Param) (kernels.Stored, error) { return tensors[p.Name], nil }, mapping.Close, nil
}

// Checksum identifies a model by its config and weights. It is to notice an accident, and a CRC costs next to nothing.
func Checksum(config []byte, params []nn.Param, find Finder) (string, error) {
	sum := crc32.ChecksumIEEE(config)
	for _, p := range params {
		stored, err := find(p)
		if err != nil {
			return "", err
		}
		sum = crc32.Update(sum, crc32.IEEETable, stored.Bytes)
	}
	return fmt.Sprintf("%08x", sum), nil
}
