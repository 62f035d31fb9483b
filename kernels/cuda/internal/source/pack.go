package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// job packs one matrix; see pack.cuh.
type job struct {
	from, to                        kernels.Span
	at                              int // the element of to where it starts
	rows, columns, padded, toStride int
	transposed                      bool
	taps                            int
}

// factorBytes is the size of an element that a product reads.
func (t Target) factorBytes() int {
	if t.Precision == kernels.BF16 {
		return 2
	}
	return 4
}

// padded rounds a number of factors up to whole chunks.
func (t Target) padded(n int) int { return numeric.RoundUp(n, chunkBytes/t.factorBytes()) }

// factors returns room for n factors, from reserve or keep.
func (l *lowering) factors(n int, room func(words int) kernels.Span) kernels.Span {
	if kernels.CheckShape(n) != nil {
		l.err = kernels.ErrTooLarge
	}
	s := room(numeric.CeilDiv(n*l.factorBytes(), 4))
	if l.Precision == kernels.BF16 {
		s = narrow(s.Slice(0, n))
	}
	return s
}

// readable returns rows that lie side by side in one tensor or two as a product can read them, packed into one if need be.
func (l *lowering) readable(rows int, widths kernels.Joined, parts [2]kernels.Span) ([]kernels.Span, kernels.Joined) {
	if elementBytes(parts[0]) == l.factorBytes() && widths == (kernels.Joined{l.padded(widths[0]), l.padded(widths[1])}) {
		return alike(parts[:]...), widths
	}
	stride := l.padded(widths.Total())
	packed, at := l.factors(rows*stride, l.reserve), 0
	for side, width := range widths[:widths.Count()] {
		j := job{from: parts[side], to: packed, at: at, rows: rows, columns: width, padded: width, toStride: stride, taps: 1}
		if side == widths.Count()-1 {
			j.padded = stride - at
		}
		l.pack(j)
		at += width
	}
	return alike(packed, kernels.Span{}), kernels.Joined{stride}
}

// transposed packs a matrix as its transpose.
func (l *lowering) transposed(matrix kernels.Span, rows, columns int) kernels.Span {
	stride := l.padded(rows)
	packed := l.factors(columns*stride, l.reserve)
	l.pack(job{from: matrix, to: packed, rows: columns, columns: rows, padded: stride, toStride: stride, transposed: true, taps: 1})
	return packed
}

// packWeights packs weights into n factors. Those that no earlier call changes all share one launch, which comes first.
func (l *lowering) packWeights(weights kernels.Span, n int, jobs []job) kernels.Span {
	early := !slices.ContainsFunc(l.written.within(weights), func(s stretch[bool]) bool { return s.value }) &&
		(len(l.weights) == 0 || l.weights[0].from.Buffer == weights.Buffer)
	packed := l.factors(n, l.keep)
	for i := range jobs {
		jobs[i].from, jobs[i].to = weights, packed
	}
	if early {
		l.weights = append(l.weights, jobs...)
	} else {
		l.pack(jobs...)
	}
	return packed
}

// pack does some jobs in one launch. Their sources are of one type and in one buffer, and so are their results.
func (l *lowering) pack(jobs ...job) {
	const side = 64
	from, to := jobs[0].from, jobs[0].to
	for _, j := range jobs {
		from, to = cover(from, j.from), cover(to, j.to)
	}
	var table strings.Builder
	blocks := 0
	for _, j := range jobs {
		fmt.Fprintf(&table, "    {%d, %d, %d, %d, %d, %d, %d, %v, %d},\n",
			blocks, elementsBetween(from, j.from), elementsBetween(to, j.to)+j.at, j.rows, j.columns, j.padded, j.toStride, j.transposed, j.taps)
		blocks += numeric.CeilDiv(j.rows, side) * numeric.CeilDiv(j.padded, side)
	}
	l.launch(kernel{
		function: "pack", headers: []string{"hardware", "pack"}, blocks: blocks, threads: lineThreads, sharedWords: side * (side + 1), resident: 4,
		sizes: sizes{"Side": side, "Jobs": len(jobs), "TF32": l.Precision == kernels.TF32},
		extra: fmt.Sprintf("template <class S> Job job(Index i) {\n  static constexpr Job table[] = {\n%s  };\n  return table[i];\n}\n", &table),
	}, spans(from), to)
}

func elementsBetween(a, b kernels.Span) int { return (b.Offset - a.Offset) * 4 / elementBytes(a) }

// cover returns the least span that holds two.
func cover(a, b kernels.Span) kernels.Span {
	if b.Offset < a.Offset {
		a, b = b, a
	}
	a.Len = max(a.Len, elementsBetween(a, b)+b.Len)
	return a
}
