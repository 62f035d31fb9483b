package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mote/mote/internal/tensorfile"
)

// Weights returns the safetensors files of a component, such as ("unet", "diffusion_pytorch_model") or ("", "model").
// It takes what is on the disk, and else fetches the fp16 variant if there is one. It never fetches a pickle.
func (r *Repo) Weights(folder, stem string) ([]string, error) {
	stem = path.Join(folder, stem)
	plain, order := tensorfile.Names(stem, ""), tensorfile.Names(stem, tensorfile.Variants...)
	if i := slices.IndexFunc(order, r.Has); i >= 0 && (!r.options.Plain || i < len(plain)) {
		order = order[i:][:1]
	} else if !r.options.Plain {
		order = tensorfile.Names(stem, "fp16", "", "bf16")
	} else {
		order = tensorfile.Names(stem, "", "fp16", "bf16")
	}
	for _, name := range order {
		file, err := r.File(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case strings.HasSuffix(name, ".json"):
			return r.shards(folder, file)
		}
		return []string{file}, nil
	}
	return nil, fmt.Errorf("%w. If its weights are a pickle (.bin or .ckpt), which mote never opens since it can run code, "+
		"convert them in Python: from_pretrained, and then save_pretrained(folder, safe_serialization=True)", absentError{r.Name, plain[0]})
}

func (r *Repo) shards(folder, indexFile string) (files []string, err error) {
	data, err := os.ReadFile(indexFile)
	if err != nil {
		return nil, err
	}
	shards := tensorfile.Shards(data)
	if len(shards) == 0 {
		return nil, fmt.Errorf("%s has no weight_map: replace it with a good copy", indexFile)
	}
	for _, shard := range shards {
		if path.Ext(shard) != ".safetensors" {
			return nil, fmt.Errorf("%s lists %.80q, which is no safetensors file", indexFile, shard)
		}
		file, err := r.File(path.Join(folder, shard))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
