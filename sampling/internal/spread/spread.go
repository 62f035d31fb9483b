// Package spread lays independent items, such as draws or points, out as lanes, each of which takes a run of them.
// It also keeps their programs from call to call, since a small job takes far less time than compiling does.
package spread

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// Job is a program, and the lanes that are to run it. Each lane's rows follow those of the one before.
type Job struct {
	*lanes.Program
	// Work is about how many instructions an item takes.
	Work int

	lengths, starts []int
	states          []float64
	rows            int
}

// New returns a job with no lanes, in which an item is a step.
func New(p *lanes.Program) *Job {
	const usualTurns = 4 // of a loop that ends early, whose bound is far more
	if slices.ContainsFunc(p.Code, func(in lanes.Instruction) bool { return in.Op == lanes.OpWhile && in.N > 1 }) {
		return &Job{Program: p, Work: min(p.Cost(), usualTurns*len(p.Code))}
	}
	return &Job{Program: p, Work: p.Cost()}
}

// vector is the most lanes that a core runs at once.
const vector = 8

// Length returns how many of n items a lane should take: few enough for that many lanes, unless
// a vector of those would not be worth waking a thread for.
func (j *Job) Length(n, count int) int {
	const worthAThread = 1 << 17 // instructions
	least, together := worthAThread/j.Work, vector
	if j.Wide {
		least, together = least*vector, 1
	}
	vectors := max(min(count/vector, n/together/max(least, 1)), 1)
	return (n-1)/(vectors*together) + 1
}

// Clear drops the lanes.
func (j *Job) Clear() {
	j.lengths, j.starts, j.states, j.rows = j.lengths[:0], j.starts[:0], j.states[:0], 0
}

// Add adds a lane of that many rows. It returns the lane's first state, which the caller may change at once.
func (j *Job) Add(rows int) []float64 {
	j.lengths, j.starts, j.states = append(j.lengths, rows), append(j.starts, j.rows), append(j.states, j.Initial[0]...)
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
	job := lanes.Job{Lengths: j.lengths, Streams: make([]lanes.Stream, len(streams)), Passes: []lanes.Pass{{Program: j.Program, Initial: j.states, Final: j.states}}}
	for i, values := range streams {
		job.Streams[i] = lanes.Stream{Values: values, Starts: j.starts}
	}
	return lanes.Run(ctx, device, job)
}

// Each runs n items, a row each, on as many lanes as suit the device. begin, unless it is nil, sets up a lane for its first item.
func (j *Job) Each(ctx context.Context, device lanes.Runner, n int, begin func(state []float64, first int), streams ...[]float64) error {
	const turns = 8 // so that threads end together
	const mostOnACPU, shortestOnAGPU = 1 << 16, 32
	count := turns * device.Capacity().Lanes
	length := j.Length(n, count)
	if count > mostOnACPU { // a GPU's threads cost nothing to wake, but each lane's state is sent to it
		length = max(n/count, shortestOnAGPU)
	}
	length |= 1 // which keeps lanes apart in a cache
	j.Clear()
	for first := 0; first < n; first += length {
		if state := j.Add(min(length, n-first)); begin != nil {
			begin(state, first)
		}
	}
	return j.Run(ctx, device, streams...)
}
