package kalman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
	"github.com/mote/mote/ssm/internal/recur"
)

// A fit maximises the likelihood (D&K §7.3). plan.go divides it into independent problems, coordinates.go and axes.go map each
// problem's free parts to a point, and search.go climbs from the starts of starts.go, on the scores of likelihood.go.

// Method is a way to find the maximum of the likelihood.
type Method string

// The methods.
const (
	Direct Method = "ml" // BFGS on the score, with every start in one batch
	EM     Method = "em" // the EM algorithm; BFGS then finishes the climb
)

// MaxStarts is the most starts that a fit takes.
const MaxStarts = 1024

// FitOptions adjusts [Fit] and [FitEach].
type FitOptions struct {
	// Free lists the parts to estimate; the others are held. Nil is the two noises.
	Free []Part
	// Method is by default Direct, but EM for more than 40 parameters that depend on each other.
	Method Method
	// Starts counts the given model, and the others that a fit makes. By default there are 5, and more
	// while only one has reached the best maximum.
	Starts int
	// Limits holds for each start. Its Progress is called only if there is one estimate.
	ssm.Limits
	// Done, if set, is told by [FitEach] how many series it has finished.
	Done func(series int)
}

// Estimate is a fitted model.
type Estimate struct {
	Model  Model
	Method Method
	// Failure is set if the data is too short or cannot be run, or the search took all its noise away. Stop is then
	// [ssm.Failed], and Model is the start, marked as Unfitted.
	Failure *ssm.Failure
	ssm.Report
}

// MarshalJSON writes null for a log-likelihood that is not finite.
func (e Estimate) MarshalJSON() ([]byte, error) { return nulljson.Struct(e) }

// Models returns the model of each estimate, for [New] or [SaveList].
func Models(estimates []Estimate) []Model {
	models := make([]Model, len(estimates))
	for i, e := range estimates {
		models[i] = e.Model
	}
	return models
}

// Fit estimates one model from all the series together. A series that no model can run is an error.
func Fit(ctx context.Context, device lanes.Runner, data Data, start Model, options FitOptions) (Estimate, error) {
	f, err := newFitter(device, data, []Model{start}, options)
	if err != nil {
		return Estimate{}, err
	}
	for i := range data.Count() {
		if failure := data.fault(i); failure != nil {
			return Estimate{}, fmt.Errorf("cannot fit %w", &ssm.SeriesError{Series: i, Failure: failure})
		}
	}
	f.pooled = true
	p := f.plan(start, recur.Canonical(data.Series))
	if p.Steps == 0 || p.Parameters == 0 && p.exact == nil && p.Failure == nil {
		return Estimate{}, errors.New("there is nothing to fit: every value is missing, or no parameter is free")
	}
	if err := f.solve(ctx, p); err != nil {
		return Estimate{}, err
	}
	if err := f.blame(ctx, p); err != nil {
		return Estimate{}, err
	}
	return f.conclude(p), nil
}

// FitEach estimates a model for each series by itself, from one start or from a start for each.
// A series that cannot be fitted gets a Failure, and leaves the others alone.
func FitEach(ctx context.Context, device lanes.Runner, data Data, starts []Model, options FitOptions) ([]Estimate, error) {
	const columnsAtOnce = 4096 // enough for every lane of a device, and a bound on memory
	f, err := newFitter(device, data, starts, options)
	if err != nil {
		return nil, err
	}
	order := lists.Range(data.Count()) // series of like length finish a vector's lanes together
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(data.Len(b), data.Len(a)) })
	estimates, done := make([]Estimate, len(order)), 0
	f.pooled = len(order) == 1
	for wave := range slices.Chunk(order, max(columnsAtOnce/data.Dim, 1)) {
		plans := make([]*plan, len(wave))
		parallel.Each(len(wave), func(i int) {
			start := starts[wave[i]%len(starts)]
			if failure := data.fault(wave[i]); failure != nil {
				plans[i] = &plan{Estimate: Estimate{Failure: failure}, start: start}
			} else {
				plans[i] = f.plan(start, wave[i:i+1])
			}
		})
		if err := f.solve(ctx, plans...); err != nil {
			return nil, err
		}
		parallel.Each(len(wave), func(i int) { estimates[wave[i]] = f.conclude(plans[i]) })
		done += len(wave)
		if options.Done != nil {
			options.Done(done)
		}
	}
	return estimates, nil
}

// fitter is one call of Fit or FitEach.
type fitter struct {
	FitOptions
	device   lanes.Runner
	data     Data
	pooled   bool               // there is one estimate
	searches map[string]*search // by key
}

func newFitter(device lanes.Runner, data Data, starts []Model, options FitOptions) (*fitter, error) {
	options.Limits = recur.WithDefaults(options.Limits)
	if options.Free == nil {
		options.Free = []Part{ProcessNoise, ObservationNoise}
	}
	if err := recur.CheckModels(starts, Model.Check, Model.sizes); err != nil {
		return nil, err
	}
	if err := data.check(starts[0].sizes(), len(starts), 0); err != nil {
		return nil, err
	}
	if err := options.check(starts, data.varying()); err != nil {
		return nil, err
	}
	return &fitter{FitOptions: options, device: device, data: data, searches: map[string]*search{}}, nil
}

func (o FitOptions) check(starts []Model, varying partFlags) error {
	if err := advice.CheckChoice("the method", o.Method, Direct, EM, ""); err != nil {
		return err
	}
	if err := advice.CheckRange("the number of starts", o.Starts, 0, MaxStarts); err != nil {
		return err
	}
	for _, p := range o.Free {
		if err := advice.CheckChoice("a part to fit", p, Parts()...); err != nil {
			return err
		}
		if varying[p.id()] {
			return fmt.Errorf("%s cannot be fitted, since the data gives it for each step", p)
		}
	}
	switch free := partSet(o.Free); {
	case o.Method == EM && varying != partFlags{}:
		return errors.New("EM cannot fit a model that varies with time")
	case free.has(ProcessNoise) && free.has(ProcessScale):
		return errors.New("fit process_noise or process_scale, not both")
	case free.has(Control) && starts[0].Control == nil:
		return errors.New("the model has no control matrix to fit")
	case free.has(InitialMean, InitialCovariance, Observation, Transition) && slices.ContainsFunc(starts, Model.diffuse):
		// Shrinking either matrix toward a singular one raises the diffuse likelihood without end.
		return errors.New("with a diffuse start only the noises, the control and the offsets can be fitted: give an initial covariance")
	}
	return nil
}

// solve gives the problems of the plans to the searches of their keys.
func (f *fitter) solve(ctx context.Context, plans ...*plan) error {
	const mostWords = 1 << 24 // of the runs that climb together
	var keys []string
	byKey := map[string][]*problem{}
	for _, plan := range plans {
		for _, p := range plan.problems {
			if byKey[p.key] == nil {
				keys = append(keys, p.key)
			}
			byKey[p.key] = append(byKey[p.key], p)
		}
	}
	for _, key := range keys {
		problems := byKey[key]
		if f.searches[key] == nil {
			f.searches[key] = f.newSearch(problems)
		}
		words := bfgs.Words(len(problems[0].coordinates)) * max(f.Starts, 4*startsInRound)
		for some := range slices.Chunk(problems, max(mostWords/words, 1)) {
			if err := f.searches[key].solve(ctx, f.data, some); err != nil {
				return err
			}
		}
	}
	return nil
}

// blame names the series that fails under the start, if no start gave the data a likelihood.
func (f *fitter) blame(ctx context.Context, p *plan) error {
	if !slices.ContainsFunc(p.problems, (*problem).hopeless) {
		return nil
	}
	engine, err := New(f.device, p.Model)
	if err != nil {
		return err
	}
	scores, err := engine.Score(ctx, f.data)
	if err == nil && scores.Err() != nil {
		return fmt.Errorf("cannot fit %w", scores.Err())
	}
	return err
}
