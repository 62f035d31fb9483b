package mcmc

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// windows returns the lengths of the stretches of warm-up. The metric is learnt again after
// all but the last, which only tunes the step. Short ones come first, since a rough metric
// already makes the iterations much cheaper.
func (r *run) windows() (lengths []int) {
	const shortest = 10
	last := min(r.tuning(), max(r.Warmup/8, shortest))
	left := r.tuning() - last
	if left < shortest || r.custom() {
		return []int{r.tuning()}
	}
	for n := shortest; left >= n*5/2; n += n / 2 {
		lengths, left = append(lengths, n), left-n
	}
	return append(lengths, left, last)
}

// warmUp lets each chain tune its own step, which one that is still far out needs, and gives all the median at the end.
// A sixth of the way in, it stops if the run is watching for stranded chains and has some.
func (r *run) warmUp(ctx context.Context) error {
	if r.Warmup == 0 {
		return nil
	}
	windows := r.windows()
	room, err := r.room(windows[:len(windows)-1])
	if err != nil {
		return err
	}
	for i, n := range windows {
		// Long trajectories are wasted until the metric fits.
		const firstDepth = 4
		if r.share(mostWord, r.mostSteps(firstDepth+i)); i >= len(windows)-2 {
			r.share(mostWord, r.mostSteps(MaxDepth))
		}
		// The usual gain finds the scale fast, but swings so far that its average misses the aim.
		gain, boldness := 20.0, math.Ln2
		if i > 0 && i == len(windows)-1 || r.origin.gentle {
			gain, boldness = 2, 0
		}
		for chain := range r.Chains {
			s := r.state(chain)
			s[tunedWord], s[shortfallWord], s[averageWord] = 0, 0, math.Log(s[stepWord])
			s[anchorWord], s[gainWord] = s[averageWord]+boldness, gain
		}
		learns := i < len(windows)-1
		if !learns {
			room = nil
		}
		seen, err := r.window(ctx, n, room)
		if err != nil {
			return err
		}
		for chain := range r.Chains {
			r.state(chain)[stepWord] = math.Exp(r.state(chain)[averageWord])
		}
		r.sendHome()
		if learns && r.Likelihood != nil {
			var points [][]float64
			for row := range slices.Chunk(seen.rows, r.dim) {
				points = append(points, r.unwhitened(row))
			}
			if err := r.adapt(ctx, points, i == len(windows)-2); err != nil {
				return err
			}
		}
		if learns {
			r.remeasure(r.learn(seen))
		}
		if early := r.Warmup / 6; learns && r.iterations-n < early {
			r.chees.logLength = min(r.chees.logLength, 0) // a length that suited a rough metric is a false peak
			if r.watching && r.iterations >= early && r.stranded() > 0 {
				return errStranded
			}
		}
	}
	r.shareSteps()
	r.share(lengthWord, r.chees.settled())
	return r.settle(ctx)
}

func (r *run) mostSteps(depth int) float64 {
	const pilotDepth = 6 // A pilot in a funnel's neck would else cost more than the whole run.
	if r.piloting {
		depth = min(depth, pilotDepth)
	}
	return math.Exp2(float64(min(depth, r.MaxDepth))) - 1
}

// history is some draws of some chains, as [chain][draw][word]: a point, and its gradient.
type history struct {
	chains int
	rows   []float64
}

func (h history) chain(i int) []float64 {
	return h.rows[i*len(h.rows)/h.chains:][:len(h.rows)/h.chains]
}

// plan returns the thinning of a window of n iterations that is learnt from, and how many chains are.
func (r *run) plan(n int) (thin, chains int) {
	const fewestRows = 8
	// This many draws, if the chains have them, pin a metric down.
	wanted := min(max(2000, 20*r.dim), max(1<<23/r.dim, 64))
	if thin = min(max(r.Chains*n/wanted, 1), max(n/fewestRows, 1)); r.Sampler == HMC {
		thin = min(thin, cheesPeriod)
	}
	return thin, min(r.Chains, max(wanted/(n/thin), 4))
}

// room returns memory for the history of any one of these windows.
func (r *run) room(windows []int) ([]float64, error) {
	rows := 0
	for _, n := range windows {
		thin, chains := r.plan(n)
		rows = max(rows, chains*(n/thin))
	}
	return memory.Floats("the draws that warm-up learns from", rows*(r.dim+r.gradients))
}

// window runs n iterations. If there is room, it returns a history to learn from.
func (r *run) window(ctx context.Context, n int, room []float64) (seen history, err error) {
	thin, most, done := n, n, 0
	if room != nil {
		thin, seen.chains = r.plan(n)
		seen.rows = room[:seen.chains*(n/thin)*(r.dim+r.gradients)]
	}
	if r.Sampler == HMC {
		thin = min(thin, cheesPeriod)
		most = max(cheesPeriod/thin, 1)
		r.aimChees()
	}
	err = r.advance(ctx, warmSlot, n, thin, most, func(b Block) error {
		words := b.Draws * b.Width
		parallel.Spans(seen.chains, words, func(from, to int) {
			for chain := from; chain < to; chain++ {
				copy(seen.chain(chain)[done:], b.Values[chain*words:][:words])
			}
		})
		if done += words; r.Sampler == HMC {
			r.climbChees()
		}
		return nil
	})
	return seen, err
}

// holdStep stops dual averaging from changing the steps.
func (r *run) holdStep() {
	for chain := range r.Chains {
		s := r.state(chain)
		s[gainWord], s[anchorWord] = 0, math.Log(s[stepWord])
	}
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

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r *run) share(word int, value float64) {
	for chain := range r.Chains {
		r.state(chain)[word] = value
	}
}
