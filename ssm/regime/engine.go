package regime

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/markov"
)

// Engine runs a model on a device. Its methods are those of [hmm.Engine], and it serves one goroutine at a time.
type Engine struct {
	sizes
	device    lanes.Runner
	chain     *hmm.Engine // of the histories
	densities *lanes.Program
}

// New returns an engine.
func New(device lanes.Runner, m Model) (*Engine, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	s := m.sizes()
	n := s.histories(s.order + 1)
	// The regimes before the first step may be any, since the steps that would need them weigh nothing.
	chain := markov.Chain{Start: make([]float64, n), Transition: mat.NewDense(n, n, nil)}
	copy(chain.Start, m.Start)
	for h := range n {
		for j, chance := range m.Transition.RawRowView(h % s.regimes) {
			chain.Transition.Set(h, (h*s.regimes+j)%n, chance)
		}
	}
	inner, err := hmm.New(device, hmm.Model{Chain: chain, Emission: hmm.Supplied{}})
	densities := lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
		b.Write(1, b.List(s.logDensities(b, b.Table(1, s.modelWords(), m.words()).Values(), s.readWindow(b))...))
	}}, lanes.Many)
	return &Engine{s, device, inner, densities}, err
}

// with runs a method of the chain's engine on the log-densities of the data.
func with[R any](ctx context.Context, e *Engine, data Data, method func(context.Context, datasets.Series) (R, error)) (none R, err error) {
	windows, err := e.windows(data)
	if err != nil {
		return none, err
	}
	logs, err := recur.NewSeries(recur.Lengths(windows), e.histories(e.order+1))
	if err != nil {
		return none, err
	}
	job := lanes.Job{Lengths: recur.Lengths(windows), Streams: []lanes.Stream{recur.Stream(windows), recur.Stream(logs)},
		Passes: []lanes.Pass{{Program: e.densities}}}
	if err := lanes.Run(ctx, e.device, job); err != nil {
		return none, err
	}
	for i, l := range logs.Values {
		if math.IsNaN(l) { // A number was infinite, which must not pass for missing.
			logs.Values[i] = math.Inf(-1)
		}
	}
	return method(ctx, logs)
}

// Score returns the log-likelihood of each series.
func (e *Engine) Score(ctx context.Context, data Data) (ssm.Scores, error) {
	return with(ctx, e, data, e.chain.Score)
}

// Filter gives each regime's probability, given the data so far.
func (e *Engine) Filter(ctx context.Context, data Data) (hmm.Posterior, error) {
	return e.marginal(with(ctx, e, data, e.chain.Filter))
}

// Smooth gives each regime's probability, given the whole series.
func (e *Engine) Smooth(ctx context.Context, data Data) (hmm.Posterior, error) {
	return e.marginal(with(ctx, e, data, e.chain.Smooth))
}

// Decode finds the likeliest sequence of regimes.
func (e *Engine) Decode(ctx context.Context, data Data) (hmm.Paths, error) {
	return e.newest(with(ctx, e, data, e.chain.Decode))
}

// DrawPaths draws n sequences of regimes for each series, from their posterior.
func (e *Engine) DrawPaths(ctx context.Context, data Data, seed uint64, n int) (hmm.Paths, error) {
	return e.newest(with(ctx, e, data, func(ctx context.Context, logs datasets.Series) (hmm.Paths, error) {
		return e.chain.DrawPaths(ctx, logs, seed, n)
	}))
}

func (e *Engine) marginal(p hmm.Posterior, err error) (hmm.Posterior, error) {
	if err != nil {
		return p, err
	}
	histories := p.Probabilities
	p.Probabilities = datasets.Series{Values: make([]float64, histories.Steps()*e.regimes), Offsets: histories.Offsets, Dim: e.regimes}
	for i, chance := range histories.Values {
		p.Probabilities.Values[i/histories.Dim*e.regimes+i%e.regimes] += chance
	}
	return p, nil
}

func (e *Engine) newest(p hmm.Paths, err error) (hmm.Paths, error) {
	for i, history := range p.States.Values {
		if history >= 0 {
			p.States.Values[i] = math.Mod(history, float64(e.regimes))
		}
	}
	return p, err
}
