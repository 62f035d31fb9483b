package kalman

import (
	"context"
	"fmt"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

// The score, which is the gradient of the log-likelihood, is the expected gradient of the joint density of states and
// observations (Koopman and Shephard 1992; D&K §7.3.3). In the terms of smoother.go, a step adds
//
//	to c:  r            to B:  r·(the input)ᵀ      to Q:  (r·rᵀ - N)/2      to T:  r·α̂ᵀ - N·T·P
//	to d:  u                                       to H:  (u·uᵀ - D)/2      to Z:  u·α̂ᵀ - Kᵀ + Kᵀ·M·P
//
// and a₁ and P₁ are to the first state as c and Q are to the others. With a diffuse start each product is expected over δ.
// No noise is inverted, so any may be singular, and the whole gradient costs one pass of the smoother.

// Gradient is the log-likelihood of each series, and its derivatives.
type Gradient struct {
	ssm.Scores
	// Parts has each series' derivatives by the elements of a part, row by row: one row for a part that is constant, and
	// one for each step for a part that varies. That of a covariance is symmetric, so a change to both [i][j] and [j][i]
	// counts twice. A series that failed has NaN.
	Parts map[Part]datasets.Series
}

// Gradient returns the derivatives of each series' log-likelihood by some parts of its model.
// Those by any parameter that the parts depend on follow from the chain rule.
func (e *Engine) Gradient(ctx context.Context, data Data, parts ...Part) (Gradient, error) {
	var g Gradient
	err := e.GradientInto(ctx, &g, data, parts...)
	return g, err
}

// GradientInto is [Engine.Gradient] in the memory that dst already has, as far as that goes.
func (e *Engine) GradientInto(ctx context.Context, dst *Gradient, data Data, parts ...Part) error {
	b, err := e.newBatch(data, variant{task: gradientTask}, 0)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if id := part.id(); id < 0 || part == ProcessScale || e.words(id) == 0 {
			return fmt.Errorf("the model has no matrix %q to differentiate by", part)
		}
		b.wanted[part.id()], b.gradients[part.id()] = true, dst.Parts[part]
	}
	if err := e.run(ctx, b); err != nil {
		return err
	}
	dst.Scores, dst.Parts = b.Scores, map[Part]datasets.Series{}
	for _, part := range parts {
		dst.Parts[part] = b.gradients[part.id()]
		if b.varying[part.id()] {
			continue
		}
		// A constant part's gradient comes from the lanes' states, so a kept copy lacks it.
		if err := lanes.Send(e.runner.device, dst.Parts[part].Values); err != nil {
			return err
		}
	}
	return nil
}

// gradientField names the field that holds a constant part's gradient.
func gradientField(id partID) string { return string(partNames[id]) }

// newGradientSums declares the fields that the steps add to.
func (p *program) newGradientSums() (sums [partIDs]lanes.Array) {
	for id := range partIDs {
		if p.wanted[id] && !p.varying[id] && id != partA1 && id != partP1 {
			rows, cols := p.dims(id)
			sums[id] = p.state(gradientField(id), rows, cols, nil)
		}
	}
	return sums
}

func (p *program) addGradients(sums [partIDs]lanes.Array, s backStep) {
	var input lanes.Array
	if p.inputs > 0 {
		// The last input acts on nothing, and may be missing.
		given := p.Read(inputSlot, 1, p.inputs)
		input = p.Vector(p.inputs, func(j lanes.Index) lanes.Value {
			return p.unless(lanes.IsNaN(p.Sub(given.Get(j), given.Get(j))), given.Get(j))
		})
	}
	for id := range partIDs {
		switch {
		case !p.wanted[id] || id == partA1 || id == partP1:
		case p.varying[id]:
			p.Write(gradientSlots+int(id), p.stepGradient(id, s, input))
		default:
			p.addTo(sums[id], p.stepGradient(id, s, input))
		}
	}
}

// stepGradient returns what a step adds to the gradient by a part.
func (p *program) stepGradient(id partID, s backStep, input lanes.Array) (g lanes.Array) {
	switch id {
	case partC:
		g = lastColumn(s.r)
	case partD:
		g = lastColumn(s.u)
	case partB:
		g = p.product(lastColumn(s.r), input)
	case partQ:
		g = p.noiseGradient(s.r, s.n)
	case partH:
		g = p.noiseGradient(s.u, p.mixed(s, p.mixed(s, s.d).T()))
	case partT:
		g = p.product(s.r, p.copyOf(s.smoothed.T()))
		p.subtractFrom(g, p.product(s.n, p.apply(s.transition, s.filtered)))
	case partZ:
		g = p.product(s.u, p.copyOf(s.smoothed.T()))
		p.subtractFrom(g, p.mixed(s, s.gain))
		p.addTo(g, p.mixed(s, p.product(s.gainM, s.filtered)))
	case partMoments: // E[w·wᵀ] for the regressors w = [α, 1, the input]
		n := p.states
		w := p.under(s.smoothed.Cols, s.smoothed, p.newMatrix(1+p.inputs, 0))
		constants := block(w, n, w.Cols-1, 1+p.inputs, 1)
		constants.Set(first, first, p.Const(1))
		rowsOf(constants, 1, p.inputs).Fill(input.T().At)
		g = p.product(w, p.copyOf(w.T()))
		p.addTo(block(g, 0, 0, n, n), p.smoothedCovariance(s, Covariances))
	}
	return g
}

// noiseGradient returns (x·xᵀ - variance)/2.
func (p *program) noiseGradient(x, variance lanes.Array) lanes.Array {
	return p.spreadOf(Covariances, x, p.copyOf(x.T()).T(), func(i, j lanes.Index, product lanes.Value) lanes.Value {
		return p.Mul(p.Sub(product, variance.At(i, j)), p.Const(0.5))
	})
}

// setStartGradients takes the step to be the first. The pass ends with the one that is.
func (p *program) setStartGradients(s backStep) {
	if p.wanted[partA1] {
		p.state(gradientField(partA1), p.states, 1, nil).Fill(lastColumn(s.r).At)
	}
	if p.wanted[partP1] {
		p.state(gradientField(partP1), p.states, p.states, nil).Fill(p.noiseGradient(s.r, s.n).At)
	}
}
