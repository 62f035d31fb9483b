package diffusion

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/mote/mote/datasets/hub"
)

// Fetch gets those files of a model on the hub that [Load] reads, and returns their folder.
func Fetch(repo *hub.Repo) (dir string, err error) {
	index, err := repo.File(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w, so it is no pipeline. If it is a single-file checkpoint, %s", err, convertSingleFile)
	}
	if err != nil {
		return "", err
	}
	if _, err := readText(index, checkIndex); err != nil {
		return "", err
	}
	// Once the U-Net's config is here, whoever fetched it has looked for mote's own files too.
	if !repo.Has(path.Join(unetDir, unetFile)) && !repo.Has(unetFile) {
		if err := fetchRecord(repo); err != nil {
			return "", err
		}
	}
	if _, err := fetchConfig(repo, schedulerDir, schedulerFile); err != nil {
		return "", err
	}
	folder, err := fetchConfig(repo, unetDir, unetFile)
	if err == nil {
		_, err = repo.Weights(folder, weightsStem)
	}
	return repo.Dir, err
}

// fetchConfig returns a component's folder: its own, or else the root.
func fetchConfig(repo *hub.Repo, folder, name string) (string, error) {
	if repo.Has(name) && !repo.Has(folder) {
		return "", nil
	}
	_, err := repo.File(path.Join(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		folder = ""
		_, err = repo.File(name)
	}
	return folder, err
}

func fetchRecord(repo *hub.Repo) error {
	_, err := repo.File(recordFile)
	if err == nil {
		_, err = repo.File(path.Join(textDir, "encoder.safetensors"))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
