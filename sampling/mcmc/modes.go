package mcmc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// The kinds of warning from the search for modes. Package diagnose has the others.
const (
	SeparateModes advice.Kind = "separate modes"
	ManyPeaks     advice.Kind = "many peaks"
	Plateau       advice.Kind = "plateau"
)

// Mode is a part of the posterior that the sampler does not leave within a few hundred iterations.
// Its figures come from one short chain, so they are rough.
type Mode struct {
	Mass     float64   // its share of all that was found
	Chains   int       // that began to draw in it
	Mean, SD []float64 // by name, less the generated quantities
}

// MarshalJSON writes null for a number that is not finite.
func (m Mode) MarshalJSON() ([]byte, error) { return nulljson.Struct(m) }

// describeModes gives a plan's modes in the model's own names.
func (r *run) describeModes(ctx context.Context, plan search.Plan) (modes []Mode, err error) {
	for k, found := range plan.Modes {
		// A pilot may have strayed into another mode.
		xs := slices.DeleteFunc(positionsOf(found.Draws), func(x []float64) bool { return plan.Nearest(x) != k })
		if len(xs) < len(found.Draws)/2 {
			xs = positionsOf(found.Draws)
		}
		rows, err := r.report(ctx, xs)
		if err != nil {
			return nil, err
		}
		m, column := Mode{Mass: found.Mass}, make([]float64, len(rows))
		for name := range rows[0] {
			for i, row := range rows {
				column[i] = row[name]
			}
			mean, sd := stat.PopMeanStdDev(column, nil)
			m.Mean, m.SD = append(m.Mean, mean), append(m.SD, sd)
		}
		modes = append(modes, m)
	}
	for _, mode := range plan.ModeOf {
		modes[mode].Chains++
	}
	return modes, nil
}

// Telling returns the places of the names in the order of how well they tell the modes apart, the best first.
func Telling(modes []Mode) []int {
	scores := make([]float64, len(modes[0].Mean))
	for name := range scores {
		for _, m := range modes[1:] {
			// Each mode adds at most 1, so a name that parts many comes before one that parts a single pair widely.
			gap := math.Abs(m.Mean[name] - modes[0].Mean[name])
			if score := gap / (gap + m.SD[name] + modes[0].SD[name]); score > 0 {
				scores[name] += score
			}
		}
	}
	places := spaced(len(scores), 1, 0)
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return places
}

func searchWarnings(plan search.Plan, modes []Mode, names []string) (warnings []advice.Warning) {
	if plan.Incomplete {
		warnings = append(warnings, advice.Warnf(ManyPeaks, "The density has more peaks than could be searched, so a better one "+
			"may have been missed. Narrow the bounds or the priors, or warm up for longer, which also searches for longer."))
	}
	if plan.PlateauGap > 0 {
		warnings = append(warnings, advice.Warnf(Plateau, "Far out, the log-density levels off only %.0f below its peak, so the posterior "+
			"may be improper, and the summary is of that peak alone. Give every parameter a prior or bounds.", plan.PlateauGap))
	}
	if modes == nil {
		return warnings
	}
	const mostListed = 4
	name := Telling(modes)[0]
	var places []string
	for _, m := range modes[:min(len(modes), mostListed)] {
		places = append(places, fmt.Sprintf("%.3g%% near %s = %.4g", 100*m.Mass, names[name], m.Mean[name]))
	}
	if len(modes) > mostListed {
		places = append(places, fmt.Sprintf("the rest in %d more", len(modes)-mostListed))
	}
	return append(warnings, advice.Warnf(SeparateModes, "The posterior has at least %d separate modes. Of its mass, about %s. "+
		"Chains seldom cross between modes, so the summary weighs each by its number of chains: read the modes one by one, "+
		"or choose one with a bound, a prior or %v.", len(modes), strings.Join(places, ", "), advice.Option("Start")))
}
