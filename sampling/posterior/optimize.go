package posterior

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/recent"
	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// Evaluation is a model's log-density at a point, and its gradient by the values without bounds.
type Evaluation struct {
	LogDensity float64
	Gradient   []float64
	Warnings   []advice.Warning
}

// Impossible is the kind of the warning that a log-density or its gradient is not finite.
const Impossible advice.Kind = "impossible"

// Density evaluates the model at the point in a file: a JSON list of the unconstrained values, or Stan's JSON
// with all the parameters on their own scale. The Jacobians of their bounds may be left out.
func (j Job) Density(ctx context.Context, at string, jacobian bool) (*Evaluation, error) {
	m, err := recent.Get(j.Session, func(s session.Session) (*model, error) {
		return load(ctx, s, j.Model, j.Data, j.Options.Seed, nil)
	}, recent.Files(append([]string{j.Model}, j.Data.Files...)), j.Data.FileOptions, j.Options.Seed)
	if err != nil {
		return nil, err
	}
	point, err := m.readPoint(ctx, at)
	if err != nil {
		return nil, err
	}
	device, err := j.Open(kernels.Work{})
	if err != nil {
		return nil, err
	}
	e := &Evaluation{}
	evaluator, _ := recent.Get(j.Session, func(session.Session) (mcmc.Evaluator, error) {
		return mcmc.NewEvaluator(device, m.density(jacobian)), nil
	}, device, m, jacobian)
	e.LogDensity, e.Gradient, err = evaluator.Density(ctx, point)
	if err := m.outcome(err); err != nil {
		return nil, err
	}
	if !numeric.Finite(e.LogDensity) {
		w := advice.Warnf(Impossible, "The model rules this point out.")
		if cause := m.explain(point); cause != nil {
			w = advice.Warnf(Impossible, "The model rules this point out: %w", cause)
		}
		e.Warnings = append(e.Warnings, w)
	} else if slices.ContainsFunc(e.Gradient, func(x float64) bool { return !numeric.Finite(x) }) {
		e.Warnings = append(e.Warnings, advice.Warnf(Impossible, "The gradient is not finite at this point."))
	}
	return e, nil
}

func (m *model) density(jacobian bool) mcmc.Model {
	if jacobian {
		return m.frontEnd
	}
	return m.withoutJacobian()
}

func (m *model) readPoint(ctx context.Context, path string) (point []float64, err error) {
	dim := m.frontEnd.Dim()
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var numbers []*float64
	room := 1<<16 + 256*int64(dim) // bytes
	err = json.NewDecoder(io.LimitReader(utf.Reader(file), room)).Decode(&numbers)
	misfit, isJSON := errors.AsType[*json.UnmarshalTypeError](err)
	// A worker's caller holds named values in a form of its own.
	if isJSON && misfit.Value == "object" || disk.Holds(path) && errors.As(err, new(*json.SyntaxError)) {
		point, err = m.start(ctx, session.Session{}, path)
		if slices.ContainsFunc(point, math.IsNaN) {
			err = fmt.Errorf("%s lacks some parameters; give all of %s", path, phrase.List(m.frontEnd.Parameters()))
		}
		return point, err
	}
	if err != nil || slices.Contains(numbers, nil) {
		return nil, fmt.Errorf("%s is not a JSON list of numbers; write the model's %d unconstrained values, as in [0.5, -1]", path, dim)
	} else if len(numbers) != dim {
		return nil, fmt.Errorf("%s has %d numbers, but the model has %d unconstrained values; give one for each", path, len(numbers), dim)
	}
	for _, x := range numbers {
		point = append(point, *x)
	}
	return point, nil
}

// Mode is the outcome of [Job.Optimize].
type Mode struct {
	*mcmc.Optimum
	Jacobian bool  // was in the density
	Shown    []int // the places of the names that Output.Show asks for, those that most deserve a row first
	level    func(name string) string
}

// Label returns a name with its level, as [Fit.Label] does.
func (m *Mode) Label(name string) string { return label(name, m.level) }

// Optimize finds the mode of the posterior. As in CmdStan, that is on the parameters' own scale, unless the Jacobians
// of their bounds are asked for. Out, if set, is a .json file, which gets the values in the form that Init reads.
func (j Job) Optimize(ctx context.Context, jacobian bool) (*Mode, error) {
	if j.Plot != "" || j.Out != "" && !outputs.HasEnding(j.Out, ".json") {
		return nil, advice.Usagef("a mode is one point, so %v takes a .json file and there is no plot; for draws, add %v",
			advice.Option("Out"), advice.Option("Laplace"))
	} else if j.Out != "" {
		if err := atomicfile.Probe(j.Out); err != nil {
			return nil, err
		}
	}
	_, mode, err := j.optimize(ctx, jacobian)
	if err == nil && j.Out != "" {
		values := nest(forFiles(j.Model, mode.Names), mode.Values)
		err = atomicfile.Save(j.Out, func() ([]byte, error) { return json.MarshalIndent(values, "", " ") })
	}
	return mode, err
}

func (j Job) optimize(ctx context.Context, jacobian bool) (*model, *Mode, error) {
	const starts, evaluations = 8, 1000 // roughly
	m, err := j.load(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	mode := &Mode{Jacobian: jacobian, level: m.level}
	if mode.Shown, err = selectNames(mcmc.Names(m.frontEnd), j.Show); err != nil {
		return nil, nil, err
	}
	o := mcmc.Options{Seed: j.Options.Seed}
	if o.Start, err = m.starts(ctx, j, len(j.Init)); err != nil {
		return nil, nil, err
	}
	device, err := m.open(j.Session, starts, evaluations, 0)
	if err != nil {
		return nil, nil, err
	}
	mode.Optimum, err = mcmc.Optimize(ctx, device, m.density(jacobian), o)
	if err := m.outcome(err); err != nil {
		return nil, nil, err
	}
	return m, mode, nil
}

// Approximation is the outcome of [Job.Laplace].
type Approximation struct {
	*Fit
	Mode    *Mode
	ParetoK float64 // of the ratios of the posterior to the approximation; NaN if they hardly vary
}

// Laplace draws from the Gaussian at the mode on the scale without bounds, and keeps the draws as those of one chain.
// Of the options, only Draws and Seed count. It returns the outcome with an error if only the plot failed.
func (j Job) Laplace(ctx context.Context) (*Approximation, error) {
	m, mode, err := j.optimize(ctx, true)
	if err != nil {
		return nil, err
	}
	a := &Approximation{Mode: mode}
	o := mcmc.Options{Chains: 1, Warmup: mcmc.NoWarmup, Draws: j.Options.Draws, Seed: j.Options.Seed}.WithDefaults(m.frontEnd)
	j.Sampler, j.level, j.fitted = "laplace", m.level, m.fitted
	a.Fit, err = Record(j.Session, mode.Names, j.Output, o, func(o mcmc.Options) (result *mcmc.Result, err error) {
		result, a.ParetoK, err = mode.Laplace(ctx, o)
		return result, m.outcome(err)
	})
	if a.Fit == nil {
		return nil, err
	}
	return a, err
}

// nest gathers elements such as z[2,1] into Stan's JSON, in which a tuple is an object and what is not finite is text.
func nest(names []string, values []float64) map[string]any {
	all := map[string]any{}
	for i, name := range names {
		var value any = values[i]
		if !numeric.Finite(values[i]) {
			value = strings.TrimPrefix(fmt.Sprint(values[i]), "+")
		}
		variable := variableOf(name, "[:")
		all[variable] = placed(all[variable], name[len(variable):], value)
	}
	return all
}

// placed returns a whole with a value at a path such as [2,1]:3.
func placed(whole any, path string, value any) any {
	path = strings.TrimPrefix(path, "]")
	if path == "" {
		return value
	}
	step := variableOf(path[1:], "[],:")
	rest := path[1+len(step):]
	if i, err := strconv.Atoi(step); err == nil && path[0] != ':' && i >= 1 && i <= math.MaxInt32>>8 {
		list, _ := whole.([]any)
		list = append(list, make([]any, max(i-len(list), 0))...)
		list[i-1] = placed(list[i-1], rest, value)
		return list
	}
	object, ok := whole.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	object[step] = placed(object[step], rest, value)
	return object
}
