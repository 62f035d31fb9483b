package particle

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mote/mote/kernels/lanes"
)

// point is an element of a particle's state, with its weight.
type point struct{ value, weight float64 }

// describe takes the quantiles, clouds and paths from the particles that a job wrote.
func (r *run) describe(c *chunk, job lanes.Job) {
	dim, steps := len(r.model.States), slices.Max(job.Lengths)
	var taken atomic.Int64
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(c.Filters)*steps*dim) {
		group.Go(func() {
			var points []point
			for item := int(taken.Add(1)) - 1; item < len(c.Filters)*steps*dim; item = int(taken.Add(1)) - 1 {
				filter, step, d := item/dim/steps, item/dim%steps, item%dim
				lane := filter * c.team
				if step >= job.Lengths[lane] {
					continue
				}
				points = points[:0]
				for _, start := range job.Streams[cloudSlot].Starts[lane:][:c.team] {
					row := r.clouds[(start+step)*c.each*(dim+1):]
					for k, w := range row[dim*c.each:][:c.each] {
						if x := row[d*c.each+k]; w > 0 && x-x == 0 {
							points = append(points, point{x, w})
						}
					}
				}
				if len(points) > 0 {
					r.describeState(points, c.from+filter, job.Streams[scoreSlot].Starts[lane]+step, d)
				}
			}
		})
	}
	group.Wait()
}

func (r *run) describeState(points []point, filter, row, d int) {
	p, dim, total := &r.result, len(r.model.States), 0.0
	for _, x := range points {
		total += x.weight
	}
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

// reach meets goals exactly, in about linear time: it bins the points, and goes on in the bins where goals lie.
func reach(points []point, goals []goal) {
	const few, bins = 24, 256
	low, high := points[0].value, points[0].value
	for _, x := range points {
		if x.value < low {
			low = x.value
		} else if x.value > high {
			high = x.value
		}
	}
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
	for _, x := range points {
		weights[uint8((x.value-low)*scale)] += x.weight
	}
	var inner [bins][]goal
	for _, g := range goals {
		bin, rest := passing(bins, g.weight, func(i int) float64 { return weights[i] })
		inner[bin] = append(inner[bin], goal{rest, g.value})
	}
	var kept [bins][]point
	for _, x := range points {
		if bin := uint8((x.value - low) * scale); inner[bin] != nil {
			kept[bin] = append(kept[bin], x)
		}
	}
	for bin, goals := range inner {
		if goals != nil {
			reach(kept[bin], goals)
		}
	}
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
