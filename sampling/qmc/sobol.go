// Package qmc makes Sobol points, from the direction numbers of Joe and Kuo (2008).
//
// Point i depends only on the seed and i, on any device, and its first coordinates are the same
// however many follow. The order is that of the Gray code, as in SciPy.
package qmc

import (
	"context"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/sobol"
	"github.com/mote/mote/sampling/internal/spread"
)

// The limits of a sequence.
const (
	MaxDim    = 21201
	MaxPoints = 1 << (sobol.Digits - 1)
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
		return fmt.Errorf("%d Sobol points from index %d do not lie between 0 and 2^%d", n, start, sobol.Digits-1)
	}
	return nil
}

// Points returns n points from the index start, as float64 [n, Dim].
func (s Sobol) Points(ctx context.Context, device lanes.Runner, start, n int) (*tensor.Dense, error) {
	if err := s.check(start, n); err != nil {
		return nil, err
	}
	const pastAnyMemory = 1 << 44 // and so the product cannot overflow
	values, err := memory.Result("the array of Sobol points", nil, min(n, pastAnyMemory)*s.Dim)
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
	// A step makes a block of points, which fills whole vectors and cache lines however short a point is.
	const fewestWords, line, long = 64, 8, 512
	size := 1
	for size*s.Dim < fewestWords || size*s.Dim%line != 0 && s.Dim < long {
		size *= 2
	}
	cursor, err := sobol.Sequence(s).Cursor(1, min(start+n+size, MaxPoints))
	if err != nil {
		return err
	}
	blocks := cursor.InBlocks(size)
	block := make([]float64, size*s.Dim)
	job := spread.New(lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) { b.Write(0, blocks.Next(b)) }}, lanes.Many))
	fill := func(dst []float64, first int) error {
		return job.Each(ctx, device, len(dst)/len(block), func(state []float64, at int) { blocks.Seek(state, 0, first+at) }, dst)
	}
	for len(dst) > 0 && err == nil {
		words, skipped := len(dst)/len(block)*len(block), start%size*s.Dim
		if words > 0 && skipped == 0 {
			err = fill(dst[:words], start/size)
		} else {
			err = fill(block, start/size)
			words = copy(dst, block[skipped:])
		}
		dst, start = dst[words:], start+words/s.Dim
	}
	return err
}
