package analysis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm/markov"
)

// Markov is a Markov chain. Its file may hold an HMM, whose hidden chain is then used.
type Markov struct {
	session.Session
	Seed  uint64
	Model Models[markov.Chain]
	From  *string // starts the chain in this state, by name or number, and not as the model says
}

// load returns the chain and the names of its states.
func (m Markov) load() (markov.Chain, []string, error) {
	chain, err := m.Model.loadOne(markov.Load)
	names := chainStates(chain)
	if err != nil || m.From == nil {
		return chain, names, err
	}
	state := slices.Index(names, *m.From)
	if number, err := strconv.Atoi(*m.From); state < 0 && err == nil {
		state = number
	}
	if state < 0 || state >= len(names) {
		return chain, nil, advice.Usagef("%v is no state of %v: use one of %s", advice.Option("From").To(*m.From), m.Model, phrase.List(names))
	}
	chain.Start = make([]float64, len(names))
	chain.Start[state] = 1
	return chain, names, nil
}

func chainStates(chain markov.Chain) []string {
	names := make([]string, len(chain.Start))
	for i := range names {
		names[i] = chain.Name(i)
	}
	return names
}

// byState returns a result whose arrays have a row for each state.
func byState(names []string, arrays ...datasets.Result) *Result {
	return &Result{States: names, Layout: datasets.Names(names).Layout("state"), Arrays: arrays, Fields: map[string]any{"states": names}}
}

// Stationary finds the "long_run" distribution, each state's "class", and the "stationary" distributions.
// Closed classes share no state, so one array holds those of them all.
func (m Markov) Stationary(ctx context.Context) (*Result, error) {
	chain, names, err := m.load()
	if err != nil {
		return nil, err
	}
	classes, err := chain.Classes()
	if err != nil {
		return nil, fmt.Errorf("%v: %w", m.Model, err)
	}
	run, err := chain.Stationary(ctx)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", m.Model, err)
	}
	within := make([]float64, len(names))
	var stationary [][]float64
	for _, e := range run.Equilibria {
		floats.Add(within, e.Distribution)
		stationary = append(stationary, e.Distribution)
	}
	r := byState(names, scalars("long_run", "long_run", run.Average), scalars("stationary", "stationary", within))
	r.Fields["stationary"], r.Fields["long_run"], r.Fields["periodic"] = stationary, run.Average, run.Periodic
	r.plot = stateBars("Long run", names, run.Average)
	r.addClasses(classes, run.Equilibria)
	if run.Periodic {
		r.Summary += "\nThe distribution may cycle for ever: the long run is its average over time."
	}
	return r, r.addBalance(chain, within, float64(len(stationary)))
}

// addClasses describes the classes, of which each closed one has an equilibrium.
func (r *Result) addClasses(classes []markov.Class, equilibria []markov.Equilibrium) {
	classOf := datasets.Result{Name: "class", Columns: []string{"class"}, Values: make([]float64, len(r.States)), Integer: true}
	var described []map[string]any
	var text strings.Builder
	for k, class := range classes {
		weight, kind := 0.0, "transient"
		if class.Closed {
			weight, equilibria = equilibria[0].Weight, equilibria[1:]
			kind = fmt.Sprintf("closed, period %d, reached with probability %.6g", class.Period, weight)
		}
		for _, state := range class.States {
			classOf.Values[state] = float64(k)
		}
		described = append(described, map[string]any{"states": class.States, "closed": class.Closed, "period": class.Period, "weight": weight})
		fmt.Fprintf(&text, "Class %d (%s) is %s.\n", k, phrase.List(lists.Pick(r.States, class.States)), kind)
	}
	r.Arrays = append(r.Arrays, classOf)
	r.Fields["classes"], r.Fields["irreducible"] = described, len(classes) == 1
	r.Summary = text.String() + "The chain is reducible: each closed class has its own stationary distribution."
	if len(classes) == 1 {
		r.Summary = fmt.Sprintf("The chain is irreducible, with period %d.", classes[0].Period)
	}
}

// addBalance tests the sum of n stationary distributions for detailed balance, which it has only if each of them has.
func (r *Result) addBalance(chain markov.Chain, sum []float64, n float64) error {
	b, err := chain.DetailedBalance(floats.ScaleTo(make([]float64, len(sum)), 1/n, sum))
	r.Fields["reversible"] = b.Holds()
	if b.Holds() {
		r.Summary += "\nDetailed balance holds: the chain is reversible."
		return err
	}
	r.Fields["worst_pair"] = map[string]any{"from": b.From, "to": b.To, "forward": n * b.Forward, "backward": n * b.Backward}
	r.Summary += fmt.Sprintf("\nDetailed balance fails, most from %s to %s: the flow is %.10g, and %.10g back.",
		r.States[b.From], r.States[b.To], n*b.Forward, n*b.Backward)
	return err
}

// Step finds the "distribution" after a number of steps, however large, and if asked the matrix of "transition" over them.
func (m Markov) Step(ctx context.Context, steps int, matrix bool) (*Result, error) {
	if steps < 0 {
		return nil, advice.Usagef("%v must be 0 or more, not %d", advice.Option("Steps"), steps)
	}
	chain, names, err := m.load()
	if err != nil {
		return nil, err
	}
	r, left := byState(names), steps
	if matrix {
		if chain.Transition, err = chain.Power(ctx, steps); err != nil {
			return nil, err
		}
		left = 1 // One step of the power is them all.
		r.Fields["transition"] = chain.Transition
		r.Arrays = append(r.Arrays, vectors("transition", names, "", chain.Transition.RawMatrix().Data))
	}
	p, err := chain.Distribution(ctx, left)
	if err != nil {
		return nil, err
	}
	r.Fields["steps"], r.Fields["distribution"] = steps, p
	r.Arrays = append(r.Arrays, scalars("distribution", "probability", p))
	r.plot = stateBars("After "+phrase.Count(steps, "step"), names, p)
	return r, nil
}

// Simulate draws sequences of "states".
func (m Markov) Simulate(_ context.Context, o Simulation) (*Result, error) {
	chain, names, err := m.load()
	if err != nil {
		return nil, err
	}
	lengths, err := o.lengths(1)
	if err != nil {
		return nil, err
	}
	paths, err := chain.Simulate(m.Seed, lengths)
	if err != nil {
		return nil, err
	}
	r := &Result{Table: &datasets.Table{Series: paths}, States: names, Layout: datasets.Layout{Offsets: paths.Offsets}}
	r.Fields = map[string]any{"states": names, "series": len(lengths), "length": lengths[0]}
	columns := columnsOf(chain.Names, "state", 1)
	r.Arrays = []datasets.Result{{Name: "states", Columns: columns, Values: paths.Values, Integer: true, Labels: chain.States}}
	r.plot = func(_ context.Context, path string) error {
		all := make([]chart.Panel, min(paths.Count(), chart.MaxPanels))
		for i := range all {
			all[i] = chart.Panel{Title: fmt.Sprint("Series ", i), Data: paths.At(i), States: paths.At(i), StateNames: names, Symbols: names}
		}
		return chart.Series(path, all)
	}
	return r, nil
}
