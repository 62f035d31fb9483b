package cpu

import (
	"slices"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// run is an axis of a copy, with its strides in the result and in the source.
type run struct{ size, to, from int }

// view shares out one axis along which the results differ, so that no two items add to one element.
func (c *compiler) view(k kernels.View) {
	y, x, addend := c.out[0], c.in[0], c.addend[0]
	var runs []run
	for i, a := range k.Axes {
		r := run{a.Size, k.Step(i), a.Stride}
		if k.Scatter {
			r.to, r.from = r.from, r.to
		}
		runs = append(runs, r)
	}
	if k.Scatter {
		if whole := y; addend != whole {
			start := addend
			c.over(k.Len, func(s span) { assign(matrix{whole.Plus(s.first), 0}, matrix{start.Plus(s.first), 0}, 1, s.len) })
		}
		y = y.Plus(k.Offset)
		addend = y
	} else {
		x = x.Plus(k.Offset)
	}
	wanted, cut, items := c.itemsFor(k.Step(-1)), 0, 1
	for i, r := range runs {
		if r.to != 0 && min(r.size, wanted) > items {
			cut, items = i, min(r.size, wanted)
		}
	}
	parts := make([]func(), items)
	for i := range parts {
		s, part := share(runs[cut].size, 1, items, i), slices.Clone(runs)
		part[cut].size = s.len
		to, from := s.first*runs[cut].to, s.first*runs[cut].from
		parts[i] = func() { c.move(part, y.Plus(to), addend.Plus(to), x.Plus(from)) }
	}
	c.parallel(items, func(item int, _ worker) { parts[item]() })
}

// move sets y to x plus any addend, which is laid out as y is.
func (c *compiler) move(runs []run, y, addend, x simd.Addr) {
	switch r := runs[0]; {
	case len(runs) == 1:
		c.moveLine(r, y, addend, x)
	case len(runs) == 2 && addend == 0 && r.from == 1 && min(r.size, runs[1].size) >= simd.Slack/2:
		c.transpose(matrix{y, r.to}, matrix{x, runs[1].from}, runs[1].size, r.size)
	default:
		for i := range r.size {
			c.move(runs[1:], y.Plus(i*r.to), addend.Plus(i*r.to), x.Plus(i*r.from))
		}
	}
}

func (c *compiler) moveLine(r run, y, addend, x simd.Addr) {
	to, added, from := y.Floats((r.size-1)*r.to+1), addend.Floats((r.size-1)*r.to+1), x.Floats((r.size-1)*r.from+1)
	switch adjacent := r.to == 1 && r.from == 1 && r.size >= simd.Slack/2; {
	case adjacent && addend == 0:
		copy(to, from)
	case adjacent:
		c.Add(simd.Binary{Len: r.size, X: addend, Z: x, Y: y})
	case addend == 0:
		for i := range r.size {
			to[i*r.to] = from[i*r.from]
		}
	case r.to == 0:
		sum := float64(added[0])
		for i := range r.size {
			sum += float64(from[i*r.from])
		}
		to[0] = float32(sum)
	default:
		for i := range r.size {
			to[i*r.to] = added[i*r.to] + from[i*r.from]
		}
	}
}

// unfold shares out the steps of the convolution's output or, to fold, of its input.
func (c *compiler) unfold(k kernels.Unfold) {
	y, x, n := c.out[0], c.in[0], k.Channels
	conv, length := k.Conv(), k.OutLength()
	// taps lists those that each step of a series lies under.
	taps := make([][]int, k.Length)
	for i := range 3 * length {
		if step := conv.Source(i/3, i%3); step >= 0 && step < k.Length {
			taps[step] = append(taps[step], i)
		}
	}
	if k.Fold {
		c.overRows(k.Batch*k.Length, 3*n, func(rows span, _ int) {
			for row := rows.first; row < rows.end(); row++ {
				sum, series := y.Plus(row*n), x.Plus(row/k.Length*3*length*n)
				clear(sum.Floats(n))
				for _, tap := range taps[row%k.Length] {
					c.moveLine(run{n, 1, 1}, sum, sum, series.Plus(tap*n))
				}
			}
		})
		return
	}
	c.overRows(k.Batch*length, 3*n, func(rows span, _ int) {
		for row := rows.first; row < rows.end(); row++ {
			series, at := x.Plus(row/length*k.Length*n), row%length
			for tap := range 3 {
				to := y.Plus((3*row + tap) * n).Floats(n)
				if step := conv.Source(at, tap); step >= 0 && step < k.Length {
					copy(to, series.Plus(step*n).Floats(n))
				} else {
					clear(to)
				}
			}
		}
	})
}
