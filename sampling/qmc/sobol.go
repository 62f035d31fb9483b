// Package qmc makes Sobol points, from the direction numbers of Joe and Kuo (2008).
//
// [Sobol.Points] stores them. A [Cursor] gives them to a lane program, one at each step, without
// storing any. Point i depends only on the seed and i, on any device, and its first coordinates are
// the same however many follow. The order is that of the Gray code, as in SciPy.
package qmc

import (
	"context"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
)

// The limits of a sequence.
const (
	MaxDim    = 21201
	MaxPoints = 1 << (digits - 1)
)

// Sobol is a sequence of points in the unit cube. Its first 2^m points are a (t, m, Dim)-net, as is each
// later stretch of as many. So counts that are powers of two are the most even, though any count will do.
//
// The sequence gets a random linear matrix scramble and a digital shift. That keeps the nets, and makes
// each point uniform, with coordinates strictly between 0 and 1.
type Sobol struct {
	Dim  int
	Seed uint64
	// Unscrambled gives the published sequence, whose first point is the origin.
	Unscrambled bool
	// Nested follows the scramble with one that is not linear, at some cost in time. An average has the same variance
	// either way. But after a linear scramble alone, most of it lies in rare large errors that a few repeats do not show.
	Nested bool
}

func (s Sobol) check(start, n int) error {
	switch {
	case s.Dim < 1 || s.Dim > MaxDim:
		return fmt.Errorf("a Sobol point has from 1 to %d dimensions, not %d", MaxDim, s.Dim)
	case n < 1:
		return fmt.Errorf("the number of Sobol points must be positive, not %d", n)
	case start < 0 || start > MaxPoints-n:
		return fmt.Errorf("%d Sobol points from index %d do not lie between 0 and 2^%d", n, start, digits-1)
	}
	return nil
}

// Points returns n points from the index start, as float64 [n, Dim].
func (s Sobol) Points(ctx context.Context, device lanes.Runner, start, n int) (*tensor.Dense, error) {
	if err := s.check(start, n); err != nil {
		return nil, err
	}
	const pastAnyMemory = 1 << 44 // and so the product cannot overflow
	values, err := memory.Uncleared("the array of Sobol points", min(n, pastAnyMemory)*s.Dim)
	if err != nil {
		return nil, err
	}
	if err := s.Fill(ctx, device, values, start); err != nil {
		return nil, err
	}
	return tensor.New(tensor.WithShape(n, s.Dim), tensor.WithBacking(values)), nil
}

// Fill is [Sobol.Points] into the caller's memory, which must hold a whole number of points.
func (s Sobol) Fill(ctx context.Context, device lanes.Runner, dst []float64, start int) error {
	n := len(dst) / max(s.Dim, 1)
	if err := s.check(start, n); err != nil {
		return err
	}
	if len(dst) != n*s.Dim {
		return fmt.Errorf("%d numbers are not a whole number of points of %d dimensions", len(dst), s.Dim)
	}
	cursor, err := s.Cursor(1, start+n)
	if err != nil {
		return err
	}
	b := lanes.NewBuilder(1, false)
	b.Unroll, b.Wide = 7, s.Dim > 7 // short points do not fill a vector
	b.Write(0, cursor.Next(b))

	// Threads that share a huge page would each clear it, so a lane fills two if it can.
	const shortestLane, fewestLanes, mostWords = 256, 64, 1 << 19
	length, width := max(shortestLane, min(n/fewestLanes, mostWords/s.Dim)), cursor.StateLen()
	count := (n + length - 1) / length
	lengths, starts, states := make([]int, count), make([]int, count), make([]float64, count*width)
	for lane := range count {
		starts[lane], lengths[lane] = lane*length, min(length, n-lane*length)
		cursor.Seek(states[lane*width:], 0, start+starts[lane])
	}
	return lanes.Run(ctx, device, lanes.Job{
		Lengths: lengths,
		Streams: []lanes.Stream{{Values: dst, Starts: starts}},
		Passes:  []lanes.Pass{{Program: b.Finish(), Initial: states}},
	})
}
