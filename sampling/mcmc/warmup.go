package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// windows returns the lengths of the stretches of warm-up. The metric is learnt again after
// all but the last, which only tunes the step. Short ones come first, since a rough metric
// already makes the iterations much cheaper.
func (r *run) windows() (lengths []int) {
	const shortest = 10
	last := min(r.Warmup, max(r.Warmup/8, shortest))
	left := r.Warmup - last
	if left < shortest || r.custom() {
		return []int{r.Warmup}
	}
	for n := shortest; left >= n*5/2; n += n / 2 {
		lengths, left = append(lengths, n), left-n
	}
	return append(lengths, left, last)
}

// warmUp lets each chain tune its own step, which one that is still far out needs, and gives all the median at the end.
func (r *run) warmUp(ctx context.Context) error {
	if r.Warmup == 0 {
		return nil
	}
	windows := r.windows()
	for i, n := range windows {
		for chain := range r.Chains {
			s := r.state(chain)
			s[tunedWord], s[shortfallWord], s[averageWord] = 0, 0, math.Log(s[stepWord])
			s[anchorWord] = s[averageWord] + math.Ln2
		}
		seen, err := r.window(ctx, n, i < len(windows)-1)
		if err != nil {
			return err
		}
		for chain := range r.Chains {
			r.state(chain)[stepWord] = math.Exp(r.state(chain)[averageWord])
		}
		if seen != nil {
			r.remeasure(r.learn(seen))
		}
	}
	r.share(stepWord, r.median(stepWord))
	r.share(lengthWord, r.chees.settled())
	return nil
}

// window runs n iterations. To learn from, it returns some draws of some chains: for each, rows of a point and its gradient.
func (r *run) window(ctx context.Context, n int, learn bool) (seen [][]float64, err error) {
	// This many draws, if the chains have them, pin a metric down.
	wanted, rows, most := min(max(2000, 20*r.dim), max(1<<23/r.dim, 64)), 8, n
	if !learn {
		wanted, rows = 1, 1
	}
	thin := min(max(r.Chains*n/wanted, 1), max(n/rows, 1))
	if r.Sampler == HMC {
		thin = min(thin, cheesPeriod)
		most = max(cheesPeriod/thin, 1)
		r.aimChees()
	}
	if learn {
		seen = make([][]float64, min(r.Chains, max(wanted/(n/thin), 4)))
	}
	err = r.advance(ctx, true, n, thin, most, func(b Block) error {
		for chain := range seen {
			seen[chain] = append(seen[chain], b.Values[chain*b.Draws*b.Width:][:b.Draws*b.Width]...)
		}
		if r.Sampler == HMC {
			r.climbChees()
		}
		return nil
	})
	return seen, err
}

// remeasure moves the chains to the coordinates of a new metric.
func (r *run) remeasure(m metric) {
	for chain := range r.Chains {
		row := r.state(chain)[chainWords:][:r.dim+r.gradients]
		r.metric.unwhiten(row)
		m.whiten(row)
	}
	r.metric = m
}

func (r *run) column(word int) []float64 {
	values := make([]float64, r.Chains)
	for chain := range values {
		values[chain] = r.state(chain)[word]
	}
	return values
}

func (r *run) median(word int) float64 {
	values := r.column(word)
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r *run) share(word int, value float64) {
	for chain := range r.Chains {
		r.state(chain)[word] = value
	}
}

// cheesPeriod is the iterations between two changes of HMC's length.
const cheesPeriod = 4

// chees climbs the log of HMC's longest trajectory by RMSProp, to maximise the change in the
// estimator of the expected square.
type chees struct {
	centre, whitened  []float64
	logLength, square float64 // square is the mean of that of the slope
	history           []float64
}

func newChees(dim int) chees { return chees{centre: make([]float64, dim), whitened: make([]float64, dim)} }

// aimChees moves the centre toward the mean of the chains, as far as their number makes that sure.
func (r *run) aimChees() {
	c, mean := &r.chees, make([]float64, r.dim)
	for chain := range r.Chains {
		floats.AddScaled(mean, 1/float64(r.Chains), r.point(chain))
	}
	r.metric.unwhiten(mean)
	rate := min(max(float64(r.Chains)/32, 1/float64(len(c.history)+1), 0.1), 1)
	floats.Scale(1-rate, c.centre)
	floats.AddScaled(c.centre, rate, mean)
	copy(c.whitened, c.centre)
	r.metric.whiten(c.whitened)
}

func (r *run) climbChees() {
	const rate, memory = 0.1, 0.8
	c := &r.chees
	if slope := floats.Sum(r.column(slopeWord)) / floats.Sum(r.column(slopeWeightWord)); slope*slope > 0 && slope*slope < math.Inf(1) {
		// A wild slope from far out must not stall the climb for long.
		c.square = min(memory*c.square, 25*slope*slope) + (1-memory)*slope*slope
		c.logLength += rate * slope / math.Sqrt(c.square)
	}
	step := math.Log(r.median(stepWord))
	c.logLength = min(max(c.logLength, min(step, 0)), step+float64(r.MaxDepth)*math.Ln2)
	c.history = append(c.history, c.logLength)
	r.share(lengthWord, math.Exp(c.logLength))
	r.share(slopeWord, 0)
	r.share(slopeWeightWord, 0)
	r.aimChees()
}

// settled returns the length to keep: the average of the last third.
func (c *chees) settled() float64 {
	if len(c.history) == 0 {
		return 1
	}
	return math.Exp(stat.Mean(c.history[len(c.history)*2/3:], nil))
}
