package diagnose

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// workspaceBytes is the least room for the names that are examined at once. They also get what a monitor's draws leave.
const workspaceBytes = 64 << 20

// workspace returns the bytes that examining a name takes: to rank all its draws, and to transform one chain.
func (s shape) workspace() float64 { return float64(s.draws) * (56*float64(s.chains) + 120) }

// examine finds the exact diagnostics of each name, given the draws of those that are their own originals.
func examine(ctx context.Context, size shape, originals []int, draws func(name int) column) ([]finding, error) {
	names := len(originals)
	room := max(workspaceBytes, MaxMonitorBytes-8*size.total()*names)
	workers := max(1, min(parallel.Threads(), names, int(float64(room)/size.workspace())))
	if err := memory.Check("ranking the draws", int64(workers)*int64(size.workspace())); err != nil {
		return nil, err
	}
	findings, scores := make([]finding, names), normalScores(size.split())
	distinct := distinctNames(originals)
	// A core takes neighbouring names, which share cache lines.
	runs := slices.Collect(slices.Chunk(distinct, min(max(len(distinct)/(4*workers), 1), 32)))
	err := parallel.WorkersOn(workers, len(runs), func() func(int) error {
		w := workspace{size, make([]float64, size.total()), make([]entry, size.total()), make([]entry, size.total()), scores}
		return func(run int) error {
			for _, name := range runs[run] {
				if err := ctx.Err(); err != nil {
					return err
				}
				findings[name] = w.examine(draws(name))
			}
			return nil
		}
	})
	for name, original := range originals {
		findings[name] = findings[original]
	}
	return findings, err
}

// workspace examines one name after another. One sort serves the quantiles, the tails and both kinds of rank.
type workspace struct {
	shape
	x              []float64 // the draws as [half][draw], and then the middle ones of chains of odd length
	sorted, folded []entry
	scores         []float64
}

func (w *workspace) examine(draws column) finding {
	f := unknown()
	w.gather(draws)
	if sumParts(w.x, countNaN) > 0 {
		f.notFinite = true
		return f
	}
	sortInto(w.sorted, w.folded, w.x)
	f.Q5, f.Median, f.Q95 = quantile(w.sorted, 0.05), quantile(w.sorted, 0.5), quantile(w.sorted, 0.95)
	least, most := w.sorted[0].value, w.sorted[len(w.sorted)-1].value
	f.setRange(least, most)
	switch {
	case f.constant:
		return f
	case f.notFinite:
		f.Mean = least + most
	default:
		w.moments(&f, unit(least, most))
		f.outermost = w.outermost(&f)
	}
	if w.draws < fewestDraws {
		return f
	}

	// Each series that is made from the draws takes their place in x.
	x, n := w.x[:w.split()], w.half()
	sorted := w.sorted
	if len(sorted) > len(x) {
		sorted = slices.DeleteFunc(sorted, func(e entry) bool { return e.place >= len(x) })
	}
	rankNormalise(x, sorted, w.scores)
	bulk := centre(x, n)
	f.bulk, f.ESSBulk = bulk.agreement(), bulk.effective(autocovariance(x, n))
	if median := sorted[len(x)/2-1].value/2 + sorted[len(x)/2].value/2; numeric.Finite(median) {
		folded := w.folded[:len(x)]
		fold(folded, sorted, median)
		rankNormalise(x, folded, w.scores)
		f.folded = centre(x, n).agreement()
	}
	f.setRhat()
	f.ESSTail = min(w.quantileESS(sorted, f.Q5), w.quantileESS(sorted, f.Q95))
	return f
}

func countNaN(x []float64) (count float64) {
	for _, value := range x {
		if math.IsNaN(value) {
			count++
		}
	}
	return count
}

// gather copies the draws into x.
func (w *workspace) gather(draws column) {
	n := w.half()
	parallel.Spans(w.halves(), 2*n+1, func(from, to int) {
		for half := from; half < to; half++ {
			first := half/2*w.draws + half%2*(w.draws-n)
			for i := range n {
				w.x[half*n+i] = draws.at(first + i)
			}
		}
	})
	for chain := range w.total() - w.split() {
		w.x[w.split()+chain] = draws.at(chain*w.draws + n)
	}
}

// moments sets the mean, its error and the standard deviation. It spoils x.
func (w *workspace) moments(f *finding, unit float64) {
	count := float64(len(w.x))
	mean := sumParts(w.x, func(part []float64) float64 {
		floats.Scale(1/unit, part)
		return floats.Sum(part)
	}) / count
	// What the deviations add up to corrects for the rounding of the mean.
	residue := sumParts(w.x, func(part []float64) float64 {
		floats.AddConst(-mean, part)
		return floats.Sum(part)
	})
	f.Mean, f.SD = mean*unit, unit*math.Sqrt((sumOfSquares(w.x)-residue*residue/count)/(count-1))
	if w.draws >= fewestDraws {
		x, n := w.x[:w.split()], w.half()
		f.MCSE = f.SD / math.Sqrt(centre(x, n).effective(autocovariance(x, n)))
	}
}

// quantileESS returns the effective sample size of whether a draw is at most a quantile
// (Vehtari et al., 2021, section 4.3). It spoils x.
func (w *workspace) quantileESS(sorted []entry, quantile float64) float64 {
	x, n := w.x[:w.split()], w.half()
	// The opposite series has the same autocovariance, so only the rarer side is marked.
	cut := atMost(sorted, quantile)
	rare := sorted[:cut]
	if cut > len(sorted)/2 {
		rare = sorted[cut:]
	}
	inParts(len(x), func(_, from, to int) { clear(x[from:to]) })
	for _, e := range rare {
		x[e.place] = 1
	}
	return centre(x, n).effective(autocovariance(x, n))
}

// quantile interpolates as NumPy does by default.
func quantile(sorted []entry, p float64) float64 {
	whole, part := math.Modf(p * float64(len(sorted)-1))
	if part == 0 {
		return sorted[int(whole)].value
	}
	return between(sorted[int(whole)].value, sorted[int(whole)+1].value, part)
}

// between goes part of the way from a to b, without overflow, and is exact at both ends.
func between(a, b, part float64) float64 {
	switch {
	case a == b:
		return a
	case math.IsInf(b-a, 0):
		return a*(1-part) + b*part
	case part < 0.5:
		return a + (b-a)*part
	}
	return b - (b-a)*(1-part)
}

// unit is a power of two in which the squares of values in a range neither overflow nor vanish.
func unit(least, most float64) float64 {
	_, exponent := math.Frexp(max(math.Abs(least), math.Abs(most)))
	return math.Ldexp(1, max(-1000, min(1000, exponent)))
}
