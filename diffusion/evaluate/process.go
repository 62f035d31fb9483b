package evaluate

import (
	"math"
	"sort"

	"github.com/mote/mote/diffusion"
)

// process holds the bound's terms for a schedule, in nats per dimension. The term of the
// step from timestep t to t-1 is weights[t] times the predicted image's squared error.
type process struct {
	alphaBars, weights []float64
	mismatch           float64 // what all steps cost by a variance that is not the posterior's
	decoderSD          float64
	draws              int
	// drop[t] is the fall in log-SNR from timestep 0 to t. A step's term is close to
	// proportional to its own fall, so timesteps are drawn by that.
	drop []float64
}

func newProcess(schedule diffusion.Schedule, draws int) *process {
	a := schedule.AlphaBars()
	p := &process{alphaBars: a, weights: make([]float64, len(a)), drop: make([]float64, len(a)), draws: min(draws, len(a)-1)}
	for t := 1; t < len(a) && a[t] > 0; t++ { // once ᾱ underflows, no step costs anything
		beta := 1 - a[t]/a[t-1]
		posterior := beta * (1 - a[t-1]) / (1 - a[t])
		variance := posterior
		if schedule.Variance == diffusion.LargeVariance {
			variance = beta
		}
		if t == 1 {
			p.decoderSD = math.Sqrt(posterior) // as Ho et al. do, since timestep 0's own is zero
		}
		p.weights[t] = a[t-1] * square(beta/(1-a[t])) / (2 * variance)
		p.mismatch += (math.Log(variance/posterior) + posterior/variance - 1) / 2
		p.drop[t] = p.drop[t-1] + math.Log(a[t-1]/a[t]*(1-a[t])/(1-a[t-1]))
	}
	for t := 1; t < len(a); t++ {
		p.drop[t] = max(p.drop[t], p.drop[t-1])
	}
	return p
}

// draw returns a timestep from one of the draws' strata, given a uniform number, and the
// weight on its squared error that makes the sum over the strata unbiased.
func (p *process) draw(stratum int, uniform float64) (timestep int, weight float64) {
	last := len(p.drop) - 1
	if p.draws == last {
		return stratum + 1, p.weights[stratum+1]
	}
	width := p.drop[last] / float64(p.draws)
	t := sort.SearchFloat64s(p.drop, (float64(stratum)+uniform)*width)
	return t, p.weights[t] * width / (p.drop[t] - p.drop[t-1])
}

// priorTerm is the divergence from a value's noisiest form to the standard normal.
func (p *process) priorTerm(x float64) float64 {
	last := p.alphaBars[len(p.alphaBars)-1]
	return (last*x*x - last - math.Log1p(-last)) / 2
}

// decoderTerm is minus the log of a normal's mass in a byte's bin. The end bins are open.
func (p *process) decoderTerm(b uint8, mean float64) float64 {
	low, high := ((float64(b)-0.5)/127.5-1-mean)/p.decoderSD, ((float64(b)+0.5)/127.5-1-mean)/p.decoderSD
	switch b {
	case 0:
		low = math.Inf(-1)
	case 255:
		high = math.Inf(1)
	}
	if low+high < 0 { // upper tails keep their precision
		low, high = -high, -low
	}
	return -logTail(low) - math.Log1p(-math.Exp(logTail(high)-logTail(low)))
}

// logTail is log P(Z > z). Flooring the probability, as is common, would break the bound.
func logTail(z float64) float64 {
	if z < 30 {
		return math.Log(math.Erfc(z/math.Sqrt2) / 2)
	}
	return -z*z/2 - math.Log(z*math.Sqrt(2*math.Pi)) + math.Log1p(-1/(z*z)+3/square(z*z))
}
