// Package digits holds a trained model of handwritten digits, so that sampling needs no
// training and no download. Importing it also makes "builtin" the name of that checkpoint,
// for [diffusion.Load] and a recipe's From.
//
// It was trained on MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges,
// which is under CC BY-SA 3.0. docs/evaluation.md gives the commands and the scores.
package digits

import (
	"embed"
	"io/fs"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/builtin"
)

// Guidance is the model's own weight, at which nearly every sample reads as the digit asked for.
const Guidance = diffusion.DefaultGuidance

//go:embed model
var files embed.FS

func init() { builtin.Files, _ = fs.Sub(files, "model") } // it fails only for a malformed name

// Model returns a fresh copy of the model. It draws 28×28 grey images, and class k is the digit k.
func Model() (*diffusion.Model, error) { return diffusion.LoadFS(builtin.Files) }
