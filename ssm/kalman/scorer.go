package kalman

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
)

// Scorer gives the log-likelihoods and gradients of models that change from call to call, as a search of your own needs.
// Unlike an [Engine] it checks nothing, and compiles again only if the zeros and ones of the matrices change.
type Scorer struct {
	runner *runner
	batch  batch
}

// NewScorer returns one for about that many models at once. They must have the sizes of like, and should have its zeros and ones.
func NewScorer(device lanes.Runner, like Model, models int) *Scorer {
	s := &Scorer{runner: newRunner(device, shapeOf(like.system()))}
	s.runner.usualLanes = max(models, 1)
	return s
}

// Gradient is [Engine.Gradient] of each model on the series of that number. The models and the data must be valid.
// The next call overwrites the result.
func (s *Scorer) Gradient(ctx context.Context, data Data, series []int, models []Model, parts ...Part) (Gradient, error) {
	if len(models) == 0 {
		return Gradient{}, nil
	}
	systems := make([]*system, len(models))
	parallel.Spans(len(models), 1000, func(from, to int) {
		for i := from; i < to; i++ {
			systems[i] = models[i].system()
		}
	})
	s.widen(systems)
	b := &s.batch
	b.variant = variant{task: likelihoodTask, varying: data.varying(), exact: s.runner.exact || data.varyingExact(*systems[0])}
	b.data, b.series, b.model = data, series, func(lane int, m *laneModel) { m.system = *systems[lane] }
	for _, part := range parts {
		b.task, b.wanted[part.id()] = gradientTask, true
	}
	if err := s.runner.run(ctx, b); err != nil {
		return Gradient{}, err
	}
	g := Gradient{Scores: b.Scores, Parts: map[Part]datasets.Series{}}
	for _, part := range parts {
		g.Parts[part] = b.gradients[part.id()]
	}
	return g, nil
}

// widen makes the runner's shape serve some more systems.
func (s *Scorer) widen(systems []*system) {
	old, wider := s.runner, shapeOf(systems...)
	changed := wider.unknowns > old.unknowns || wider.exact && !old.exact
	wider.unknowns, wider.exact = max(wider.unknowns, old.unknowns), wider.exact || old.exact
	for _, id := range patterned {
		own := slices.Clone(old.pattern[id])
		for at, v := range wider.pattern[id] {
			if v != own[at] && !math.IsNaN(own[at]) {
				own[at], changed = math.NaN(), true
			}
		}
		wider.pattern[id] = own
	}
	if changed {
		s.runner = newRunner(old.device, wider)
		s.runner.usualLanes = old.usualLanes
	}
}
