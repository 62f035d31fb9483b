// Package spread lays independent items, such as draws or points, out as lanes, each of which takes a run of them.
package spread

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// Job is a program, and the lanes that are to run it. Each lane's rows follow those of the one before.
type Job struct {
	*lanes.Program
	// StepsPerItem is about how many steps an item takes, in a program that does not advance at each.
	StepsPerItem int

	lengths, starts []int
	states          []float64
	rows            int
}

// New returns a job with no lanes, in which an item is a step.
func New(p *lanes.Program) *Job { return &Job{Program: p, StepsPerItem: 1} }

// Reset drops the lanes, and makes room for n new ones.
func (j *Job) Reset(n int) {
	j.lengths = slices.Grow(j.lengths[:0], n)
	j.starts = slices.Grow(j.starts[:0], n)
	j.states = slices.Grow(j.states[:0], n*len(j.State))
	j.rows = 0
}

// Add adds a lane of that many rows. It returns the lane's first state, which the caller may change at once.
func (j *Job) Add(rows int) []float64 {
	j.lengths = append(j.lengths, rows)
	j.starts = append(j.starts, j.rows)
	j.states = append(j.states, j.Initial[0]...)
	j.rows += rows
	return j.Lane(j.Lanes() - 1)
}

// Lanes returns how many there are.
func (j *Job) Lanes() int { return len(j.lengths) }

// Rows returns how many all the lanes have.
func (j *Job) Rows() int { return j.rows }

// Lane returns a lane's state, which after a run is its last.
func (j *Job) Lane(i int) []float64 { return j.states[i*len(j.State):][:len(j.State)] }

// Run runs the lanes, with a stream for each of the program's slots.
func (j *Job) Run(ctx context.Context, device lanes.Runner, streams ...[]float64) error {
	job := lanes.Job{Lengths: j.lengths, Passes: []lanes.Pass{{Program: j.Program, Initial: j.states, Final: j.states}}}
	for _, values := range streams {
		job.Streams = append(job.Streams, lanes.Stream{Values: values, Starts: j.starts})
	}
	return lanes.Run(ctx, device, job)
}

// Each runs n items, a row each, on as many lanes as suit the device. begin, unless it is nil, sets up a lane for its first item.
func (j *Job) Each(ctx context.Context, device lanes.Runner, n int, begin func(state []float64, first int), streams ...[]float64) error {
	length := max(lanes.RunLength(device, j.Program, n*j.StepsPerItem)/j.StepsPerItem, 1)
	j.Reset(n/length + 1)
	for first := 0; first < n; first += length {
		state := j.Add(min(length, n-first))
		if begin != nil {
			begin(state, first)
		}
	}
	return j.Run(ctx, device, streams...)
}
