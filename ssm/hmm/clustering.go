package hmm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/sampleuv"

	"github.com/mote/mote/internal/numeric"
)

// k-means measures every distance in the scale of all the data, so it cuts up a broad regime before it tells two narrow
// ones apart. Hierarchical clustering judges each cluster in its own scale. It bisects the data into too many clusters,
// and then merges those that lose least of the classification likelihood (Celeux and Govaert, 1992; Fraley, 1998):
//
//	Σ over clusters of n·log n - ½ Σ over dimensions of n·log variance

// cluster is the size and the moments of some points, or of what a state emits.
type cluster struct {
	size             float64
	means, variances []float64
}

// part returns the cluster of some of c's points. It keeps c's mean and variance where they have none.
func (c cluster) part(points [][]float64) cluster {
	p := cluster{float64(len(points)), slices.Clone(c.means), slices.Clone(c.variances)}
	for d := range p.means {
		if values := appendFinite(nil, slices.Values(points), d); len(values) > 0 {
			mean, variance := stat.PopMeanVariance(values, nil)
			p.means[d], p.variances[d] = mean, cmp.Or(max(variance, 0), c.variances[d])
		}
	}
	return p
}

// score returns the cluster's term of the classification likelihood.
func (c cluster) score() float64 {
	sum := math.Log(c.size)
	for _, v := range c.variances {
		sum -= math.Log(v) / 2
	}
	return c.size * sum
}

func (c cluster) with(other cluster) cluster {
	both := cluster{size: c.size + other.size}
	share := other.size / both.size
	for d, mean := range c.means {
		apart := other.means[d] - mean
		both.means = append(both.means, mean+share*apart)
		both.variances = append(both.variances, (1-share)*c.variances[d]+share*other.variances[d]+share*(1-share)*apart*apart)
	}
	return both
}

// merge is a pair of clusters, and the likelihood that joining them loses.
type merge struct {
	earlier, later int
	loss           float64
}

func (m merge) compare(other merge) int { return cmp.Compare(m.loss, other.loss) }

func (m merge) apply(clusters []cluster) []cluster {
	fewer := slices.Delete(slices.Clone(clusters), m.later, m.later+1)
	fewer[m.earlier] = clusters[m.earlier].with(clusters[m.later])
	return fewer
}

// cheapestMerges returns each cluster's best merge with an earlier one, the cheapest first.
func cheapestMerges(clusters []cluster) (cheapest []merge) {
	for j := 1; j < len(clusters); j++ {
		var merges []merge
		for i, c := range clusters[:j] {
			merges = append(merges, merge{i, j, c.score() + clusters[j].score() - c.with(clusters[j]).score()})
		}
		cheapest = append(cheapest, slices.MinFunc(merges, merge.compare))
	}
	slices.SortStableFunc(cheapest, merge.compare)
	return cheapest
}

// hierarchical returns k clusters of c's points by way of some spare ones, or fewer if the points are too alike.
func (c cluster) hierarchical(r *rand.Rand, points [][]float64, k, spare int) (clusters []cluster) {
	const fewestSplit = 8 // points, since halves need a few for their variances
	type node struct {
		cluster
		points [][]float64
	}
	for open := []node{{c.part(points), points}}; len(open) > 0; {
		slices.SortStableFunc(open, func(a, b node) int { return cmp.Compare(b.size, a.size) })
		largest := open[0]
		open = open[1:]
		var halves [][][]float64
		if largest.size >= fewestSplit && len(clusters)+len(open)+1 < k+spare {
			_, halves = largest.kMeans(r, largest.points, 2, 5)
		}
		if halves == nil || halves[0] == nil || halves[1] == nil {
			clusters = append(clusters, largest.cluster)
			continue
		}
		open = append(open, node{largest.part(halves[0]), halves[0]}, node{largest.part(halves[1]), halves[1]})
	}
	for len(clusters) > k {
		clusters = cheapestMerges(clusters)[0].apply(clusters)
	}
	return clusters
}

// kMeans returns k centres and the points of each, from the seeding of k-means++ (Arthur and Vassilvitskii, 2007) and some
// rounds of Lloyd's algorithm. Distances are in c's deviations, and leave out what is missing.
func (c cluster) kMeans(r *rand.Rand, points [][]float64, k, rounds int) (centres [][]float64, members [][][]float64) {
	nearest, distances := make([]int, len(points)), slices.Repeat([]float64{math.MaxFloat32}, len(points))
	offer := func(j int) {
		for i, point := range points {
			distance := 0.0
			for d, v := range point {
				if gap := v - centres[j][d]; numeric.Finite(gap) {
					distance += gap * gap / c.variances[d]
				}
			}
			if distance < distances[i] {
				nearest[i], distances[i] = j, distance
			}
		}
	}
	for j := range k {
		i, ok := sampleuv.NewWeighted(distances, r).Take()
		if !ok { // There are fewer distinct points than centres.
			i = r.IntN(len(points))
		}
		centres = append(centres, c.part(points[i:i+1]).means)
		offer(j)
	}
	for round := 0; ; round++ {
		members = make([][][]float64, k)
		for i, point := range points {
			members[nearest[i]] = append(members[nearest[i]], point)
			distances[i] = math.MaxFloat32
		}
		if round == rounds {
			return centres, members
		}
		for j := range k {
			centres[j] = cluster{0, centres[j], c.variances}.part(members[j]).means
			offer(j)
		}
	}
}
