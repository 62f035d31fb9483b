// Package digits holds a trained model of handwritten digits, so that sampling needs no
// training and no download. [diffusion.Load] and a recipe's From know it as "builtin".
//
// It was trained on MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges,
// which is under CC BY-SA 3.0. docs/evaluation.md gives the commands and the scores.
package digits

import (
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/builtin"
)

// Guidance is the model's own weight, at which nearly every sample reads as the digit asked for.
const Guidance = diffusion.DefaultGuidance

// Model returns a fresh copy of the model. It draws 28×28 grey images, and class k is the digit k.
func Model() (*diffusion.Model, error) { return diffusion.LoadFS(builtin.Files()) }
