// Package analysis runs state-space models on tables. Each verb of mote's markov, hmm, kalman and particle commands
// is one method here, of [Markov], [HMM], [Kalman] or [Particle].
//
// A call reads its model and its data, pairs them by the names of columns, series and symbols, runs the engine, and
// returns a [Result]: named arrays with the table's dates, a status for each series, warnings and a plot.
// The engines' own packages work on bare arrays, and import no reader of tables and no plots.
// Package session has the conventions of these calls.
package analysis

import (
	"cmp"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/recent"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/session"
)

// usualPasses is about how many times a fit goes through its data.
const usualPasses = 100

// deviceFor returns the device for some passes over the data. A step takes that many multiplications, and gives that many results.
func deviceFor(s session.Session, data datasets.Series, passes, each, results float64) (kernels.Device, error) {
	const secondsOfOne = 1e-10
	steps := float64(data.Steps())
	return s.Open(kernels.Work{Seconds: secondsOfOne * passes * each * steps, Lanes: float64(data.Count()), Numbers: (float64(data.Dim) + results) * steps})
}

// Models is one model for all the series, or one for each. They are in a file, unless List is set.
type Models[M any] struct {
	Path string
	List []M
}

// String names the models in a message.
func (m Models[M]) String() string { return cmp.Or(m.Path, "the model") }

func (m Models[M]) given() bool { return m.Path != "" || len(m.List) > 0 }

// load returns a list that the caller may change.
func (m Models[M]) load(read func(path string) ([]M, error)) ([]M, error) {
	switch {
	case !m.given():
		return nil, advice.Usagef("%v names no model", modelOption)
	case len(m.List) > 0:
		return slices.Clone(m.List), nil
	}
	models, err := recent.Get(session.Session{}, func(session.Session) ([]M, error) { return read(m.Path) }, recent.Files{m.Path})
	return slices.Clone(models), err
}

// loadOne is load for a family whose files hold one model.
func (m Models[M]) loadOne(read func(path string) (M, error)) (none M, err error) {
	models, err := m.load(func(path string) ([]M, error) {
		model, err := read(path)
		return []M{model}, err
	})
	if err != nil {
		return none, err
	}
	if len(models) > 1 {
		return none, advice.Usagef("this call takes one model, not %d", len(models))
	}
	return models[0], nil
}

// engineFor returns an engine for the models of a source: a new one, or for a lone model one that a worker has kept with its programs.
func engineFor[M, E any](device kernels.Device, source Models[M], models []M, build func(lanes.Runner, ...M) (E, error)) (E, error) {
	if len(models) > 1 {
		return build(device, models...)
	}
	return recent.Get(session.Session{}, func(session.Session) (E, error) { return build(device, models...) }, device, recent.Files{source.Path})
}

// modelOf returns the model of series i, given one for all or one for each.
func modelOf[M any](models []M, i int) M { return models[i%len(models)] }

// The options that several messages name.
const (
	columnsOption   advice.Option = "Columns"
	inputsOption    advice.Option = "Inputs"
	inputFileOption advice.Option = "InputFile"
	modelOption     advice.Option = "Model"
	statesOption    advice.Option = "States"
	particlesOption advice.Option = "Particles"
)
