package particle

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// point is an element of a particle's state, with its weight.
type point struct{ value, weight float64 }

// inParallel does n items on at most that many goroutines.
func inParallel(workers, n int, do func(worker, item int)) {
	var taken atomic.Int64
	var group sync.WaitGroup
	work := func(worker int) {
		for item := int(taken.Add(1)) - 1; item < n; item = int(taken.Add(1)) - 1 {
			do(worker, item)
		}
	}
	for worker := 1; worker < min(workers, n); worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
}

// longRun is about how many points a core takes at once. It is fixed, and so is the order of sums.
const longRun = 1 << 16

// byRuns returns what a task makes of each run of that many points.
func byRuns[T any](points []point, size int, task func(from int, run []point) T) []T {
	results := make([]T, roundUp(len(points), size)/size)
	inParallel(runtime.GOMAXPROCS(0), len(results), func(_, i int) { results[i] = task(i*size, points[i*size:min((i+1)*size, len(points))]) })
	return results
}

// sift lets a task shorten each run, and closes the gaps.
func sift(points []point, size int, task func(from int, run []point) []point) []point {
	n := 0
	for _, run := range byRuns(points, size, task) {
		n += copy(points[n:], run)
	}
	return points[:n]
}

// describe takes the quantiles, clouds and paths from the particles that a job wrote.
func (r *run) describe(c *chunk, job lanes.Job) {
	dim, steps := len(r.model.States), slices.Max(job.Lengths)
	items := len(c.Filters) * steps * dim
	workers := min(runtime.GOMAXPROCS(0), items)
	r.rooms = append(r.rooms, make([][]point, max(workers-len(r.rooms), 0))...)
	inParallel(workers, items, func(worker, item int) {
		filter, step, d := item/dim/steps, item/dim%steps, item%dim
		lane := filter * c.team
		if step >= job.Lengths[lane] {
			return
		}
		r.rooms[worker] = slices.Grow(r.rooms[worker], c.team*c.each)
		points := sift(r.rooms[worker][:c.team*c.each], roundUp(longRun, c.each), func(from int, run []point) []point {
			points := run[:0]
			for _, start := range job.Streams[cloudSlot].Starts[lane+from/c.each:][:len(run)/c.each] {
				row := r.clouds[(start+step)*c.each*(dim+1):]
				for k, w := range row[dim*c.each:][:c.each] {
					if x := row[d*c.each+k]; w > 0 && x-x == 0 {
						points = append(points, point{x, w})
					}
				}
			}
			return points
		})
		if len(points) > 0 {
			r.describeState(points, c.from+filter, job.Streams[scoreSlot].Starts[lane]+step, d)
		}
	})
}

func (r *run) describeState(points []point, filter, row, d int) {
	p, dim := &r.result, len(r.model.States)
	total := floats.Sum(byRuns(points, longRun, func(_ int, run []point) (sum float64) {
		for _, x := range run {
			sum += x.weight
		}
		return sum
	}))
	for path, x := range points[:min(r.Paths, len(points))] {
		p.Paths.At(filter*r.Paths + path)[(row-r.scores.Offsets[filter])*dim+d] = x.value
	}
	for i, k, sum := 0, 0, points[0].weight; i < r.Cloud; i++ {
		for ; sum < (float64(i)+0.5)*total/float64(r.Cloud) && k+1 < len(points); sum += points[k].weight {
			k++
		}
		p.Cloud.Values[(row*r.Cloud+i)*dim+d] = points[k].value
	}
	goals := make([]goal, len(r.Quantiles))
	for i, q := range r.Quantiles {
		goals[i] = goal{q * total, &p.Quantiles.Values[(row*dim+d)*len(goals)+i]}
	}
	if len(goals) > 0 {
		reach(points, goals)
	}
}

// goal asks for the least value that has a weight at or below it.
type goal struct {
	weight float64
	value  *float64
}

// reach spoils the points. It meets goals exactly, in about linear time: it bins the points, and goes on in the bins where goals lie.
func reach(points []point, goals []goal) {
	const few, bins = 24, 256
	ends := slices.Concat(byRuns(points, longRun, extremes)...)
	low, high := slices.Min(ends), slices.Max(ends)
	scale := (bins - 1) / (high - low)
	if len(points) <= few || scale == 0 || math.IsInf(scale, 0) {
		if low < high {
			slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.value, b.value) })
		}
		for _, g := range goals {
			i, _ := passing(len(points), g.weight, func(i int) float64 { return points[i].weight })
			*g.value = points[i].value
		}
		return
	}
	var weights [bins]float64
	for _, part := range byRuns(points, longRun, func(_ int, run []point) (weights [bins]float64) {
		for _, x := range run {
			weights[uint8((x.value-low)*scale)] += x.weight
		}
		return weights
	}) {
		floats.Add(weights[:], part[:])
	}
	var inner [bins][]goal
	var wanted [bins]bool
	for _, g := range goals {
		bin, rest := passing(bins, g.weight, func(i int) float64 { return weights[i] })
		inner[bin], wanted[bin] = append(inner[bin], goal{rest, g.value}), true
	}
	var kept [bins][]point
	for _, x := range sift(points, longRun, func(_ int, run []point) []point {
		left := run[:0]
		for _, x := range run {
			if wanted[uint8((x.value-low)*scale)] {
				left = append(left, x)
			}
		}
		return left
	}) {
		bin := uint8((x.value - low) * scale)
		kept[bin] = append(kept[bin], x)
	}
	for bin, goals := range inner {
		if goals != nil {
			reach(kept[bin], goals)
		}
	}
}

func extremes(_ int, run []point) []float64 {
	low, high := run[0].value, run[0].value
	for _, x := range run {
		if x.value < low {
			low = x.value
		} else if x.value > high {
			high = x.value
		}
	}
	return []float64{low, high}
}

// passing returns the first of some weights at which their sum reaches a target, or else the
// last that is not zero, and what the earlier ones leave of the target.
func passing(n int, target float64, weight func(i int) float64) (at int, rest float64) {
	for i := range n {
		if w := weight(i); w > 0 {
			if at, rest = i, target; w >= target {
				break
			}
			target -= w
		}
	}
	return at, rest
}
