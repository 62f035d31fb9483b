//go:build gpu

package cuda

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
)

// mostLaneWords is about the most float64s that the card holds of a job at once.
var mostLaneWords = 1 << 27

func (d *device) Capacity() lanes.Capacity { return lanes.Capacity{Lanes: d.target.Processors << 9} }

// RunLanes sends the lanes to the card a chunk at a time.
func (d *device) RunLanes(ctx context.Context, job lanes.Job) error {
	perStep, perLane, team := 0, 0, max(job.Passes[0].Program.Team, 1)
	for _, s := range job.Slots() {
		perStep += s.Dim
	}
	for _, p := range job.Passes {
		if len(p.Program.Calls) > 0 {
			return errors.New("a Go function cannot run on a GPU: use the CPU, or give a formula")
		}
		perLane += 2 * p.Program.Memory
	}
	for first, end := 0, 0; first < len(job.Lengths); first = end {
		for words := 0; end < len(job.Lengths) && (words < mostLaneWords || end%team != 0); end++ {
			words += perLane + perStep*job.Lengths[end]
		}
		c := &chunk{device: d, Job: job, first: first, count: end - first}
		if err := c.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// chunk is some lanes of a job, laid out in one buffer.
type chunk struct {
	*device
	lanes.Job
	first, count int
	words        int // of float32, laid out so far
	uploads      []transfer
	downloads    []transfer
}

// transfer pairs host memory with a place in the buffer.
type transfer struct {
	host   []float32
	offset int
}

func asWords[T float64 | int64](values []T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(values))), 2*len(values))
}

// reserve returns room for n float64s, in the program's scratch memory.
func (c *chunk) reserve(n int) kernels.Span {
	s := kernels.Span{Offset: c.words, Len: 2 * max(n, 1)}
	c.words += (s.Len + 3) &^ 3
	return s
}

func (c *chunk) upload(host []float32) kernels.Span {
	s := c.reserve(len(host) / 2)
	c.uploads = append(c.uploads, transfer{host, s.Offset})
	return s
}

func (c *chunk) run(ctx context.Context) error {
	operands := source.LaneOperands{Facts: c.upload(asWords(c.layOutStreams()))}
	operands.Rows = kernels.Span{Len: c.words}
	var passes []source.LaneLaunches
	var all [][]source.Launch
	for _, pass := range c.Passes {
		p := pass.Program
		var states []float64
		for lane := range c.count {
			states = append(states, c.First(pass, c.first+lane)...)
		}
		operands.Tables, operands.States = c.upload(asWords(slices.Concat(p.Tables...))), c.upload(asWords(states))
		operands.Memory = operands.States
		if source.LaneWords(p) > 0 {
			operands.Memory = c.reserve(source.LaneWords(p) * c.count)
		}
		if pass.Final != nil {
			c.downloads = append(c.downloads, transfer{asWords(pass.Final[c.first*len(p.State):][:len(states)]), operands.States.Offset})
		}
		l := source.Lanes(p, pass.Reverse, c.count, operands)
		passes = append(passes, l)
		all = append(all, l.Begin, l.Step, l.End)
	}
	program, err := c.prepare(all, c.words)
	if err != nil {
		return err
	}
	defer program.scratch.Close()
	for _, t := range c.uploads {
		if err := program.scratch.Write(t.offset, t.host); err != nil {
			return err
		}
	}
	for _, pass := range passes {
		if err := c.launch(ctx, program, pass); err != nil {
			return err
		}
	}
	for _, t := range c.downloads {
		if err := program.scratch.Read(t.offset, t.host); err != nil {
			return err
		}
	}
	return nil
}

// launch runs a pass.
func (c *chunk) launch(ctx context.Context, p *program, pass source.LaneLaunches) error {
	if pass.Step != nil {
		return launchTeams(ctx, p, pass, slices.Max(c.Lengths[c.first:][:c.count]))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.do(func() error { return p.launch(pass.Begin) })
}

// layOutStreams returns the facts of rows.cuh. Lanes whose rows adjoin or overlap on
// the host are moved as one piece.
func (c *chunk) layOutStreams() []int64 {
	stride := 2 + len(c.Streams)
	facts := append([]int64{int64(c.count), int64(stride)}, make([]int64, c.count*stride)...)
	order := make([]int, c.count)
	for lane := range order {
		order[lane] = lane
		facts[2+lane*stride], facts[3+lane*stride] = int64(c.Lengths[c.first+lane]), int64(c.Model(c.first+lane))
	}
	for i, slot := range c.Slots() {
		stream := c.Streams[i]
		if !stream.Temporary() {
			slices.SortFunc(order, func(a, b int) int { return cmp.Compare(stream.Starts[c.first+a], stream.Starts[c.first+b]) })
		}
		from, to := 0, math.MinInt // the present piece, in the host's words
		flush := func() {
			if to > from {
				t := transfer{offset: c.reserve(to - from).Offset}
				if !stream.Temporary() {
					t.host = asWords(stream.Values[from:to])
				}
				c.move(t, slot)
			}
		}
		for _, lane := range order {
			start := max(to, 0)
			if !stream.Temporary() {
				start = stream.Starts[c.first+lane] * slot.Dim
			}
			if start > to {
				flush()
				from = start
			}
			to = max(to, start+c.Lengths[c.first+lane]*slot.Dim)
			facts[2+lane*stride+2+i] = int64(c.words/2 + start - from)
		}
		flush()
	}
	return facts
}

func (c *chunk) move(t transfer, slot lanes.Slot) {
	if slot.Read {
		c.uploads = append(c.uploads, t)
	}
	if slot.Written {
		c.downloads = append(c.downloads, t)
	}
}
