package evaluate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/tensorfile"
)

// ClassifierName returns a file name under which to keep the classifier of these images and no others.
func ClassifierName(ctx context.Context, images *datasets.Images) (string, error) {
	sum, err := images.Checksum(ctx)
	return fmt.Sprintf("%d-%dx%dx%d-%.32s.safetensors", recipeVersion(images), images.Height, images.Width, images.Channels, sum), err
}

// Save writes the classifier's weights, and makes their folder if need be.
func (c *Classifier) Save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}}
	for _, p := range c.weights.Params() {
		file.Tensors[p.Name] = c.weights.Get(p.Name)
	}
	return file.Write(path)
}

// LoadClassifier reads a classifier that was trained on the images.
func LoadClassifier(path string, images *datasets.Images) (*Classifier, error) {
	c, err := newClassifier(images)
	if err != nil {
		return nil, err
	}
	file, err := tensorfile.Read(path)
	if err != nil {
		return nil, err
	}
	for _, p := range c.weights.Params() {
		if err := c.weights.Set(p.Name, file.Tensors[p.Name]); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return c, nil
}
