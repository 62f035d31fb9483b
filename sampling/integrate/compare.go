package integrate

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/kernels/lanes"
)

// Comparison is a method's result beside that of [Plain].
type Comparison struct {
	*Result
	// VarianceReduction is how many plain evaluations one of the method's is worth, and Cost how many take as long.
	VarianceReduction, Cost float64
}

// MarshalJSON writes null for a number that is not finite.
func (c Comparison) MarshalJSON() ([]byte, error) { return nulljson.Struct(c) }

// compared is every method, with the default last.
var compared = []Options{
	{Method: Plain}, {Method: Importance}, {Method: ControlVariates}, {Method: Stratified, Allocation: Proportional},
	{Method: Stratified, Allocation: Neyman}, {Method: Antithetic}, {Method: Sobol},
}

// only returns the problem and the options for one of the compared methods.
func only(m Options, p Problem, o Options) (Problem, Options) {
	o.Method, o.Allocation = m.Method, m.Allocation
	p.Over = slices.Clone(p.Over)
	for i := 0; i < len(p.Over) && o.Method != Importance; i++ {
		p.Over[i].Proposal = nil
	}
	if o.Method != ControlVariates {
		p.Controls = nil
	}
	if o.Method != Stratified {
		o.Strata = 0
	}
	return p, o
}

// Compare runs every method and allocation, from [Plain] to [Sobol], whatever the options name. So that
// each shows its own effect, only [Importance] uses the proposals, and only [ControlVariates] the controls.
func Compare(ctx context.Context, device lanes.Runner, p Problem, o Options) ([]Comparison, error) {
	for _, m := range compared {
		p, one := only(m, p, o)
		if err := one.check(p); err != nil {
			return nil, advice.Usage(err)
		}
	}
	var all []Comparison
	finished := 0
	for i, m := range compared {
		p, one := only(m, p, o)
		if o.Progress != nil {
			one.Progress = func(done, total int) { o.Progress(finished+done, finished+total*(len(compared)-i)) }
		}
		r, err := Run(ctx, device, p, one)
		if err != nil {
			return nil, err
		}
		all = append(all, Comparison{r, 1, 1})
		finished += r.Evaluations
		if i > 0 {
			plain := all[0]
			share := float64(plain.Evaluations) / float64(r.Evaluations)
			all[i].VarianceReduction = math.Exp(2*(plain.logSpread-r.logSpread)) * share
			all[i].Cost = r.Elapsed.Seconds() / plain.Elapsed.Seconds() * share
		}
	}
	return all, nil
}
