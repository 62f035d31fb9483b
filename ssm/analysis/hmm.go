package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
)

// HMM is hidden Markov models and their data.
type HMM struct {
	session.Session
	Seed  uint64
	Data  Data
	Model Models[hmm.Model]
}

// hmmEngine is an [hmm.Engine], or the same for a switching model.
type hmmEngine interface {
	Score(context.Context, datasets.Series) (ssm.Scores, error)
	Filter(context.Context, datasets.Series) (hmm.Posterior, error)
	Smooth(context.Context, datasets.Series) (hmm.Posterior, error)
	Decode(context.Context, datasets.Series) (hmm.Paths, error)
	DrawPaths(ctx context.Context, data datasets.Series, seed uint64, n int) (hmm.Paths, error)
}

// hmmJob is models and their data, ready on a device.
type hmmJob struct {
	hmmEngine
	models []hmm.Model
	names  []string // of the states
	table  *datasets.Table
}

// load returns the models, and the data with any symbols numbered as the models number them.
func (h HMM) load(ctx context.Context) ([]hmm.Model, *datasets.Table, error) {
	models, err := h.Model.load(hmm.Load)
	if err != nil {
		return nil, nil, err
	}
	known := map[string]bool{}
	for _, m := range models {
		for _, symbol := range hmmSymbols(m) {
			known[symbol] = true
		}
	}
	d := h.Data
	d.Events = true // A chain needs only the order of its steps.
	d.Known, d.Dim = slices.Sorted(maps.Keys(known)), models[0].Dim()
	_, d.Text = models[0].Emission.(hmm.Categorical)
	table, models, err := readMatched(ctx, h.Session, d, h.Model, models)
	if err != nil {
		return nil, nil, err
	}
	symbols := make([][]string, len(models))
	for i, m := range models {
		symbols[i] = hmmSymbols(m)
	}
	return models, table, d.recode(table, h.Model, symbols...)
}

func (h HMM) open(ctx context.Context) (*hmmJob, error) {
	if h.isSwitching() {
		return h.openSwitching(ctx)
	}
	models, table, err := h.load(ctx)
	if err != nil {
		return nil, err
	}
	states := float64(len(models[0].Start))
	device, err := deviceFor(h.Session, table.Series, 1, states*states, states)
	if err != nil {
		return nil, err
	}
	engine, err := engineFor(device, h.Model, models, hmm.New)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", h.Model, err)
	}
	return &hmmJob{engine, models, hmmStates(models), table}, nil
}

// hmmSymbols returns the names of a model's symbols, if it has any.
func hmmSymbols(m hmm.Model) []string {
	categorical, _ := m.Emission.(hmm.Categorical)
	return categorical.Symbols
}

// hmmStates returns the names of the states, or their numbers if the models name them differently.
func hmmStates(models []hmm.Model) []string {
	chain := models[0].Chain
	if slices.ContainsFunc(models, func(m hmm.Model) bool { return !slices.Equal(m.States, chain.States) }) {
		chain.States = nil
	}
	return chainStates(chain)
}

// plotStates draws the states behind the data.
func plotStates(path, title string, table *datasets.Table, models []hmm.Model, states datasets.Series) error {
	return chart.Series(path, panels(table, title, func(p *chart.Panel, i, _ int) {
		p.States, p.StateNames = chart.Column(states.At(i), states.Dim, 0), hmmStates(models)
		p.Symbols = hmmSymbols(modelOf(models, i))
	}))
}

// Score finds the log-likelihood of each series.
func (h HMM) Score(ctx context.Context) (*Result, error) {
	job, err := h.open(ctx)
	if err != nil {
		return nil, err
	}
	scores, err := job.Score(ctx, job.table.Series)
	if err != nil {
		return nil, err
	}
	return newResult(job.table, job.names, scores), nil
}

// Filter finds each state's "probabilities", given the data so far.
func (h HMM) Filter(ctx context.Context) (*Result, error) {
	return h.posterior(ctx, "Likeliest filtered states", hmmEngine.Filter)
}

// Smooth finds each state's "probabilities", given all the data.
func (h HMM) Smooth(ctx context.Context) (*Result, error) {
	return h.posterior(ctx, "Likeliest smoothed states", hmmEngine.Smooth)
}

// hmmPass is the engine's Filter or Smooth.
type hmmPass func(hmmEngine, context.Context, datasets.Series) (hmm.Posterior, error)

func (h HMM) posterior(ctx context.Context, title string, pass hmmPass) (*Result, error) {
	job, err := h.open(ctx)
	if err != nil {
		return nil, err
	}
	p, err := pass(job.hmmEngine, ctx, job.table.Series)
	if err != nil {
		return nil, err
	}
	r := newResult(job.table, job.names, p.Scores, vectors("probabilities", phrase.Affixed("p_", job.names, ""), "", p.Probabilities.Values))
	r.Fields["state_names"] = job.names
	r.plot = func(_ context.Context, path string) error {
		return plotStates(path, title, job.table, job.models, p.MostLikely())
	}
	return r, nil
}

// Decoding says which sequence of states to find.
type Decoding struct {
	// Method is "viterbi" for the likeliest path, which is the default; "posterior" for each step's likeliest state;
	// or "draw" for a random path from the posterior.
	Method string
	Draws  int // asks for that many random paths of each series, as [step][draw]
	// Unscored saves Viterbi a second pass: the scores are then those of the paths and the data together, and there are no log-likelihoods.
	Unscored bool
}

// Decode finds or draws the "states" of each series.
func (h HMM) Decode(ctx context.Context, o Decoding) (*Result, error) {
	const method advice.Option = "Method"
	if err := advice.OneOf(method, o.Method, "viterbi", "posterior", "draw"); err != nil {
		return nil, err
	}
	if o.Draws != 0 && o.Method != "draw" {
		return nil, advice.Usagef("%v needs %v", advice.Option("Draws"), method.To("draw"))
	}
	job, err := h.open(ctx)
	if err != nil {
		return nil, err
	}
	switch o.Method {
	case "draw":
		return job.drawPaths(ctx, h.Seed, o.Draws)
	case "posterior":
		p, err := job.Smooth(ctx, job.table.Series)
		if err != nil {
			return nil, err
		}
		return job.pathResult("Likeliest smoothed states", hmm.Paths{Scores: p.Scores, States: p.MostLikely()}), nil
	}
	return job.viterbi(ctx, o.Unscored)
}

func (job *hmmJob) pathResult(title string, paths hmm.Paths, more ...datasets.Result) *Result {
	states := datasets.Result{Name: "states", Values: paths.States.Values, Integer: true, Labels: job.names}
	states.Columns = phrase.Numbered("state", paths.States.Dim)
	r := newResult(job.table, job.names, paths.Scores, append([]datasets.Result{states}, more...)...)
	r.Fields["state_names"] = job.names
	r.plot = func(_ context.Context, path string) error {
		return plotStates(path, title, job.table, job.models, paths.States)
	}
	return r
}

func (job *hmmJob) viterbi(ctx context.Context, unscored bool) (*Result, error) {
	paths, err := job.Decode(ctx, job.table.Series)
	joint := paths.Scores
	if err == nil && !unscored {
		paths.Scores, err = job.Score(ctx, job.table.Series)
	}
	if err != nil {
		return nil, err
	}
	r := job.pathResult("Likeliest path", paths, perSeries("path_log_probabilities", joint.LogLikelihoods))
	if unscored {
		r.Arrays = r.Arrays[:2]
		delete(r.Fields, "log_likelihood")
		delete(r.Fields, "log_likelihoods")
	}
	r.Fields["path_log_probability"], r.Fields["path_log_probabilities"] = joint.Total(), joint.LogLikelihoods
	r.Summary = fmt.Sprintf("The log-probability of the states and %s of data is %.10g.",
		phrase.Count(job.table.Steps(), "step"), joint.Total())
	return r, nil
}

func (job *hmmJob) drawPaths(ctx context.Context, seed uint64, draws int) (*Result, error) {
	data, n := job.table.Series, cmp.Or(draws, 1)
	if err := checkMemory("the paths", 2*float64(n)*float64(data.Steps()+data.Count())); err != nil {
		return nil, err
	}
	drawn, err := job.DrawPaths(ctx, data, seed, n)
	if err != nil {
		return nil, err
	}
	scores, err := job.Score(ctx, data)
	if err != nil {
		return nil, err
	}
	r := job.pathResult("A path from the posterior", hmm.Paths{Scores: scores, States: sideBySide(drawn.States, data.Offsets, n)})
	if draws > 0 {
		r.Arrays[0].Shape = []int{draws}
	}
	return r, nil
}

// sideBySide turns n paths of each series, one after another, into series of [step][path][Dim].
func sideBySide(paths datasets.Series, offsets []int, n int) datasets.Series {
	joined := datasets.Series{Values: make([]float64, len(paths.Values)), Offsets: offsets, Dim: n * paths.Dim}
	for i := range paths.Count() {
		from, to := paths.At(i), joined.At(i/n)
		for step := range paths.Len(i) {
			copy(to[(step*n+i%n)*paths.Dim:], from[step*paths.Dim:][:paths.Dim])
		}
	}
	return joined
}

// Simulate draws "observations" and hidden "states". It needs neither data nor a device.
func (h HMM) Simulate(_ context.Context, o Simulation) (*Result, error) {
	if err := h.refuseSwitching("be simulated"); err != nil {
		return nil, err
	}
	models, err := h.Model.load(hmm.Load)
	if err != nil {
		return nil, err
	}
	first, sim := models[0], simulator{source: h.Model}
	for _, m := range models {
		sameSize := m.Dim() == first.Dim() && len(m.Start) == len(first.Start)
		if !sameSize || !slices.Equal(hmmSymbols(m), hmmSymbols(first)) || !slices.Equal(m.Columns, first.Columns) {
			return nil, fmt.Errorf("%v: the models differ in size, symbols or columns: simulate them apart", h.Model)
		}
		sim.series = append(sim.series, m.Series)
	}
	sim.observations = datasets.Result{Name: "observations", Columns: columnsOf(first.Names, "y", first.Dim()), Labels: hmmSymbols(first)}
	_, sim.observations.Integer = first.Emission.(hmm.Categorical)
	if first.Dim() > 1 {
		sim.observations.Shape = []int{first.Dim()}
	}
	sim.states = datasets.Result{Name: "states", Columns: []string{"state"}, Integer: true, Labels: hmmStates(models)}
	sim.draw = func(i int, seed uint64, lengths []int, _ datasets.Series) (_, _ datasets.Series, _ error) {
		return models[i].Simulate(seed, lengths)
	}
	sim.plot = func(path string, table *datasets.Table, states datasets.Series) error {
		return plotStates(path, "Simulation", table, models, states)
	}
	return sim.run(h.Seed, o)
}
