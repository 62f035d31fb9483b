package posterior

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/stan"
	"github.com/mote/mote/session"
)

// Printed is the kind of a line that a Stan program prints. It tells of no trouble.
const Printed advice.Kind = "printed"

// source is a formula or a Stan program, before it has data.
type source interface {
	Needs() []string
	Required() []string
	Declarations() []stan.Declaration
}

// frontEnd is what both languages make of a model with its data.
type frontEnd interface {
	mcmc.Model
	Parameters() []string
	Unconstrain(datasets.Variables) ([]float64, error)
	Warnings() []advice.Warning
}

// model is a file with its data, and what only one language offers.
type model struct {
	frontEnd        frontEnd
	data            datasets.Variables
	fitted          chains.Fitted // what a later prediction will need
	withoutJacobian func() mcmc.Model
	level           func(name string) string
	explain         func(point []float64) error // why a point is impossible
	failure         func() error                // that ended some evaluation
}

func isStan(path string) bool { return outputs.HasEnding(path, ".stan") }

// forFiles marks the parts of a Stan program's tuples as CmdStan's files do, with a colon for the dot.
func forFiles(path string, names []string) []string {
	names = slices.Clone(names)
	for i := 0; i < len(names) && isStan(path); i++ {
		names[i] = strings.ReplaceAll(names[i], ".", ":")
	}
	return names
}

// load reads a Stan program, or else a formula. It is for predicting if it is told of a fit.
func load(ctx context.Context, s session.Session, path string, d Data, seed uint64, fitted *chains.Fitted) (*model, error) {
	var text source
	var bind func(datasets.Variables) (*model, error)
	if isStan(path) {
		program, err := stan.Load(path)
		if err != nil {
			return nil, err
		}
		text, bind = program, func(data datasets.Variables) (*model, error) { return bindStan(ctx, s, program, data, seed) }
	} else {
		f, err := formula.Load(path)
		if err != nil {
			return nil, err
		}
		var columns datasets.Variables
		var offsets []int
		if f.HasState() && fitted == nil {
			if columns, offsets, d, err = d.readSeries(ctx, s, f); err != nil {
				return nil, err
			}
		}
		text, bind = f, func(data datasets.Variables) (*model, error) {
			maps.Copy(data, columns)
			return bindFormula(f, data, offsets, fitted)
		}
	}
	m, data, err := bindData(ctx, s, d, text, func(data datasets.Variables) (*model, error) {
		if fitted != nil {
			if err := numberAsFitted(s, data, fitted.Levels); err != nil {
				return nil, err
			}
		}
		return bind(data)
	})
	if err != nil {
		return nil, err
	}
	if len(mcmc.Names(m.frontEnd)) == 0 {
		return nil, fmt.Errorf("%s has no parameters and no generated quantities; declare one", path)
	}
	m.data, m.fitted.Levels = data, map[string][]string{}
	for name, v := range data {
		if v.Levels != nil {
			m.fitted.Levels[name] = v.Levels
		}
	}
	s.Warn(m.frontEnd.Warnings()...)
	return m, nil
}

func bindStan(ctx context.Context, s session.Session, program *stan.Program, data datasets.Variables, seed uint64) (*model, error) {
	m, err := program.Bind(ctx, data, stan.Options{Seed: seed, Note: s.Note, Print: func(line string) { s.Warn(advice.Warnf(Printed, "%s", line)) }})
	if err != nil {
		return nil, err
	}
	return &model{frontEnd: m, withoutJacobian: m.WithoutJacobian, explain: m.Explain, failure: m.Err}, nil
}

func bindFormula(f *formula.Formula, data datasets.Variables, offsets []int, fitted *chains.Fitted) (*model, error) {
	var m *formula.Model
	var err error
	switch {
	case fitted != nil:
		m, err = f.BindPredictive(data, fitted.Summaries)
	case f.HasState():
		m, err = f.BindSeries(data, offsets)
	default:
		m, err = f.Bind(data)
	}
	if err != nil {
		return nil, err
	}
	return &model{
		frontEnd: m, fitted: chains.Fitted{Summaries: m.Summaries()}, level: m.Level,
		withoutJacobian: func() mcmc.Model { return m.WithoutJacobian() },
		explain:         func([]float64) error { return nil }, failure: func() error { return nil },
	}, nil
}

// starts returns the points that [Job.Init] gives to that many chains: none, one for all, or one for each.
func (m *model) starts(ctx context.Context, j Job, chains int) (points [][]float64, err error) {
	if len(j.Init) > 1 && len(j.Init) != chains {
		return nil, advice.Usagef("%v has %d starts for %s; give one, or one for each", advice.Option("Init"), len(j.Init), phrase.Count(chains, "chain"))
	}
	for _, text := range j.Init {
		radius, err := strconv.ParseFloat(text, 64)
		if err == nil && len(j.Init) == 1 {
			return m.scatter(radius, chains, j.Options.Seed)
		}
		point, err := m.start(ctx, j.Session, text)
		if err != nil {
			return nil, err
		}
		points = append(points, point)
	}
	return points, nil
}

// scatter returns points whose coordinates are uniform between -radius and radius, as CmdStan's init=radius does.
func (m *model) scatter(radius float64, count int, seed uint64) ([][]float64, error) {
	if radius < 0 || !numeric.Finite(radius) {
		return nil, advice.Usagef("%v must be a file, or a radius of 0 or more, and not %v", advice.Option("Init"), radius)
	}
	if err := memory.Check("the starts", 8*int64(count)*int64(m.frontEnd.Dim())); err != nil {
		return nil, err
	}
	points := make([][]float64, count)
	for i := range points {
		random := philox.Stream{Seed: seed, Purpose: philox.ChainStarts, Item: uint32(i)}.Rand()
		for range m.frontEnd.Dim() {
			points[i] = append(points[i], radius*(2*random.Float64()-1))
		}
	}
	return points, nil
}

// start reads a file of initial values. A parameter that it lacks starts at random.
func (m *model) start(ctx context.Context, s session.Session, path string) ([]float64, error) {
	names := m.frontEnd.Parameters()
	values, err := tables.ReadVariables(ctx, path, names)
	if err != nil {
		return nil, err
	}
	lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, given := values[name]
		return given
	})
	if len(lacking) == len(names) {
		return nil, fmt.Errorf("%s: there is no value for the parameter %s; give one", path, strings.Join(firstOf(names, 3), " or "))
	} else if len(lacking) > 0 {
		s.Note("%s has no value for %s, which will start at random.", path, phrase.List(lacking))
	}
	point, err := m.frontEnd.Unconstrain(values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return point, nil
}

// open returns the device for that many evaluations by each of some lanes, and draws that are kept of each.
func (m *model) open(s session.Session, lanes, evaluations, draws float64) (kernels.Device, error) {
	const secondsOfParameter, secondsOfDatum = 1.3e-9, 2e-10
	if slices.ContainsFunc(m.frontEnd.Warnings(), func(w advice.Warning) bool { return w.Kind == stan.Interpreted }) {
		return s.Open(kernels.Work{})
	}
	dim := float64(m.frontEnd.Dim())
	evaluation := secondsOfParameter * dim
	for _, v := range m.data {
		evaluation += secondsOfDatum * float64(len(v.Values))
	}
	return s.Open(kernels.Work{Seconds: lanes * evaluations * evaluation, Lanes: lanes, Numbers: lanes * draws * dim})
}

// outcome returns what ended some work: the model's own failure, or else an error with what is known of its cause.
func (m *model) outcome(err error) error {
	if failure := m.failure(); failure != nil {
		return failure
	}
	e, ok := errors.AsType[*mcmc.StartError](err)
	if !ok {
		return err
	}
	if e.Chain == 0 {
		err = advice.Errorf("%w, or give a start with %v", err, advice.Option("Init").To("FILE"))
	}
	if cause := m.explain(e.Point); cause != nil {
		return advice.Errorf("%w; the model rejects one such point so: %w", err, cause)
	}
	return err
}

// variableOf returns the name that an element belongs to: z of z[3], or of z.3 in a chain's file.
func variableOf(element, marks string) string {
	if i := strings.IndexAny(element, marks); i >= 0 {
		return element[:i]
	}
	return element
}
