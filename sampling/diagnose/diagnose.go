// Package diagnose summarises the draws of Markov chains, and says when not to trust them.
//
// R-hat, effective sample sizes and Monte Carlo errors are those of Vehtari, Gelman, Simpson,
// Carpenter and Bürkner (2021), and agree with ArviZ to rounding. A caller that keeps its draws
// gives them to [Assess], which reads them in place. One that does not feeds a [Monitor].
// Both use all the cores, whose number does not change the result.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
)

// Summary describes the draws of one parameter or reported value.
//
// What is not defined is NaN: all of it if a draw is NaN; the last four with fewer than four draws
// a chain; the last three for a constant; and MCSE and the sample sizes if a tenth of the chains are stuck.
type Summary struct {
	Name            string
	Mean, SD        float64
	Q5, Median, Q95 float64
	MCSE            float64 // the standard error of Mean
	ESSBulk         float64
	ESSTail         float64 // the lesser of those at Q5 and Q95
	Rhat            float64 // rank-normalised and split, the greater of bulk and folded; one chain has one too
}

// MarshalJSON writes null for a number that is not finite.
func (s Summary) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }

// Transitions is what a sampler counted after warm-up. The zero value says nothing.
type Transitions struct {
	Count, Divergent int64
	Saturated        int64     // stopped at the depth limit
	Acceptance       float64   // the mean
	BFMI             []float64 // by chain; nil without momentum
	// Acceptances are those of each draw, as [chain][draw], or nil. A report does not keep them.
	Acceptances []float64 `json:"-"`
}

// MarshalJSON writes null for a number that is not finite.
func (t Transitions) MarshalJSON() ([]byte, error) { return nulljson.Struct(t) }

// Report is the verdict on a run.
type Report struct {
	Parameters []Summary
	Transitions
	Stuck    []int            // the chains that never moved, from 0
	Batched  bool             // a [Monitor] could not hold the draws, so all but the means and deviations are close estimates
	Warnings []advice.Warning // one for each kind of trouble; they number chains from 1
}

// MarshalJSON writes null for a number that is not finite.
func (r Report) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

// Assess reports on draws, which are float64 [chain,draw,name]. It does not copy them:
// it works in at most [MaxMonitorBytes], or in 56 bytes for each draw of one name if that is more.
func Assess(ctx context.Context, names []string, draws *tensor.Dense, t Transitions) (Report, error) {
	if draws == nil || draws.Dtype() != tensor.Float64 || draws.Dims() != 3 || draws.Shape()[2] != len(names) {
		return Report{}, fmt.Errorf("the draws must be float64, of shape [chain,draw,%d] for %[1]d names", len(names))
	}
	size := shape{draws.Shape()[0], draws.Shape()[1]}
	if err := size.check(names); err != nil {
		return Report{}, err
	}
	if draws.IsMaterializable() {
		draws = draws.Materialize().(*tensor.Dense)
	}
	m := Monitor{shape: size, names: names, motion: newMotion(size.chains), held: draws.Float64s(), hold: size.draws}
	m.motion.add(m.held, size.draws, len(names), len(names))
	return m.Report(ctx, t)
}

// Summarise returns the summaries of [Assess] alone.
func Summarise(ctx context.Context, names []string, draws *tensor.Dense) ([]Summary, error) {
	report, err := Assess(ctx, names, draws, Transitions{})
	return report.Parameters, err
}

// shape is the size of a run. Each chain is split in two halves, less its middle draw if it has one.
type shape struct{ chains, draws int }

const fewestDraws = 4 // a half needs two for a variance

func (s shape) halves() int { return 2 * s.chains }
func (s shape) half() int   { return s.draws / 2 }
func (s shape) split() int  { return s.halves() * s.half() }
func (s shape) total() int  { return s.chains * s.draws }

func (s shape) check(names []string) error {
	if s.chains < 1 || s.draws < 1 || len(names) == 0 {
		return errors.New("there are no draws to summarise")
	}
	return nil
}

// column is the draws of one name, chain after chain.
type column struct {
	values []float64
	stride int
}

func (c column) at(i int) float64 { return c.values[i*c.stride] }

// finding is a summary, and what else the warnings need.
type finding struct {
	Summary
	constant, notFinite bool
	bulk, folded        agreement
	outermost           []int // see [workspace.outermost]
}

func unknown() finding {
	nan := math.NaN()
	return finding{Summary: Summary{"", nan, nan, nan, nan, nan, nan, nan, nan, nan}}
}

// setRange notes whether the values are finite, and whether they differ by more than rounding.
func (f *finding) setRange(least, most float64) {
	f.notFinite = math.IsInf(least, 0) || math.IsInf(most, 0)
	f.constant = least == most || !f.notFinite && most-least <= 0x1p-50*math.Abs(most)
	if f.constant {
		f.Mean, f.SD, f.MCSE = f.Median, 0, 0
	}
}

// setRhat takes the greater R-hat. Folding two values can leave one, and so no R-hat.
func (f *finding) setRhat() {
	f.Rhat = f.bulk.rhat
	if f.folded.rhat > f.Rhat {
		f.Rhat = f.folded.rhat
	}
}
