package regime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/mle"
	"github.com/mote/mote/ssm/internal/recur"
)

// Part is some coefficients that may differ between regimes.
type Part string

// The parts.
const (
	Mean     Part = "mean"
	Weights  Part = "weights"
	AR       Part = "ar"
	Variance Part = "variance"
)

// Family is the kind of model that [Fit] estimates.
type Family struct {
	States, Order int
	Switching     []Part // nil for all
	Restarts      int    // 0 for 16 for each regime after the first
	Seed          uint64
	Names         ssm.Names // of the data, which the model keeps
}

// Estimate is a fitted model. Its regimes are in rising order of the first coefficient that switches.
type Estimate struct {
	Model Model
	ssm.Estimate
}

// Fit estimates one model from all the series together, by BFGS from starts around the fit of a single regime.
func Fit(ctx context.Context, device lanes.Runner, data Data, f Family, limits ssm.Limits) (Estimate, error) {
	const startsForEach = 16 // regime after the first
	c := chart{sizes: sizes{f.States, f.Order, data.Regressors.Dim}}
	f.Restarts = cmp.Or(f.Restarts, startsForEach*max(f.States-1, 1))
	if err := cmp.Or(c.check(), advice.Within("Restarts", f.Restarts, 1, 1024)); err != nil {
		return Estimate{}, err
	}
	windows, err := c.windows(data)
	if err != nil {
		return Estimate{}, err
	}
	var rows [][]float64
	for row := range slices.Chunk(windows.Values, windows.Dim) {
		if !math.IsNaN(row[0]) {
			rows = append(rows, row)
		}
	}
	if err := c.layOut(f); err != nil {
		return Estimate{}, err
	}
	if err := c.centre(rows); err != nil {
		return Estimate{}, err
	}
	defer recur.Keep(device, windows)()
	search := mle.Search{
		Cost: c.cost(c.newScorer(device, windows)), Logarithmic: slices.Repeat([]bool{true}, c.dim), Starts: f.Restarts, Limits: limits,
		Values: func(_ int, x []float64) []float64 { return c.values(x) }, Names: c.names(f.Names.Inputs), Spurious: c.collapsed,
	}
	best, err := c.climb(ctx, search, len(rows), philox.Stream{Seed: f.Seed, Purpose: philox.Restarts}.Rand())
	if err != nil {
		return Estimate{}, err
	} else if best.Stop == ssm.Failed {
		return Estimate{}, errors.New("no start gives the data a likelihood")
	}
	e := Estimate{c.model(c.sorted(best.X)), best.Estimate}
	e.Model.Names = f.Names
	if e.Stop == ssm.Unbounded {
		e.Warnings = append(e.Warnings, advice.Warnf(ssm.Degenerate,
			"from every start, a regime shrank onto a few values: use fewer %v, or leave the variance out of %v",
			advice.Option("States"), advice.Option("Switching")))
	}
	return e, nil
}

// climb searches from scattered starts. While few agree, it goes on from the best maximum with one regime drawn anew.
func (c *chart) climb(ctx context.Context, search mle.Search, steps int, r *rand.Rand) (best mle.Result, err error) {
	const rounds, enough, same = 4, 4, 1e-3
	for round := 0; round < rounds && best.Agreed < min(enough, search.Starts); round++ {
		problem := mle.Problem{Steps: steps}
		for i := range search.Starts {
			x := c.scattered(r)
			if round > 0 {
				x = c.grafted(best.X, x, i%c.regimes)
			}
			problem.Candidates = append(problem.Candidates, x)
		}
		results, err := search.Maximise(ctx, []mle.Problem{problem})
		if err != nil {
			return best, err
		}
		found, gain, starts := results[0], results[0].LogLikelihood-best.LogLikelihood, best.Starts+results[0].Starts
		switch sound, wasSound := found.Stop != ssm.Unbounded, best.Stop != ssm.Unbounded; {
		case round == 0 || sound && !wasSound || sound == wasSound && gain > same:
			best = found
		case math.Abs(gain) <= same:
			best.Agreed += found.Agreed
		}
		best.Starts = starts
	}
	return best, nil
}

// grafted returns a point with the chain and one regime of a fresh one, and the rest of an old one.
func (c *chart) grafted(old, fresh []float64, regime int) []float64 {
	x := slices.Clone(old)
	copy(x, fresh[:c.coefficients[0].at])
	for _, k := range c.coefficients {
		if k.switches() {
			x[k.at+regime] = fresh[k.at+regime]
		}
	}
	return x
}

// chart maps a point to a model. The odds of a move against a stay are the square of a coordinate, so that they can reach 0.
// The other coordinates are distances from the fit of a single regime, in units of the data.
type chart struct {
	sizes
	dim          int
	coefficients []coefficient // μ, β, φ and log σ
	levels       []float64     // the means of the regressors
}

type coefficient struct {
	part           Part
	at, stride     int // in a point, where a stride of 0 shares it among the regimes
	origin, length float64
}

func (c *chart) layOut(f Family) error {
	for _, part := range f.Switching {
		if err := advice.OneOf("Switching", part, Mean, Weights, AR, Variance); err != nil {
			return err
		}
	}
	c.dim = c.regimes * (c.regimes - 1)
	for _, part := range slices.Concat([]Part{Mean}, slices.Repeat([]Part{Weights}, c.regressors), slices.Repeat([]Part{AR}, c.order), []Part{Variance}) {
		k := coefficient{part: part, at: c.dim}
		if f.Switching == nil || slices.Contains(f.Switching, part) {
			k.stride = 1
		}
		c.coefficients, c.dim = append(c.coefficients, k), c.dim+1+k.stride*(c.regimes-1)
	}
	if !slices.ContainsFunc(c.coefficients, coefficient.switches) {
		return advice.Usagef("the model has none of the parts that %v names", advice.Option("Switching"))
	}
	return nil
}

func (k coefficient) switches() bool { return k.stride > 0 }

// regress returns the least-squares weights of the other columns for the first, and the root mean square of what is left.
func regress(rows [][]float64) (weights []float64, rest float64, err error) {
	all := mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	left, width := mat.VecDenseCopyOf(all.ColView(0)), len(rows[0])
	if width > 1 {
		x, sizes := mat.DenseCopyOf(all.Slice(0, len(rows), 1, width)), make([]float64, width-1)
		for j := range sizes {
			sizes[j] = cmp.Or(mat.Norm(x.ColView(j), 2), 1)
		}
		x.Apply(func(_, j int, v float64) float64 { return v / sizes[j] }, x)
		var solved, fitted mat.VecDense
		if solved.SolveVec(x, left) != nil || mat.Cond(x, 2) > 1e10 {
			return nil, 0, errors.New("a regressor is constant, or some regressors or lags determine another")
		}
		fitted.MulVec(x, &solved)
		left.SubVec(left, &fitted)
		weights = solved.RawVector().Data
		floats.Div(weights, sizes)
	}
	return weights, mat.Norm(left, 2) / math.Sqrt(float64(len(rows))), nil
}

// centre fits a single regime to the complete windows: a regression, and then an autoregression of its errors.
func (c *chart) centre(windows [][]float64) error {
	if len(windows) <= c.dim {
		return fmt.Errorf("%d parameters need more than the %d steps that have all their numbers", c.dim, len(windows))
	}
	if err := recur.CheckValues("the data", slices.Concat(windows...)); err != nil {
		return err
	}
	width, rows := 1+c.regressors, make([][]float64, len(windows))
	for i, w := range windows {
		rows[i] = slices.Insert(slices.Clone(w[:width]), 1, 1)
	}
	weights, spread, err := regress(rows)
	if err != nil {
		return err
	} else if !(spread > 1e-13*math.Abs(weights[0])) {
		return errors.New("the values are constant, or the regressors give them exactly")
	}
	for k, weight := range weights {
		c.coefficients[k].origin, c.coefficients[k].length = weight, spread
		if k > 0 {
			level, sd := stat.PopMeanStdDev(column(windows, k), nil)
			c.coefficients[k].length, c.levels = spread/sd, append(c.levels, level)
		}
	}
	for i, w := range windows {
		rows[i] = nil
		for lag := range slices.Chunk(w, width) {
			rows[i] = append(rows[i], lag[0]-weights[0]-floats.Dot(weights[1:], lag[1:]))
		}
	}
	lags, noise, err := regress(rows)
	for k, v := range append(lags, math.Log(max(noise, 1e-9*spread))) {
		c.coefficients[width+k].origin, c.coefficients[width+k].length = v, 0.5
	}
	return err
}

func column(rows [][]float64, k int) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = row[k]
	}
	return values
}

func (c *chart) scattered(r *rand.Rand) []float64 {
	x := make([]float64, c.dim)
	for i := range x {
		if x[i] = 0.7 * r.NormFloat64(); i < c.coefficients[0].at {
			x[i] = math.Sqrt(math.Exp(-4*r.Float64()) / float64(c.regimes-1))
		}
	}
	for _, k := range c.coefficients {
		if !k.switches() {
			x[k.at] /= 10
		}
	}
	return x
}

func (c *chart) transition(x []float64) *mat.Dense {
	transition := mat.NewDense(c.regimes, c.regimes, nil)
	for j := range c.regimes {
		odds := slices.Insert(slices.Clone(x[j*(c.regimes-1):][:c.regimes-1]), j, 1)
		floats.Mul(odds, odds)
		floats.ScaleTo(transition.RawRowView(j), 1/floats.Sum(odds), odds)
	}
	return transition
}

// pivot returns how far the mean falls as a coefficient rises, so that a line turns about the middle of the data.
func (c *chart) pivot(i int) float64 {
	if k := c.coefficients[i]; k.part == Weights && (c.coefficients[0].switches() || !k.switches()) {
		return c.levels[i-1]
	}
	return 0
}

// table returns each regime's coefficients.
func (c *chart) table(x []float64) (regimes [][]float64) {
	for j := range c.regimes {
		own := make([]float64, len(c.coefficients))
		for i, k := range c.coefficients {
			change := k.length * x[k.at+j*k.stride]
			own[i] = k.origin + change
			own[0] -= change * c.pivot(i)
		}
		regimes = append(regimes, own)
	}
	return regimes
}

// stationary solves π·(I - P + 1) = 1. It is NaN if the chain has several.
func stationary(p *mat.Dense) []float64 {
	n, _ := p.Dims()
	var system mat.Dense
	system.Apply(func(_, _ int, v float64) float64 { return 1 - v }, p)
	for i := range n {
		system.Set(i, i, system.At(i, i)+1)
	}
	var pi mat.VecDense
	if pi.SolveVec(system.T(), mat.NewVecDense(n, slices.Repeat([]float64{1}, n))) != nil {
		return slices.Repeat([]float64{math.NaN()}, n)
	}
	chances := pi.RawVector().Data
	for i, v := range chances {
		chances[i] = max(v, 0)
	}
	return chances
}

// words returns what [scorer.score] takes.
func (c *chart) words(x []float64) []float64 {
	transition := c.transition(x)
	return slices.Concat(transition.RawMatrix().Data, slices.Concat(c.table(x)...), stationary(transition))
}

// gradient sets dst to that of the cost at x, from the score by those words. The chain's few coordinates take central differences.
func (c *chart) gradient(dst, x, score []float64) {
	const h = 1e-5
	moves, width := c.regimes*c.regimes, len(c.coefficients)
	clear(dst)
	for j := range moves - c.regimes {
		for _, step := range []float64{h, -h} {
			moved := slices.Clone(x[:moves-c.regimes])
			moved[j] += step
			p := c.transition(moved)
			dst[j] -= (floats.Dot(p.RawMatrix().Data, score[:moves]) + floats.Dot(stationary(p), score[c.modelWords():])) / (2 * step)
		}
	}
	for j := range c.regimes {
		own := score[moves+j*width:]
		for i, k := range c.coefficients {
			dst[k.at+j*k.stride] -= k.length * (own[i] - c.pivot(i)*own[0])
		}
	}
}

func (c *chart) cost(s *scorer) func(ctx context.Context, problems []int, points, costs, gradients []float64) error {
	const lanesAtOnce = 1 << 14
	return func(ctx context.Context, _ []int, points, costs, gradients []float64) error {
		for some := range slices.Chunk(lists.Range(len(costs)), max(lanesAtOnce/s.windows.Count(), 1)) {
			models := make([][]float64, len(some))
			for k, i := range some {
				models[k] = c.words(points[i*c.dim:][:c.dim])
			}
			logLikelihoods, scores, err := s.score(ctx, models)
			if err != nil {
				return err
			}
			for k, i := range some {
				if costs[i] = -logLikelihoods[k]; len(gradients) > 0 {
					c.gradient(gradients[i*c.dim:][:c.dim], points[i*c.dim:], scores[k])
				}
			}
		}
		return nil
	}
}

// collapsed reports whether a regime has under a thousandth of the noise that a single one leaves.
func (c *chart) collapsed(_ int, x []float64) bool {
	k := c.coefficients[len(c.coefficients)-1]
	return k.length*slices.Min(x[k.at:]) < math.Log(1e-3)
}

// sorted returns the table with its regimes in order.
func (c *chart) sorted(x []float64) (*mat.Dense, [][]float64) {
	transition, regimes := c.transition(x), c.table(x)
	order, key := lists.Range(c.regimes), slices.IndexFunc(c.coefficients, coefficient.switches)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(regimes[a][key], regimes[b][key]) })
	var moved mat.Dense
	moved.Apply(func(i, j int, _ float64) float64 { return transition.At(order[i], order[j]) }, transition)
	for _, own := range regimes {
		own[len(own)-1] = math.Exp(2 * own[len(own)-1])
	}
	return &moved, lists.Pick(regimes, order)
}

func (c *chart) model(transition *mat.Dense, regimes [][]float64) (m Model) {
	m.Start, m.Transition = stationary(transition), transition
	m.Means, m.Variances = column(regimes, 0), column(regimes, len(c.coefficients)-1)
	all := mat.NewDense(c.regimes, len(c.coefficients), slices.Concat(regimes...))
	if c.regressors > 0 {
		m.Weights = mat.DenseCopyOf(all.Slice(0, c.regimes, 1, 1+c.regressors))
	}
	if c.order > 0 {
		m.AR = mat.DenseCopyOf(all.Slice(0, c.regimes, 1+c.regressors, 1+c.regressors+c.order))
	}
	return m
}

// values lists the estimates: each coefficient, by regime if it switches, and then the transitions.
func (c *chart) values(x []float64) (values []float64) {
	transition, regimes := c.sorted(x)
	for i, k := range c.coefficients {
		values = append(values, column(regimes, i)[:1+k.stride*(c.regimes-1)]...)
	}
	return append(values, transition.RawMatrix().Data...)
}

func (c *chart) names(regressors []string) (names []string) {
	for i, k := range c.coefficients {
		name := string(k.part)
		switch {
		case k.part == AR:
			name = fmt.Sprint("ar", i-c.regressors)
		case k.part == Weights && i <= len(regressors):
			name = "weight_" + regressors[i-1]
		case k.part == Weights:
			name = fmt.Sprint("weight_", i)
		}
		for j := range c.regimes * k.stride {
			names = append(names, fmt.Sprintf("%s[%d]", name, j))
		}
		if !k.switches() {
			names = append(names, name)
		}
	}
	for at := range c.regimes * c.regimes {
		names = append(names, fmt.Sprintf("p[%d,%d]", at/c.regimes, at%c.regimes))
	}
	return names
}
