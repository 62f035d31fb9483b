package hmm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// k-means measures every distance in the scale of all the data, so it cuts up a broad regime before it
// tells two narrow ones apart. Divisive clustering judges each cluster in its own scale. It always makes
// the split that adds most to the classification likelihood (Celeux and Govaert, 1992):
//
//	Σ over clusters of n·log n - ½ Σ over dimensions of n·log variance

// cluster is some points, in which values may be missing.
type cluster struct {
	points           [][]float64
	means, variances []float64
	score            float64 // its term of the classification likelihood
}

// part returns the cluster of those points. It keeps c's mean and variance where they have none.
func (c cluster) part(points [][]float64) cluster {
	sums, n := newMoments(len(c.means)), float64(len(points))
	for _, point := range points {
		sums.add(point)
	}
	p := cluster{points: points, means: slices.Clone(c.means), variances: slices.Clone(c.variances), score: n * math.Log(n)}
	for d, m := range sums {
		if m.count > 0 {
			p.means[d] = m.mean
		}
		if m.variance() > 0 {
			p.variances[d] = m.variance()
		}
		p.score -= m.count * math.Log(p.variances[d]) / 2
	}
	return p
}

// distance returns the square of that from a centre to a point, in the cluster's deviations.
func (c cluster) distance(centre, point []float64) (sum float64) {
	for d, v := range point {
		if isFinite(v) {
			sum += (v - centre[d]) * (v - centre[d]) / c.variances[d]
		}
	}
	return sum
}

// logDensity returns twice that of a point, weighted by the cluster's size.
func (c cluster) logDensity() func(point []float64) float64 {
	logs, weight := make([]float64, len(c.variances)), 2*math.Log(float64(len(c.points)))
	for d, v := range c.variances {
		logs[d] = math.Log(v)
	}
	return func(point []float64) float64 {
		sum := weight - c.distance(c.means, point)
		for d, v := range point {
			if isFinite(v) {
				sum -= logs[d]
			}
		}
		return sum
	}
}

// split is a cluster in two halves. Its gain is -∞ if one is too small to have a variance.
type split struct {
	halves [2]cluster
	gain   float64
}

func (s split) compare(other split) int { return cmp.Compare(s.gain, other.gain) }

func (c cluster) splitBy(second func(point []float64) bool) split {
	const fewest = 4
	var sides [2][][]float64
	for _, point := range c.points {
		if second(point) {
			sides[1] = append(sides[1], point)
		} else {
			sides[0] = append(sides[0], point)
		}
	}
	if min(len(sides[0]), len(sides[1])) < fewest {
		return split{gain: math.Inf(-1)}
	}
	a, b := c.part(sides[0]), c.part(sides[1])
	return split{[2]cluster{a, b}, a.score + b.score - c.score}
}

// refined moves each point to its likelier half for some rounds, and keeps the result if it is clearly two clusters.
// Halves that overlap would only drain into one.
func (c cluster) refined(s split) split {
	const rounds = 8
	refined := s
	for range rounds {
		if math.IsInf(refined.gain, -1) {
			return s
		}
		a, b := refined.halves[0].logDensity(), refined.halves[1].logDensity()
		before := refined.gain
		refined = c.splitBy(func(point []float64) bool { return b(point) > a(point) })
		if refined.gain == before {
			break
		}
	}
	if penalty := float64(len(c.means)) * math.Log(float64(len(c.points))); refined.gain > max(s.gain, penalty) { // BIC's
		return refined
	}
	return s
}

// bestSplit tries halves that differ in place, by 2-means, and halves that differ in spread.
func (c cluster) bestSplit(r *rand.Rand) split {
	if len(c.points) == 0 {
		return split{gain: math.Inf(-1)}
	}
	whole := filled(c.points, c.means)
	centres := kMeans(r, whole, c.variances, 2, 5)
	byPlace := c.splitBy(func(point []float64) bool { return c.distance(centres[1], point) < c.distance(centres[0], point) })

	middle := make([]float64, len(c.means))
	for d := range middle {
		middle[d] = median(whole, func(point []float64) float64 { return point[d] })
	}
	radius := median(whole, func(point []float64) float64 { return c.distance(middle, point) })
	bySpread := c.splitBy(func(point []float64) bool { return c.distance(middle, point) > radius*(1+tiedBelow) })
	return slices.MaxFunc([]split{c.refined(byPlace), c.refined(bySpread)}, split.compare)
}

func median(points [][]float64, of func(point []float64) float64) float64 {
	values := make([]float64, len(points))
	for i, point := range points {
		values[i] = of(point)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// divide returns the sorted centres of k clusters and their variances, or nil if the points are too few.
// It makes some spare ones and merges them again, which can mend an early split that went wrong.
func (c cluster) divide(r *rand.Rand, k, spare int) (centres [][]float64, variances []float64) {
	clusters, splits := []cluster{c}, []split{c.bestSplit(r)}
	for len(clusters) < k+spare {
		gains := make([]float64, len(splits))
		for i, s := range splits {
			gains[i] = s.gain
		}
		i := floats.MaxIdx(gains)
		if math.IsInf(gains[i], -1) {
			break
		}
		a, b := splits[i].halves[0], splits[i].halves[1]
		clusters = slices.Replace(clusters, i, i+1, a, b)
		splits = slices.Replace(splits, i, i+1, a.bestSplit(r), b.bestSplit(r))
	}
	if len(clusters) < k {
		return nil, nil
	}
	for len(clusters) > k {
		clusters = c.merged(clusters)
	}
	slices.SortFunc(clusters, func(a, b cluster) int { return slices.Compare(a.means, b.means) })
	for _, c := range clusters {
		centres, variances = append(centres, c.means), append(variances, c.variances...)
	}
	return centres, variances
}

// merged joins the two clusters that lose least by it.
func (c cluster) merged(clusters []cluster) []cluster {
	var best cluster
	first, second, least := 0, 0, math.Inf(1)
	for j, b := range clusters {
		for i, a := range clusters[:j] {
			both := c.part(slices.Concat(a.points, b.points))
			if loss := a.score + b.score - both.score; !(loss >= least) {
				best, first, second, least = both, i, j, loss
			}
		}
	}
	clusters[first] = best
	return slices.Delete(clusters, second, second+1)
}

// filled returns the points with means for what is missing.
func filled(points [][]float64, means []float64) [][]float64 {
	whole := make([][]float64, len(points))
	for i, point := range points {
		whole[i] = slices.Clone(point)
		for d, v := range point {
			if !isFinite(v) {
				whole[i][d] = means[d]
			}
		}
	}
	return whole
}
