package hmm

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/markov"
)

// Family is the kind of model that [Starts] makes.
type Family struct {
	States int
	// Emission is "gaussian" (the default), "poisson" or "categorical".
	Emission   string
	Diagonal   bool     // Gaussians have variances, and not covariances
	Components int      // more than one makes a mixture of Gaussians
	Symbols    []string // names; without them, the symbols run from 0 to the largest in the data
	Restarts   int      // 0 for 8
	Seed       uint64
	Names      ssm.Names // of the data, which the models keep
}

const mostSymbols = 1 << 20

// Starts returns models for [Fit] to start from: by clustering a sample of the data (section V.C), or
// at random for symbols. The order of the series makes no difference.
func Starts(data datasets.Series, f Family) ([]Model, error) {
	f.Emission = cmp.Or(f.Emission, gaussianKind)
	f.Components = cmp.Or(f.Components, 1)
	f.Restarts = cmp.Or(f.Restarts, 8)
	f.Diagonal = f.Diagonal || data.Dim == 1 || f.Emission == poissonKind
	if err := cmp.Or(data.Check(),
		advice.OneOf("Emission", f.Emission, gaussianKind, poissonKind, categoricalKind),
		advice.Within("States", f.States, 1, MaxStates),
		advice.Within("Components", f.Components, 1, 256),
		advice.Within("Restarts", f.Restarts, 1, 1024)); err != nil {
		return nil, err
	}
	if f.Emission != gaussianKind && f.Components > 1 {
		return nil, fmt.Errorf("a %s emission is no mixture", f.Emission)
	} else if f.Emission == categoricalKind && data.Dim != 1 {
		return nil, fmt.Errorf("a %s emission is of one column", f.Emission)
	}
	observed := recur.Observed(data)
	if observed == 0 {
		return nil, errNoData
	}
	counts, err := f.countSymbols(data)
	if err != nil {
		return nil, err
	}
	n := f.States * f.Components
	s := shape{kind: f.Emission, dim: data.Dim, size: cmp.Or(len(counts), n), correlated: !f.Diagonal}
	if err := s.checkFitMemory(f.States, f.Restarts, data.Count()); err != nil {
		return nil, err
	}
	order := recur.Canonical(data)
	var all cluster
	for _, c := range columnsOf(data, order) {
		all.means = append(all.means, c.mean)
		all.variances = append(all.variances, c.variance)
	}
	models := make([]Model, f.Restarts)
	parallel.Each(len(models), func(i int) {
		r := philox.Stream{Seed: f.Seed, Purpose: philox.Restarts, Item: uint32(i)}.Rand()
		stay := []float64{0.8, 0.5}[i%2]
		if f.Emission == categoricalKind {
			models[i] = Model{stickyChain(f.States, stay), f.randomSymbols(r, counts)}
			models[i].Names = f.Names
		} else {
			points := sample(r, data, order, 1+observed/max(4000, 10*n)) // some thousands are enough to cluster
			models[i] = f.startAt(all.startingClusters(r, points, n, i), stay)
		}
	})
	return models, nil
}

// startingClusters returns n clusters of some of c's points. So that the starts differ, every third is hierarchical,
// with 8, 16 or 24 spare clusters, and every other k-means stops short of convergence.
func (c cluster) startingClusters(r *rand.Rand, points [][]float64, n, start int) []cluster {
	if start%3 == 1 {
		if clusters := c.hierarchical(r, points, n, 8+8*(start/3%3)); len(clusters) == n {
			return clusters
		}
	}
	centres, _ := c.kMeans(r, points, n, []int{20, 1}[start%2])
	variances, clusters := slices.Clone(c.variances), make([]cluster, n)
	floats.Scale(1/float64(n), variances)
	for i, centre := range centres {
		clusters[i] = cluster{means: centre, variances: variances}
	}
	return clusters
}

// stickyChain stays in its state with that probability, and else draws one evenly.
func stickyChain(k int, stay float64) markov.Chain {
	a := mat.NewDense(k, k, slices.Repeat([]float64{(1 - stay) / float64(k)}, k*k))
	for i := range k {
		a.Set(i, i, a.At(i, i)+stay)
	}
	return markov.Chain{Start: slices.Repeat([]float64{1 / float64(k)}, k), Transition: a}
}

// countSymbols returns how often each occurs, if the family has any.
func (f Family) countSymbols(data datasets.Series) ([]float64, error) {
	if f.Emission != categoricalKind {
		return nil, nil
	}
	counts := make([]float64, len(f.Symbols))
	for _, v := range data.Values {
		if isCount(v, float64(cmp.Or(len(f.Symbols), mostSymbols)-1)) {
			counts = append(counts, make([]float64, max(int(v)+1-len(counts), 0))...)
			counts[int(v)]++
		} else if !math.IsNaN(v) {
			return nil, fmt.Errorf("%v is not the number of a symbol", v)
		}
	}
	return counts, nil
}

func (f Family) randomSymbols(r *rand.Rand, counts []float64) Emission {
	p := mat.NewDense(f.States, len(counts), nil)
	for i := range f.States {
		for j, n := range counts {
			p.Set(i, j, n*r.ExpFloat64())
		}
		floats.Scale(1/floats.Sum(p.RawRowView(i)), p.RawRowView(i))
	}
	return Categorical{f.Symbols, p}
}

// startAt returns a model with a state, or a component, for each cluster, in order of their means.
func (f Family) startAt(clusters []cluster, stay float64) Model {
	slices.SortStableFunc(clusters, func(a, b cluster) int { return slices.Compare(a.means, b.means) })
	n, dim := len(clusters), len(clusters[0].means)
	g, rates := Gaussian{Means: mat.NewDense(n, dim, nil), Variances: mat.NewDense(n, dim, nil)}, make([]float64, 0, n*dim)
	for i, c := range clusters {
		g.Means.SetRow(i, c.means)
		g.Variances.SetRow(i, c.variances)
		for _, mean := range c.means {
			rates = append(rates, max(mean, 0.01*float64(i+1))) // A rate of zero could never move.
		}
		if !f.Diagonal {
			g.Covariances = append(g.Covariances, mat.DenseCopyOf(mat.NewDiagDense(dim, c.variances)))
		}
	}
	if !f.Diagonal {
		g.Variances = nil
	}
	if f.Components > 1 {
		g.Weights = mat.NewDense(f.States, f.Components, slices.Repeat([]float64{1 / float64(f.Components)}, n))
	}
	m := Model{stickyChain(f.States, stay), g}
	m.Names = f.Names
	if f.Emission == poissonKind {
		m.Emission = Poisson{rates}
	}
	return m
}

// sample returns about one in every so many of the steps at which something is observed.
func sample(r *rand.Rand, data datasets.Series, order []int, every int) (points [][]float64) {
	skip := r.IntN(every)
	for _, series := range order {
		for point := range slices.Chunk(data.At(series), data.Dim) {
			if floats.Count(math.IsNaN, point) == data.Dim {
				continue
			}
			if skip == 0 {
				points = append(points, point)
				skip = 1 + r.IntN(2*every-1)
			}
			skip--
		}
	}
	return points
}
