package diffusion

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/nn"
)

const convertSingleFile = "convert it in Python with diffusers.StableDiffusionPipeline.from_single_file(FILE).save_pretrained(DIR), " +
	"or with StableDiffusionXLPipeline for XL"

// findWeights returns the U-Net's weights, or the index of their shards. Of diffusers'
// variants it takes the plain one, and else the most exact.
func findWeights(files fs.FS, dir, unet string) (string, error) {
	ending := strings.ToLower(filepath.Ext(dir))
	switch info, err := fs.Stat(files, dir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no checkpoint %s: name the folder that training wrote, or a Hugging Face id such as owner/model", dir)
	case err != nil:
		return "", err
	case !info.IsDir() && slices.Contains([]string{".ckpt", ".pt", ".pth", ".bin"}, ending):
		return "", fmt.Errorf("%s is a pickle, which mote never opens: if it is a single-file checkpoint that you trust, %s", dir, convertSingleFile)
	case !info.IsDir() && ending == ".safetensors" && !strings.HasPrefix(filepath.Base(dir), weightsStem):
		return "", fmt.Errorf("%s is a single-file checkpoint, and mote reads folders: %s", dir, convertSingleFile)
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: a checkpoint is the folder that holds %s", dir, indexFile)
	}
	for _, name := range tensorfile.Names(weightsStem, tensorfile.Variants...) {
		if path := filepath.Join(unet, name); existsIn(files, path) {
			return path, nil
		}
	}
	for _, name := range []string{pickleFile, weightsStem + ".fp16.bin", pickleFile + ".index.json"} {
		if path := filepath.Join(unet, name); existsIn(files, path) {
			return "", fmt.Errorf("%s is a pickle, which mote never opens: "+
				"convert it in Python with DiffusionPipeline.from_pretrained(DIR).save_pretrained(DIR)", path)
		}
	}
	if existsIn(files, filepath.Join(dir, planFile)) {
		return "", fmt.Errorf("the run in %s has saved no model yet: wait for it, or resume it", dir)
	}
	return "", fmt.Errorf("%s is not a whole checkpoint: it has no %s", dir, filepath.Join(unetDir, weightsFile))
}

// parseShards returns the names of the files that an index lists.
func parseShards(data []byte) ([]string, error) {
	names := tensorfile.Shards(data)
	if len(names) == 0 {
		return nil, errors.New("it is corrupt: an index of shards needs a weight_map")
	}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the shard %q lies outside the U-Net's folder", name)
		}
	}
	return names, nil
}

// readTensors reads what findWeights found.
func readTensors(files fs.FS, path string) (tensors map[string]*tensor.Dense, err error) {
	shards := []string{filepath.Base(path)}
	if filepath.Ext(path) == ".json" {
		if shards, err = readTextIn(files, path, parseShards); err != nil {
			return nil, err
		}
	}
	tensors = map[string]*tensor.Dense{}
	for _, shard := range shards {
		file, err := tensorfile.ReadFS(files, filepath.Join(filepath.Dir(path), shard))
		if err != nil {
			return nil, err
		}
		for old, t := range file.Tensors {
			name := component.OldNames.Replace(old)
			if tensors[name] != nil {
				return nil, fmt.Errorf("%s holds the tensor %q twice", path, name)
			}
			tensors[name] = t
		}
	}
	return tensors, nil
}

func readWeights(files fs.FS, path string, m *Model) (*nn.Weights, error) {
	params, err := m.networkParams()
	if err != nil {
		return nil, err
	}
	weights, err := nn.NewWeights(params)
	if err != nil {
		return nil, err
	}
	tensors, err := readTensors(files, path)
	if err != nil {
		return nil, err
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
	params := w.Params()
	copies := make([]*tensor.Dense, len(params))
	parallel.Each(len(params), func(i int) { copies[i] = w.Get(params[i].Name) })
	for i, p := range params {
		tensors[prefix+p.Name] = copies[i]
	}
}

// take moves what export added back into w.
func take(w *nn.Weights, prefix string, tensors map[string]*tensor.Dense) error {
	params := w.Params()
	err := parallel.Try(len(params), func(i int) error {
		t, ok := tensors[prefix+params[i].Name]
		if !ok {
			return fmt.Errorf("the tensor %s is missing", prefix+params[i].Name)
		}
		return w.Set(params[i].Name, t)
	})
	for _, p := range params {
		delete(tensors, prefix+p.Name)
	}
	return err
}
