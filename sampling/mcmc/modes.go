package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/internal/nulljson"
)

// A mode with under this share of the mass would move no quantile of the summary, and is left out.
const negligibleShare = 1e-3

// Mode is a part of the posterior that the sampler does not leave within a few hundred iterations.
// Its figures come from one short chain, so they are rough.
type Mode struct {
	Mass     float64   // its share of all that was found
	Chains   int       // that began to draw in it
	Mean, SD []float64 // by name
}

// MarshalJSON writes null for a number that is not finite.
func (m Mode) MarshalJSON() ([]byte, error) { return nulljson.Struct(m) }

// mode is some regions that no valley parts, the heaviest first. That one's mass is the mode's, since they overlap.
type mode []*region

// weigh returns the modes among some hills, the heaviest first, less those of negligible mass.
func (e *explorer) weigh(ctx context.Context, hills []hill, usual site) (modes []mode, err error) {
	if err := e.adapt(ctx, [][]float64{hills[0].point}, false); err != nil {
		return nil, err
	}
	regions, err := e.regions(ctx, hills, usual)
	if err != nil || len(regions) == 0 {
		return nil, err
	}
	slices.SortStableFunc(regions, func(a, b *region) int { return cmp.Compare(b.logMass, a.logMass) })
	least := regions[0].logMass + math.Log(negligibleShare)
	weighty := slices.DeleteFunc(regions, func(g *region) bool { return g.logMass < least })
	regions = slices.DeleteFunc(slices.Clone(weighty), func(g *region) bool {
		return slices.ContainsFunc(weighty, func(other *region) bool { return g.neckOf(other, hills) })
	})
	var means [][]float64
	for _, g := range regions {
		means = append(means, g.mean)
	}
	centres, err := e.assess(ctx, means)
	if err != nil {
		return nil, err
	}
	var tops []site // the centre of each mode
	for i, g := range regions {
		parted, err := e.parted(ctx, centres[i], tops)
		if err != nil {
			return nil, err
		}
		k := 0
		for k < len(modes) && parted[k] && g.apart(modes[k][0]) {
			k++
		}
		if k == len(modes) {
			modes, tops = append(modes, nil), append(tops, centres[i])
		}
		modes[k] = append(modes[k], g)
	}
	return modes, nil
}

func shares(modes []mode) []float64 {
	shares := make([]float64, len(modes))
	for k, m := range modes {
		shares[k] = math.Exp(m[0].logMass - modes[0][0].logMass)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// summarise describes modes in the model's own names.
func (e *explorer) summarise(ctx context.Context, h *homes) ([]Mode, error) {
	modes := h.modes
	summaries := make([]Mode, len(modes))
	for _, k := range h.of {
		summaries[k].Chains++
	}
	for k, share := range shares(modes) {
		var points [][]float64
		for _, draw := range modes[k][0].draws {
			points = append(points, draw.point)
		}
		rows, err := e.describe(ctx, points)
		if err != nil {
			return nil, err
		}
		s, column := &summaries[k], make([]float64, len(rows))
		s.Mass = share
		for name := range rows[0] {
			for i, row := range rows {
				column[i] = row[name]
			}
			mean, sd := stat.PopMeanStdDev(column, nil)
			s.Mean, s.SD = append(s.Mean, mean), append(s.SD, sd)
		}
	}
	return summaries, nil
}
