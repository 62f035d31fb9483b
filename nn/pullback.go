package nn

import (
	"errors"
	"slices"

	"github.com/mote/mote/kernels"
)

// Pullback is a plan that also takes gradients back from an output y to an input x.
// Run computes y, and keeps what Backward needs. So the host can work out y's gradient in between,
// which it cannot with [Graph.Gradient].
type Pullback struct {
	*Plan
	dy, dx Value
}

// NewPullback compiles both passes. Get can read y and any further outputs after a run.
func NewPullback(device kernels.Device, g *Graph, weights *Weights, x, y Value, outputs ...Value) (*Pullback, error) {
	if !g.usable("output", y) || !g.usable("output", outputs...) {
		return nil, g.err
	}
	if len(g.carries) > 0 {
		return nil, errors.New("a pullback cannot carry inputs, since its backward pass reads them")
	}
	p := &Pullback{dy: g.Input("dy", y.shape...)}
	if p.dx = g.Gradient(y, p.dy, x); g.err != nil {
		return nil, g.err
	}
	d, err := g.draft(weights, append(nodesOf(outputs), y.node, p.dy.node, p.dx.node))
	if err != nil {
		return nil, err
	}
	cut := 0
	for cut < len(d.steps) && d.steps[cut].node < p.dy.node.ID() {
		cut++
	}
	d.keepAcross(cut)
	if p.Plan, err = d.finish(device, cut); err != nil {
		return nil, err
	}
	return p, nil
}

// keepAcross keeps what the steps after a cut read of those before it, so that they can run apart, and again.
func (l *lowered) keepAcross(cut int) {
	early := map[*slot]bool{}
	for _, s := range l.steps[:cut] {
		for _, result := range s.out {
			early[result] = result != nil
		}
	}
	for _, s := range l.steps[cut:] {
		for _, operand := range slices.Concat(s.in, s.addend[:]) {
			if early[operand] {
				operand.kept = true
			}
		}
	}
}

// Backward sets dx to dyᵀ·∂y/∂x at the inputs of the last run, which must not have been set since.
// It may be called many times, and allocates nothing.
func (p *Pullback) Backward(dy, dx []float32) error {
	if err := p.Set(p.dy, dy); err != nil {
		return err
	}
	if err := p.programs[1].Run(); err != nil {
		return err
	}
	return p.Get(p.dx, dx)
}
