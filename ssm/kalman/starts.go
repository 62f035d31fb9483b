package kalman

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// The local maxima of these likelihoods differ in which noises explain the data. So further starts are
// chosen among candidates that share it out in many ways: the likeliest, and then the likeliest that
// is not near one already chosen. A candidate gives each noise a depth from 0, where it alone would
// explain the data, to 1, where it could hardly show. Its other numbers are those of the best start so far.
//
// The counts and distances here were tuned until the trend preset found the best of 14
// starts on all of 5,712 stretches of the M3 competition's monthly series.

// candidates returns the depths of a round's candidates, for that many noises. With loudest, one of each is 0.
// They follow Roberts's additive recurrence, which is even in any number of dimensions.
func candidates(noises, round, least int, loudest bool) [][]float64 {
	// Many maxima lie at a variance of 0, so a sixth of the range is folded onto the depth 1.
	const stretch = 1.2
	n, dim := max(48, least), noises
	if noises <= 2 {
		n = max(16, least)
	}
	if loudest {
		dim--
	}
	ratio := 2.0
	for range 30 {
		ratio = math.Pow(1+ratio, 1/float64(dim+1))
	}
	all := make([][]float64, n)
	for i := range all {
		k := round*n + i
		place := k
		if loudest {
			place /= noises
		}
		for j := range dim {
			_, depth := math.Modf(0.5 + float64(place)*math.Pow(ratio, -float64(j+1)))
			if loudest && place == 0 { // one noise alone
				depth = 1
			}
			all[i] = append(all[i], min(stretch*depth, 1))
		}
		if loudest {
			all[i] = slices.Insert(all[i], k%noises, 0)
		}
	}
	return all
}

// deviation returns that of a noise at a depth. At 1 it is as good as 0.
func (a axis) deviation(depth float64) float64 {
	if depth == 1 {
		return a.unit / 100
	}
	return a.top * math.Pow(a.unit/a.top/2, depth)
}

// setNoises gives a point uncorrelated noises, with the deviations of those depths times a factor.
func (p *problem) setNoises(x, depths []float64, factor float64) {
	for i, c := range p.coordinates {
		if c.isDeviation() {
			x[i], depths = p.place(i, factor*p.axes[i].deviation(depths[0])), depths[1:]
		} else if c.part.isCovariance() {
			x[i] = 0
		}
	}
}

// loudness returns the largest deviation at the best point, as a share of its top. It is small where inputs explain most of the data.
func (p *problem) loudness() float64 {
	most := 1e-12
	for i, c := range p.coordinates {
		if c.isDeviation() {
			most = max(most, math.Abs(p.value(i, p.best.X[i]))/p.axes[i].top)
		}
	}
	return min(most, 1)
}

// screen writes n starts for each of the problems, as [problem][start][coordinate].
func (s *search) screen(ctx context.Context, starts []float64, problems []int, n, round int) error {
	dim, scalable := len(s.coordinates), s.problems[0].scalable
	depths := candidates(s.noises, round, 4*n, scalable)
	each := len(depths)
	owners, points := make([]int, len(problems)*each), make([]float64, len(problems)*each*dim)
	found := scores{costs: make([]float64, len(owners)), squares: make([]float64, len(owners))}
	size := func(p *problem) float64 {
		if scalable {
			return p.loudness()
		}
		return 1
	}
	parallel.Each(len(problems), func(i int) {
		p := s.problems[problems[i]]
		size := size(p)
		for k := range each {
			x := points[(i*each+k)*dim:][:dim]
			owners[i*each+k] = problems[i]
			copy(x, p.best.X)
			p.setNoises(x, depths[k], size)
		}
	})
	if err := s.score(ctx, owners, points, found); err != nil {
		return err
	}
	parallel.Each(len(problems), func(i int) {
		p, costs := s.problems[problems[i]], found.costs[i*each:][:each]
		best, spare := slices.Repeat([]float64{size(p)}, each), float64(p.spare)
		for k, squares := range found.squares[i*each:][:each] {
			// This concentrates the likelihood (D&K §2.10.2). If all the variances are c times as large,
			// the cost is a constant + (spare·log c + squares/c)/2, which is least at c = squares/spare.
			if scalable && squares > 0 && !math.IsInf(costs[k], 1) {
				best[k] *= math.Sqrt(squares / spare)
				costs[k] += (spare*(math.Log(squares/spare)+1) - squares) / 2
			}
		}
		for j, k := range chooseApart(depths, costs, n) {
			x := starts[(i*n+j)*dim:][:dim]
			copy(x, p.best.X)
			p.setNoises(x, depths[k], best[k])
		}
	})
	return nil
}

// chooseApart returns n candidates of low cost, which are apart as far as there are such.
func chooseApart(depths [][]float64, costs []float64, n int) (chosen []int) {
	order := make([]int, len(costs))
	floats.Argsort(costs, order)
	for apart := 0.2; len(chosen) < n; apart /= 2 { // in depth; maxima of real series lie that close
		for _, k := range order {
			near := func(other int) bool {
				return other == k || apart > 0.01 && floats.Distance(depths[k], depths[other], math.Inf(1)) < apart
			}
			if len(chosen) < n && !slices.ContainsFunc(chosen, near) {
				chosen = append(chosen, k)
			}
		}
	}
	return chosen
}

// ladder writes start j of n for columns that share a ProcessScale. Each column may give the
// likelihood a maximum at its own size of noise, so these starts are spread over all sizes.
func (p *problem) ladder(x []float64, j, n, round int) {
	_, shift := math.Modf(0.5 + float64(round)/math.Phi)
	copy(x, p.best.X)
	for i, c := range p.coordinates {
		switch {
		case c.part == ProcessScale:
			x[i] = p.place(i, p.axes[i].deviation((float64(j)+shift)/float64(n)))
		case c.isDeviation():
			x[i] = p.place(i, p.axes[i].top/2)
		case c.part.isCovariance():
			x[i] = 0
		}
	}
}

// countRungs returns how many starts put one at every factor of 5 in the deviation of ProcessScale, up to 32.
// It is 0 unless several columns share one.
func (p *problem) countRungs() int {
	i := slices.Index(p.coordinates, coordinate{part: ProcessScale})
	if i < 0 || len(p.columns) == 1 {
		return 0
	}
	a := p.axes[i]
	return int(min(math.Log(2*a.top/a.unit)/math.Log(5), 31)) + 1
}

// scattered writes a start that owes nothing to the best so far, for a model in whose weights the
// likelihood may have several maxima. The weights are near the given ones, and an offset is the data's mean.
func (p *problem) scattered(x []float64, j, round int) {
	r := rand.New(rand.NewPCG(uint64(j), uint64(round)))
	for i, c := range p.coordinates {
		x[i] = 0
		switch {
		case c.isDeviation():
			x[i] = p.place(i, p.axes[i].deviation(r.Float64()/3))
		case c.part == Observation:
			x[i] = 10 * r.NormFloat64() / math.Sqrt(float64(len(p.states)))
		case c.part == Transition:
			// Halving the given weights leaves room for the change, short of an explosive model.
			x[i] = p.place(i, p.axes[i].origin/2) + 5*(2*r.Float64()-1)/math.Sqrt(float64(len(p.states)))
		case c.part == ObservationOffset:
			mean := mat.NewVecDense(len(p.states), orZeros(p.start.InitialMean, len(p.states)))
			x[i] = p.place(i, p.surveys[c.col].mean-mat.Dot(p.start.Observation.RowView(c.col), mean))
		}
	}
}
