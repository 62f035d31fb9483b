// Package digits holds a trained model of handwritten digits, so that sampling needs no
// training and no download.
//
// It was trained on MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges,
// which is under CC BY-SA 3.0. docs/evaluation.md gives the commands and the scores.
package digits

import (
	"embed"
	"io/fs"

	"github.com/mote/mote/diffusion"
)

// Guidance is a weight at which nearly every sample reads as the digit asked for.
const Guidance = 2.0

//go:embed model
var files embed.FS

// Model returns a fresh copy of the model. It draws 28×28 grey images, and class k is the digit k.
func Model() (*diffusion.Model, error) {
	pipeline, err := fs.Sub(files, "model")
	if err != nil {
		return nil, err
	}
	return diffusion.LoadFS(pipeline)
}
