package nn

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
)

// AdamW configures the optimiser. Start from [DefaultAdamW].
type AdamW struct {
	Beta1       float64 `json:"beta1"`
	Beta2       float64 `json:"beta2"`
	Epsilon     float64 `json:"epsilon"`
	WeightDecay float64 `json:"weight_decay"`
	Clip        float64 `json:"clip"` // the largest norm of the gradient; 0 for no limit
}

// DefaultAdamW returns settings that suit short runs.
func DefaultAdamW() AdamW { return AdamW{Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Clip: 1} }

// Check says why the settings cannot work, if they cannot.
func (a AdamW) Check() error {
	if a.Beta1 >= 0 && a.Beta1 < 1 && a.Beta2 >= 0 && a.Beta2 < 1 && a.Epsilon > 0 && a.WeightDecay >= 0 && a.Clip >= 0 {
		return nil
	}
	return errors.New("AdamW needs betas in [0, 1), a positive epsilon, and a weight decay and clip of at least 0")
}

// Part names one of the sets of values that a trainer holds for each parameter.
type Part int

// The parts of a trainer. All but the gradient are needed to resume.
const (
	Live Part = iota
	FirstMoment
	SecondMoment
	Average // the exponential moving average of the live weights
	Gradient
)

// Trainer is a plan that also computes a loss's gradient and takes an optimiser step.
// Fill its inputs with Set, then call Step. Run computes the gradient and changes no weight.
type Trainer struct {
	*Plan
	// Steps counts the steps taken. Set it when resuming.
	Steps int

	optimiser           AdamW
	device              kernels.Device
	sums                *accumulator
	parts               [Gradient + 1]*slot
	loss, settings, log *slot
	staging             [kernels.AdamWSettings + 1]float32 // ends with the row of the log
	logged              [2 * MaxResults]float32

	results, norm *slot // results is the gradient and then the loss
	ranks         *ranks.Group
	exchanging    time.Duration
}

// NewTrainer returns a trainer that starts from a copy of the weights.
// Get can read the loss and any further outputs after a step.
func NewTrainer(device kernels.Device, g *Graph, weights *Weights, optimiser AdamW, loss Value, outputs ...Value) (*Trainer, error) {
	g.usable("output", outputs...)
	if err := optimiser.Check(); err != nil {
		return nil, err
	}
	if err := g.differentiate(loss); err != nil {
		return nil, err
	}
	roots := append(nodesOf(outputs), loss.node)
	for _, gradient := range g.gradients {
		roots = append(roots, gradient)
	}
	d, err := g.draft(weights, roots)
	if err != nil {
		return nil, err
	}
	if weights.stored != nil {
		return nil, errStored
	}
	if err := kernels.CheckShape(weights.length); err != nil {
		return nil, err
	}
	t := &Trainer{optimiser: optimiser, device: device, loss: d.slots[loss.node]}
	t.gatherResults(d)
	cut := len(d.steps)
	t.addUpdate(d)
	if t.Plan, err = d.finish(device, cut, cut+1); err != nil {
		return nil, err
	}
	if err = t.span(d.slots[g.one]).Write([]float32{1}); err == nil {
		err = t.Write(Average, weights)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// gatherResults puts the gradients into one slot, laid out as the weights are, with the loss after them.
func (t *Trainer) gatherResults(d *draft) {
	n := d.weights.length
	t.parts[Live] = &slot{length: n, fixed: true}
	for part := Live + 1; part < Gradient; part++ {
		t.parts[part] = d.reserve(n)
	}
	t.results = d.reserve(n + 1)
	t.parts[Gradient] = &slot{length: n, offset: t.results.offset, fixed: true}
	put := func(s *slot, at int) *slot {
		place := &slot{length: s.length, offset: t.results.offset + at, fixed: true, kept: s.kept}
		if s.fixed { // it is also an input, or another parameter's gradient
			d.copy(place, s)
		} else {
			*s = *place
		}
		return place
	}
	for i, p := range d.weights.params {
		if s := d.slots[d.graph.gradients[p.Name]]; s != nil {
			put(s, d.weights.offsets[i])
		}
	}
	t.loss = put(t.loss, n)
}

// addUpdate appends the optimiser's steps, of which the first finds the norm.
func (t *Trainer) addUpdate(d *draft) {
	n, gradient := d.weights.length, t.parts[Gradient]
	t.settings, t.log = d.reserve(len(t.staging)), d.reserve(len(t.logged))
	t.norm = d.reserve(1)
	o, norm := t.optimiser, t.norm
	settings := &slot{length: kernels.AdamWSettings, offset: t.settings.offset, fixed: true}
	row := &slot{length: 1, offset: settings.offset + settings.length, fixed: true}
	d.add(kernels.Norm{Len: n}, []*slot{gradient}, norm)
	d.add(kernels.Record{Rows: MaxResults}, []*slot{row, t.loss, norm}, t.log)
	for _, learnt := range d.weights.stretchesWithout(d.graph.frozen) {
		var parts []*slot
		for _, part := range t.parts {
			parts = append(parts, &slot{length: learnt.length, offset: part.offset + learnt.offset, fixed: true})
		}
		k := kernels.AdamW{Len: learnt.length, Beta1: float32(o.Beta1), Beta2: float32(o.Beta2), Epsilon: float32(o.Epsilon), Clip: float32(o.Clip)}
		d.add(k, []*slot{parts[Gradient], norm, settings}, parts[:Gradient]...)
	}
}

// Step trains on the present inputs, and allocates nothing. It may return before the
// device is done. The average keeps the fraction averageDecay of itself. A gradient
// that is not finite changes no weight.
func (t *Trainer) Step(learningRate, averageDecay float64) error {
	t.Steps++
	o, steps := t.optimiser, float64(t.Steps)
	t.staging = [...]float32{
		kernels.AdamWStepSize:    float32(learningRate / (1 - math.Pow(o.Beta1, steps))),
		kernels.AdamWCorrection:  float32(1 / math.Sqrt(1-math.Pow(o.Beta2, steps))),
		kernels.AdamWShrink:      float32(1 - learningRate*o.WeightDecay),
		kernels.AdamWAverageRate: float32(1 - averageDecay),
		kernels.AdamWSettings:    float32(t.Steps % MaxResults),
	}
	if err := t.span(t.settings).Write(t.staging[:]); err != nil {
		return err
	}
	for _, stage := range [...]func() error{t.Run, t.addSums, t.sumOverRanks, t.programs[1].Run, t.agreeOnNorm, t.programs[2].Run} {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the trainer's device memory.
func (t *Trainer) Close() {
	if t.sums != nil {
		t.sums.free()
	}
	t.Plan.Close()
}

// Result is what a step measured before it changed the weights.
type Result struct{ Loss, GradientNorm float64 }

// MaxResults is the number of steps whose results a trainer keeps.
const MaxResults = 64

// Results waits for the device, and fills dst with the results of the latest steps, in order.
func (t *Trainer) Results(dst []Result) error {
	if len(dst) > min(t.Steps, MaxResults) {
		return fmt.Errorf("only the last %d steps have results", min(t.Steps, MaxResults))
	}
	err := t.span(t.log).Read(t.logged[:])
	for i := range dst {
		row := t.logged[2*((t.Steps-len(dst)+1+i)%MaxResults):]
		dst[i] = Result{float64(row[0]), float64(row[1])}
	}
	return err
}

// Read returns a copy of one part.
func (t *Trainer) Read(part Part) (*Weights, error) {
	w := t.layout.zeros()
	return w, t.span(t.parts[part]).Read(w.values)
}

// Write replaces one part.
func (t *Trainer) Write(part Part, w *Weights) error { return t.write(t.parts[part].offset, w) }
