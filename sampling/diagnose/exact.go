package diagnose

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/memory"
)

// workspace examines one name after another. One sort serves the quantiles, the tails and both kinds of rank.
type workspace struct {
	shape
	team
	x       []float64 // [half][draw]: the draws, and then each series that is made from them
	middles []float64 // of chains of odd length
	sorted  []entry   // x in order
	sorters []sorter  // by worker
	scores  scores
	bits    []uint64 // a set of places
	ones    []uint32 // and a list of them
}

func newWorkspaces(size shape, count, workers int) ([]*workspace, error) {
	if int64(size.total()) > math.MaxUint32 {
		return nil, fmt.Errorf("%d draws of a name are too many to rank: use a Monitor", size.total())
	}
	const what = "ranking the draws"
	if err := memory.Check(what, int64(count)*int64(size.workspace())); err != nil {
		return nil, err
	}
	all, scores := make([]*workspace, count), newScores(size.split(), newTeam(count*workers, size.split()))
	for i := range all {
		x, err := memory.Floats(what, size.split())
		if err != nil {
			return nil, err
		}
		all[i] = &workspace{
			shape: size, team: newTeam(workers, len(x)), x: x, middles: make([]float64, size.total()-len(x)),
			sorted: make([]entry, len(x)), sorters: make([]sorter, workers), scores: scores,
		}
	}
	return all, nil
}

func (w *workspace) examine(draws column) finding {
	f := unknown()
	if !w.gather(draws) {
		f.notFinite = true
		return f
	}
	w.sort()
	slices.Sort(w.middles)
	f.Q5, f.Median, f.Q95 = w.quantile(0.05), w.quantile(0.5), w.quantile(0.95)
	least, most := w.smallest(0), w.smallest(w.shape.total()-1)
	if f.setRange(least, most); f.constant {
		return f
	}
	if f.notFinite {
		f.Mean = least + most
	} else {
		w.moments(&f, unit(least, most))
	}
	if w.draws < fewestDraws {
		return f
	}
	w.rank()
	bulk := w.centre()
	f.bulk, f.ESSBulk = bulk.agreement(), bulk.effective(w.autocovariance())
	if w.rankFolded() {
		f.folded = w.centre().agreement()
	}
	f.setRhat()
	f.ESSTail = min(w.effectiveAt(f.Q5), w.effectiveAt(f.Q95))
	return f
}

// gather copies the draws into x and middles, and reports whether all are numbers.
func (w *workspace) gather(draws column) bool {
	n, stride := w.half(), draws.stride
	for chain := range w.middles {
		w.middles[chain] = draws.values[(chain*w.draws+n)*stride]
	}
	nans := w.team.total(w.halves(), 1, func(nans []float64, first, end int) {
		for h := first; h < end && n > 0; h++ {
			from, to := draws.values[(h/2*w.draws+h%2*(w.draws-n))*stride:], w.x[h*n:][:n]
			for i := range to {
				if to[i] = from[i*stride]; math.IsNaN(to[i]) {
					nans[0]++
				}
			}
		}
	})
	return nans[0] == 0 && !floats.HasNaN(w.middles)
}

// smallest returns the draw that has k before it in order.
func (w *workspace) smallest(k int) float64 {
	return kth(k, len(w.sorted), len(w.middles),
		func(i int) float64 { return w.sorted[i].value }, func(i int) float64 { return w.middles[i] })
}

// quantile interpolates as NumPy does by default.
func (w *workspace) quantile(p float64) float64 {
	whole, part := math.Modf(p * float64(w.shape.total()-1))
	below := w.smallest(int(whole))
	if part == 0 {
		return below
	}
	return between(below, w.smallest(int(whole)+1), part)
}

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
	if exponent > -200 && exponent < 200 {
		return 1
	}
	return math.Ldexp(1, max(-1000, min(1000, exponent)))
}

// moments sets the mean, its error and the standard deviation. It spoils x.
func (w *workspace) moments(f *finding, unit float64) {
	if unit != 1 {
		floats.Scale(1/unit, w.x)
	}
	raw, n, count := w.centre(), float64(w.half()), float64(w.shape.total())
	mean, squares := n*floats.Sum(raw.means), raw.squares
	for _, x := range w.middles {
		mean += x / unit
	}
	mean /= count
	for _, x := range raw.means {
		squares += n * (x - mean) * (x - mean)
	}
	for _, x := range w.middles {
		squares += (x/unit - mean) * (x/unit - mean)
	}
	f.Mean, f.SD = mean*unit, math.Sqrt(squares/(count-1))*unit
	if w.draws >= fewestDraws {
		f.MCSE = f.SD / math.Sqrt(raw.effective(w.autocovariance()))
	}
}

// centre takes from each half of x its mean.
func (w *workspace) centre() spread {
	n := w.half()
	s := spread{n: n, means: make([]float64, w.halves())}
	s.squares = w.team.total(w.halves(), 1, func(squares []float64, first, end int) {
		for h := first; h < end && n > 0; h++ {
			x := w.x[h*n:][:n]
			s.means[h] = floats.Sum(x) / float64(n)
			floats.AddConst(-s.means[h], x)
			squares[0] += floats.Dot(x, x)
		}
	})[0]
	return s
}

func (w *workspace) autocovariance() func(lag int) float64 {
	return autocovariance(w.team, w.x, w.half())
}
