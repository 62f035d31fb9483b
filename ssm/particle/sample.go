package particle

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/parallel"
)

// sample is an element of the state in all of a filter's particles, where their lanes wrote it.
type sample []part

// part has a weight for each value. A value with no weight may be NaN.
type part struct{ values, weights []float64 }

// longRun is about how many values a core takes at once. It is fixed, and so is the order of sums.
const longRun = 1 << 16

// byRuns returns what a task makes of each run of parts.
func byRuns[T any](s sample, task func(sample) T) []T {
	size := max(longRun/len(s[0].values), 1)
	results := make([]T, roundUp(len(s), size)/size)
	parallel.Each(len(results), func(i int) { results[i] = task(s[i*size : min((i+1)*size, len(s))]) })
	return results
}

// thin takes n values at even steps of the running weight, and puts them a stride apart.
func (s sample) thin(dst []float64, n, stride int) {
	var total, sum, last float64
	for _, p := range s {
		total += floats.Sum(p.weights[:len(p.values)])
	}
	taken, next := 0, 0.5*total/float64(n)
	for _, p := range s {
		for k, x := range p.values {
			if p.weights[k] > 0 {
				sum, last = sum+p.weights[k], x
			}
			for ; next <= sum && taken < n; next = (float64(taken) + 0.5) * total / float64(n) {
				dst[taken*stride], taken = last, taken+1
			}
		}
	}
}

// bins cuts a range evenly. The first and last also take all that lies beyond.
type bins struct {
	low, scale float64
	count      int
}

func (s sample) bins(low, high float64) bins {
	const valuesInEach, fewest, most = 12, 8, 2048
	count := min(max(len(s)*len(s[0].values)/valuesInEach, fewest), most)
	return bins{low, float64(count-1) / (high - low), count}
}

// of clamps with masks, since a branch there would often be mispredicted.
func (b bins) of(x float64) int {
	at := (x - b.low) * b.scale
	if !(math.Abs(at) < math.MaxInt32) {
		if at > 0 {
			return b.count - 1
		}
		return 0
	}
	bin := int64(at)
	beyond := bin&^(bin>>63) - int64(b.count-1)
	return b.count - 1 + int(beyond&(beyond>>63))
}

func (s sample) histogram(b bins) []float64 {
	all := byRuns(s, func(run sample) []float64 {
		weights := make([]float64, b.count)
		for _, p := range run {
			for k, w := range p.weights[:len(p.values)] {
				weights[b.of(p.values[k])] += w
			}
		}
		return weights
	})
	for _, weights := range all[1:] {
		floats.Add(all[0], weights)
	}
	return all[0]
}

// goal asks for the least value that has a weight at or below it.
type goal struct {
	weight float64
	value  *float64
}

// quantiles finds them exactly, in about linear time: it bins the values, and goes on in the bins where they lie.
// It is quickest if most of the weight lies from low to high.
func (s sample) quantiles(dst, probabilities []float64, low, high float64) {
	b := s.bins(low, high)
	weights, goals := s.histogram(b), make([]goal, len(dst))
	for i, total := 0, floats.Sum(weights); i < len(goals); i++ {
		goals[i] = goal{probabilities[i] * total, &dst[i]}
	}
	s.reach(goals, b, weights)
}

func (s sample) reach(goals []goal, b bins, weights []float64) {
	inner, wanted := [][]goal{nil}, make([]uint16, b.count) // each bin's place among the inner goals, or 0
	for _, g := range goals {
		bin, rest := passing(weights, g.weight)
		if wanted[bin] == 0 {
			wanted[bin], inner = uint16(len(inner)), append(inner, nil)
		}
		inner[wanted[bin]] = append(inner[wanted[bin]], goal{rest, g.value})
	}
	runs := byRuns(s, func(run sample) []part { return run.sift(b, wanted, len(inner)) })
	for place, goals := range inner {
		var kept part
		for _, run := range runs {
			kept = part{append(kept.values, run[place].values...), append(kept.weights, run[place].weights...)}
		}
		if len(kept.values) > 0 {
			kept.reach(goals)
		}
	}
}

// sift sorts the values that count into n parts, by the number that their bin has. It drops those whose number is 0.
func (s sample) sift(b bins, numbers []uint16, n int) []part {
	const usual = 64
	kept, room := make([]part, n), make([]float64, 2*usual*(n-1))
	for i := range kept[1:] {
		kept[1+i] = part{room[2*i*usual:][:0:usual], room[(2*i+1)*usual:][:0:usual]}
	}
	for _, p := range s {
		for k, x := range p.values {
			if i := numbers[b.of(x)]; i > 0 && p.weights[k] > 0 && !math.IsNaN(x) {
				kept[i] = part{append(kept[i].values, x), append(kept[i].weights, p.weights[k])}
			}
		}
	}
	return kept
}

func (p part) reach(goals []goal) {
	const few = 8
	s, low, high := sample{p}, floats.Min(p.values), floats.Max(p.values)
	if b := s.bins(low, high); len(p.values) > few && b.scale > 0 && !math.IsInf(b.scale, 1) {
		s.reach(goals, b, s.histogram(b))
		return
	}
	if low < high {
		p.sort()
	}
	for _, g := range goals {
		i, _ := passing(p.weights, g.weight)
		*g.value = p.values[i]
	}
}

func (p part) sort() {
	pairs := make([][2]float64, len(p.values))
	for i, x := range p.values {
		pairs[i] = [2]float64{x, p.weights[i]}
	}
	slices.SortFunc(pairs, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	for i, pair := range pairs {
		p.values[i], p.weights[i] = pair[0], pair[1]
	}
}

// passing returns the first of some weights at which their sum reaches a target, or else the
// last that is not zero, and what the earlier ones leave of the target.
func passing(weights []float64, target float64) (at int, rest float64) {
	for i, w := range weights {
		if w > 0 {
			if at, rest = i, target; w >= target {
				break
			}
			target -= w
		}
	}
	return at, rest
}
