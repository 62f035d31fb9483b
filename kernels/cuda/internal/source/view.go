package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/kernels"
)

// view has a thread for each vector of the result, or a warp where it sums many terms into few.
func (l *lowering) view(k kernels.View) {
	last, repeats := k.Axes[len(k.Axes)-1], 1
	width := widest(4, k.Len, k.Offset, last.Size, last.Stride-1)
	for _, a := range k.Axes[:len(k.Axes)-1] {
		width = widest(width, a.Stride)
	}
	if last.Stride != 1 {
		width = 1
	}
	for _, a := range k.Axes {
		if a.Stride == 0 && k.Scatter {
			repeats *= a.Size
		}
	}
	vectors, team := l.out[0].Len/width, 1
	if repeats >= warpSize && vectors <= kernels.MaxLen/warpSize && (last.Stride == 0 || vectors < 128*l.Processors) {
		team = warpSize
	}
	launched := elementKernel("view", vectors*team, sizes{"Width": width, "Team": team, "Repeats": repeats})
	launched.headers, launched.extra = []string{"view"}, sources(k)
	y := alike(l.addend[0], l.out[0])
	l.launch(launched, spans(l.in[0], y[0]), y[1])
}

// sources writes the two functions of view.cuh that depend on the axes.
func sources(k kernels.View) string {
	var first, term strings.Builder
	if k.Scatter {
		order, repeats := make([]int, len(k.Axes)), 1
		for i := range order {
			order[i] = len(order) - 1 - i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(k.Axes[b].Stride, k.Axes[a].Stride) })
		fmt.Fprintf(&first, "  i -= %d;\n", k.Offset) // Below the offset it wraps round, and so is outside too.
		for _, axis := range order {
			if a := k.Axes[axis]; a.Stride > 0 {
				fmt.Fprintf(&first, "  if (i / %[1]d >= %[2]d) return None;\n  at += i / %[1]d * %[3]d, i %%= %[1]d;\n", a.Stride, a.Size, k.Step(axis))
			} else {
				fmt.Fprintf(&term, " + i / %d %% %d * %d", repeats, a.Size, k.Step(axis))
				repeats *= a.Size
			}
		}
		first.WriteString("  if (i > 0) return None;\n")
	} else {
		fmt.Fprintf(&first, "  at = %d;\n", k.Offset)
		for axis, a := range k.Axes {
			fmt.Fprintf(&first, "  at += i / %d %% %d * %d;\n", k.Step(axis), a.Size, a.Stride)
		}
	}
	return fmt.Sprintf("template <class S> Index firstSource(Index i) {\n  Index at = 0;\n%s  return at;\n}\n"+
		"template <class S> Index repeatedSource(Index i) { return 0%s; }\n", &first, &term)
}

func (l *lowering) unfold(k kernels.Unfold) {
	// Conv.Source is linear in the output's step, but for the halving where that is doubled.
	width, conv := widest(4, k.Channels), k.Conv()
	s := sizes{"Width": width, "Channels": k.Channels, "Length": k.Length, "OutLength": k.OutLength(), "Step": 1, "Border": 1, "Spread": 2}
	if k.Resample != kernels.Up {
		s["Step"], s["Border"], s["Spread"] = conv.Source(1, 0)-conv.Source(0, 0), -conv.Source(0, 0), 1
	}
	launched := elementKernel(k.Name(), l.out[0].Len/width, s)
	launched.headers = []string{"view"}
	l.launch(launched, l.in, l.out...)
}
