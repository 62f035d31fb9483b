package mcmc

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/kernels/lanes"
)

// radial reports the squared length of a standard normal vector, which only new momenta change for long, and its square.
type radial struct{ Model }

func (radial) Names() []string { return []string{"r²", "r⁴"} }

func (radial) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	square := b.Dot(x, x)
	return b.List(square, b.Mul(square, square))
}

func TestOverrelaxedMomentaKeepTheTargetAndMoveTheEnergyFaster(t *testing.T) {
	const chains, draws = 32, 4000
	for _, dim := range []int{3, 5, 40} {
		var kinetic []float64
		r := sample(t, radial{standardNormal(dim)}, Options{Chains: chains, Warmup: 150, Draws: draws, Watch: func(b Block) error {
			for row := range slices.Chunk(b.Values, b.Width) {
				kinetic = append(kinetic, row[2+slices.Index(StatNames, "lp__")]+row[2+slices.Index(StatNames, "energy__")])
			}
			return nil
		}})
		d := float64(dim)
		checkMeans(t, r.Parameters, d, d*(d+2))
		// The kinetic energy is Gamma(d/2), and a Gaussian's BFMI is 1 with plain momenta.
		mean, variance := stat.MeanVariance(kinetic, nil)
		bfmi := floats.Sum(r.BFMI) / chains
		if !(math.Abs(mean-d/2) < 0.015*math.Sqrt(d) && math.Abs(2*variance/d-1) < 0.05 && math.Abs(bfmi-1) < 0.25) {
			t.Errorf("%d coordinates: the kinetic energy has the mean %v and the variance %v, and BFMI is %v", dim, mean, variance, bfmi)
		}
		// With plain momenta the autocorrelations of r² are 1/2, 1/4 and so on, which leaves a third of the draws.
		if share := r.Parameters[0].ESSBulk / (chains * draws); dim == 40 && share < 0.4 {
			t.Errorf("only %v of the draws are effective", share)
		}
	}
}
