package particle

import (
	"bytes"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
)

// sample is one element of the state in all of a filter's particles. A value with no weight may be NaN.
type sample struct{ values, weights []float64 }

// describe takes the quantiles, clouds and paths from the particles that a job wrote.
func (r *run) describe(g *group, job lanes.Job) error {
	if !r.needsParticles() {
		return nil
	}
	dim, steps := len(r.model.States), slices.Max(job.Lengths)
	return parallel.Workers(len(g.filters)*steps, func() func(int) error {
		s := sample{make([]float64, r.Particles), slices.Repeat([]float64{1}, r.Particles)}
		return func(item int) error {
			filter, lane, step := g.filters[item/steps], item/steps*g.team, item%steps
			for d := 0; d < dim && step < job.Lengths[lane]; d++ {
				for at := 0; at < r.Particles; at += g.perLane {
					row := job.Streams[cloudSlot].Starts[lane+at/g.perLane] + step
					copy(s.values[at:], r.clouds[(row*dim+d)*g.perLane:][:g.perLane])
					if r.task == filtering && d == 0 {
						copy(s.weights[at:], r.weights[row*g.perLane:][:g.perLane])
					}
				}
				r.describeState(s, filter, job.Streams[statusSlot].Starts[lane]+step, d)
			}
			return nil
		}
	})
}

func (r *run) describeState(s sample, filter, row, d int) {
	p, dim := r.result, len(r.model.States)
	at := row*dim + d
	for path, x := range s.values[:r.Paths] {
		p.Paths.At(filter*r.Paths + path)[at-r.status.Offsets[filter]*dim] = x
	}
	if r.Cloud > 0 {
		s.thin(p.Cloud.Values[row*r.Cloud*dim+d:], r.Cloud, dim)
	}
	if n := len(r.Quantiles); n > 0 {
		mean, sd := p.Means.Values[at], math.Sqrt(p.Variances.Values[at])
		s.quantiles(p.Quantiles.Values[at*n:][:n], r.Quantiles, mean-3*sd, mean+3*sd)
	}
}

// thin takes n values at even steps of the running weight, and puts them a stride apart.
func (s sample) thin(dst []float64, n, stride int) {
	spacing, taken := floats.Sum(s.weights)/float64(n), 0
	var running, last float64
	for k, w := range s.weights {
		if w > 0 {
			running += w
			last = s.values[k]
		}
		for ; taken < n && (float64(taken)+0.5)*spacing <= running; taken++ {
			dst[taken*stride] = last
		}
	}
}

// quantiles finds them exactly, in about linear time: it bins the values, and goes on in the bin where each lies.
// It is quickest if most of the weight lies from low to high.
func (s sample) quantiles(dst, probabilities []float64, low, high float64) {
	h := s.histogram(low, high)
	total := floats.Sum(h.totals[:])
	for i, p := range probabilities {
		dst[i] = h.quantile(p * total)
	}
}

// histogram cuts a range evenly. The first and last bins also take all that lies beyond.
type histogram struct {
	sample
	bins   []byte // by value
	totals [math.MaxUint8 + 1]float64
}

func (s sample) histogram(low, high float64) *histogram {
	h := &histogram{sample: s, bins: make([]byte, len(s.values))}
	scale := min(math.MaxUint8/(high/2-low/2), math.MaxFloat64) // Halves cannot overflow.
	for k, x := range s.values {
		bin := min(max(int((x/2-low/2)*scale), 0), math.MaxUint8)
		if x >= high { // int is not defined far above, and a narrow range must still part its ends.
			bin = math.MaxUint8
		}
		h.bins[k] = byte(bin)
	}
	for k, bin := range h.bins {
		h.totals[bin] += s.weights[k]
	}
	return h
}

// quantile returns the least value that has that much weight at or below it, or NaN if none has any weight.
func (h *histogram) quantile(weight float64) float64 {
	bin, rest := 0, weight
	for i, total := range h.totals {
		if total > 0 && (weight > 0 || h.totals[bin] == 0) {
			bin, rest = i, weight
			weight -= total
		}
	}
	var inside sample
	for k := 0; ; k++ {
		skipped := bytes.IndexByte(h.bins[k:], byte(bin))
		if skipped < 0 {
			break
		}
		k += skipped
		if h.weights[k] > 0 && numeric.Finite(h.values[k]) {
			inside = sample{append(inside.values, h.values[k]), append(inside.weights, h.weights[k])}
		}
	}
	if len(inside.values) == 0 {
		return math.NaN()
	}
	low, high := floats.Min(inside.values), floats.Max(inside.values)
	if low == high {
		return low
	}
	return inside.histogram(low, high).quantile(rest)
}
