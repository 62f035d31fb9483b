package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
)

// describe takes the quantiles, clouds and paths from the particles that a job wrote.
func (r *run) describe(c *chunk, job lanes.Job) {
	const nanoseconds = 2 // for a particle
	dim, steps, even := len(r.model.States), slices.Max(job.Lengths), slices.Repeat([]float64{1}, c.each)
	parallel.Spans(len(c.Filters)*steps*dim, nanoseconds*r.options.Particles, func(from, to int) {
		parts := make(sample, 0, c.team)
		for item := from; item < to; item++ {
			filter, step, d := item/dim/steps, item/dim%steps, item%dim
			lane := filter * c.team
			if step >= job.Lengths[lane] {
				continue
			}
			parts = parts[:0]
			for member, left := 0, r.options.Particles; left > 0; member, left = member+1, left-c.each {
				row := job.Streams[cloudSlot].Starts[lane+member] + step
				p := part{r.clouds[(row*dim+d)*c.each:][:min(left, c.each)], even}
				if r.weights != nil {
					p.weights = r.weights[row*c.each:]
				}
				parts = append(parts, p)
			}
			r.describeState(parts, c.from+filter, job.Streams[scoreSlot].Starts[lane]+step, d)
		}
	})
}

func (r *run) describeState(s sample, filter, row, d int) {
	p, dim := &r.result, len(r.model.States)
	for path, each := 0, len(s[0].values); path < r.Paths; path++ {
		p.Paths.At(filter*r.Paths + path)[(row-r.scores.Offsets[filter])*dim+d] = s[path/each].values[path%each]
	}
	if r.Cloud > 0 {
		s.thin(p.Cloud.Values[row*r.Cloud*dim+d:], r.Cloud, dim)
	}
	if n := len(r.Quantiles); n > 0 {
		mean, sd := r.both.Values[2*row*dim+d], math.Sqrt(r.both.Values[(2*row+1)*dim+d])
		s.quantiles(p.Quantiles.Values[(row*dim+d)*n:][:n], r.Quantiles, mean-3*sd, mean+3*sd)
	}
}
