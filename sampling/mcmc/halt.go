package mcmc

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// Halter is a [Model] with points that end a run if a chain evaluates them, as Stan's fatal_error does. Their log-density is -∞.
// The search for modes goes far beyond any chain, so it only takes them to be impossible.
//
// If it is a [Generator], Generate returns one more number than it has names, which is a code too.
type Halter interface {
	// MayHalt reports whether Halt can be other than 0.
	MayHalt() bool
	// Halt returns 0, or a code for why a point ends the run.
	Halt(b *lanes.Builder, x lanes.Array) lanes.Value
	// Halted returns the error of a point's code.
	Halted(code float64, x []float64) error
	// HaltedDraw returns the error of a code from Generate.
	HaltedDraw(code float64, reported []float64) error
}

// halterOf returns nil unless the model's density may halt.
func halterOf(m Model) Halter {
	if h, ok := m.(Halter); ok && h.MayHalt() {
		return h
	}
	return nil
}

// haltWords is the size of what a chain keeps, after its gradient, of the first point that halts: the code, and the point.
func (r *run) haltWords() int {
	if halterOf(r.model) == nil {
		return 0
	}
	return 1 + r.dim
}

// noteHalt looks at a point only if it is impossible.
func (k *kernel) noteHalt(x lanes.Array, logDensity lanes.Value) {
	if k.halted.Cols == 0 {
		return
	}
	k.When(lanes.IsLess(k.halted.Get(first), k.Flag(k.Equals(logDensity, impossible))), func() {
		k.halted.Put(first, halterOf(k.model).Halt(k.Builder, x))
		part(k.halted, 1, k.dim).Fill(x.At)
	})
}

// halted returns the error of the first chain that has halted.
func (c *chains) halted() error {
	for chain := 0; chain < c.count && !c.pilot && c.haltWords() > 0; chain++ {
		if words := c.state(chain)[stateWords+c.dim+c.gradientDim:]; words[0] != 0 {
			return halterOf(c.model).Halted(words[0], words[1:][:c.dim])
		}
	}
	return nil
}

// haltAt returns the error of the first of some points that halts.
func (r *run) haltAt(ctx context.Context, xs ...[]float64) error {
	h := halterOf(r.model)
	if h == nil {
		return nil
	}
	codes, err := r.runBatch(ctx, r.batchProgram("halt", func(b *lanes.Builder, x lanes.Array) lanes.Array { return b.Scalar(h.Halt(b, x)) }), xs)
	if i := slices.IndexFunc(codes, func(code []float64) bool { return code[0] != 0 }); err == nil && i >= 0 {
		return h.Halted(codes[i][0], xs[i])
	}
	return err
}
