package hmm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/sampleuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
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

// Starts returns models for [Fit] to start from: by clustering a sample of the data, or
// at random for symbols. The order of the series makes no difference.
func Starts(data datasets.Series, f Family) ([]Model, error) {
	f.Emission, f.Components, f.Restarts = cmp.Or(f.Emission, gaussianKind), cmp.Or(f.Components, 1), cmp.Or(f.Restarts, 8)
	if err := cmp.Or(data.Check(),
		config.OneOf("the emission", f.Emission, gaussianKind, poissonKind, categoricalKind),
		config.Within("the number of states", f.States, 1, MaxStates),
		config.Within("the number of components", f.Components, 1, 256),
		config.Within("the number of restarts", f.Restarts, 1, 1024)); err != nil {
		return nil, err
	}
	if f.Emission != gaussianKind && (data.Dim != 1 || f.Components > 1) {
		return nil, fmt.Errorf("a %s emission is of one column, and is no mixture", f.Emission)
	}
	if recur.Observed(data) == 0 {
		return nil, errors.New("there is nothing to fit: every value is missing")
	}
	var counts []float64
	if f.Emission == categoricalKind {
		var err error
		if counts, err = f.frequencies(data); err != nil {
			return nil, err
		}
	}
	n := f.States * f.Components
	s := shape{kind: f.Emission, dim: data.Dim, size: cmp.Or(len(counts), n), correlated: f.correlated(data.Dim)}
	if err := s.checkFitMemory(f.States, f.Restarts, data.Count()); err != nil {
		return nil, err
	}
	order := recur.Canonical(data)
	var all cluster
	for _, c := range columnsOf(data, order) {
		all.means, all.variances = append(all.means, c.mean), append(all.variances, c.variance)
	}
	models := make([]Model, f.Restarts)
	parallel.Each(len(models), func(i int) {
		r := philox.Stream{Seed: f.Seed, Purpose: philox.Restarts, Item: uint32(i)}.Rand()
		models[i].Chain = stickyChain(f.States, []float64{0.8, 0.5}[i%2])
		models[i].Names = f.Names
		if f.Emission == categoricalKind {
			models[i].Emission = f.randomSymbols(r, counts)
		} else {
			models[i].Emission = f.around(all.clusters(r, sample(r, data, order, n), n, i))
		}
	})
	return models, nil
}

func (f Family) correlated(dim int) bool { return f.Emission == gaussianKind && !f.Diagonal && dim > 1 }

// clusters returns n centres among some of c's points, and their variances. So that the starts differ,
// every third is divisive, with 0, 2 or 4 spare clusters,
// and every other k-means stops short of convergence.
func (c cluster) clusters(r *rand.Rand, points [][]float64, n, start int) (centres [][]float64, variances []float64) {
	if start%3 == 1 {
		if centres, variances = c.part(points).divide(r, n, 2*(start/3%3)); centres != nil {
			return centres, variances
		}
	}
	variances = slices.Repeat(c.variances, n)
	floats.Scale(1/float64(n), variances)
	return kMeans(r, filled(points, c.means), c.variances, n, []int{20, 1}[start%2]), variances
}

func stickyChain(k int, stay float64) markov.Chain {
	c := markov.Chain{Start: slices.Repeat([]float64{1 / float64(k)}, k), Transition: mat.NewDense(k, k, slices.Repeat([]float64{(1 - stay) / float64(k)}, k*k))}
	for i := range k {
		c.Transition.Set(i, i, c.Transition.At(i, i)+stay)
	}
	return c
}

func (f Family) frequencies(data datasets.Series) ([]float64, error) {
	counts := make([]float64, len(f.Symbols))
	for _, v := range data.Values {
		switch {
		case math.IsNaN(v):
			continue
		case v != math.Floor(v) || v < 0 || v >= float64(cmp.Or(len(f.Symbols), mostSymbols)):
			return nil, fmt.Errorf("%v is not the number of a symbol", v)
		}
		counts = append(counts, make([]float64, max(int(v)+1-len(counts), 0))...)
		counts[int(v)]++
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

// around returns emissions at the centres, with a variance for each of their values.
func (f Family) around(centres [][]float64, variances []float64) Emission {
	n, dim := len(centres), len(centres[0])
	if f.Emission == poissonKind {
		rates := slices.Concat(centres...)
		for i := range rates {
			rates[i] = max(rates[i], 0.01*float64(i+1)) // a rate of zero could never move
		}
		return Poisson{rates}
	}
	g := Gaussian{Means: mat.NewDense(n, dim, slices.Concat(centres...)), Variances: mat.NewDense(n, dim, variances)}
	if f.Components > 1 {
		g.Weights = mat.NewDense(f.States, f.Components, slices.Repeat([]float64{1 / float64(f.Components)}, n))
	}
	if !f.correlated(dim) {
		return g
	}
	covariances := make([]*mat.Dense, n)
	for c := range covariances {
		covariances[c] = g.covariance(c)
	}
	return Gaussian{Means: g.Means, Covariances: covariances, Weights: g.Weights}
}

// sample returns some thousands of steps, evenly spread.
func sample(r *rand.Rand, data datasets.Series, order []int, clusters int) (points [][]float64) {
	every := 1 + data.Steps()/max(4000, 10*clusters)
	skip := r.IntN(every)
	for _, series := range order {
		for ; skip < data.Len(series); skip += 1 + r.IntN(2*every-1) {
			points = append(points, data.At(series)[skip*data.Dim:][:data.Dim])
		}
		skip -= data.Len(series)
	}
	return points
}

// kMeans returns sorted centres, from the seeding of k-means++ and some rounds of Lloyd's algorithm.
func kMeans(r *rand.Rand, points [][]float64, variances []float64, k, rounds int) [][]float64 {
	nearest, distances := make([]int, len(points)), slices.Repeat([]float64{math.MaxFloat32}, len(points))
	offer := func(c int, centre []float64) {
		for i, point := range points {
			distance := 0.0
			for d, v := range point {
				distance += (v - centre[d]) * (v - centre[d]) / variances[d]
			}
			if distance < distances[i] {
				nearest[i], distances[i] = c, distance
			}
		}
	}
	centres := make([][]float64, k)
	for c := range centres {
		i, ok := sampleuv.NewWeighted(distances, r).Take()
		if !ok { // there are fewer distinct points than centres
			i = r.IntN(len(points))
		}
		centres[c] = slices.Clone(points[i])
		offer(c, centres[c])
	}
	for range rounds {
		counts := make([]float64, k)
		for i, point := range points {
			counts[nearest[i]]++
			for d, v := range point {
				centres[nearest[i]][d] += (v - centres[nearest[i]][d]) / counts[nearest[i]]
			}
			distances[i] = math.MaxFloat32
		}
		for c, centre := range centres {
			offer(c, centre)
		}
	}
	slices.SortFunc(centres, slices.Compare)
	return centres
}
