package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

const (
	fewestTabulated = 17 // elements; in a shorter vector the data are constants, and fold
	leastSaving     = 4  // instructions an element
)

// tabulate takes out of a function's loop the instructions that depend only on its data, such
// as a density's log y! and its test that y is a count. Their results become further data.
func (g *graph) tabulate(t *term) {
	results := trace(t.op, t.args)
	saving := 0
	visit(results, func(l *line) bool {
		if l.data && len(l.args) > 0 {
			saving++
		}
		return true
	})
	if saving < leastSaving {
		return
	}
	table := tabulator{graph: g, inputs: slices.Clone(t.args), done: map[*line]*line{}}
	for i, l := range results {
		results[i] = table.simplify(l)
	}
	y, partials, original := results[0], results[1:], t.args
	args, needed := inputsOf(results...), inputsOf(y)
	t.name, t.args = "", args
	t.op = func(b *builder, x ...value) value {
		r := replay{b, args, x, map[*line]value{}}
		result := r.of(y)
		var by []value
		var slopes []*line
		for k, arg := range original {
			// What is made after the result has folded out of it.
			if v := slices.Index(args, arg); slices.Contains(needed, arg) && x[v] <= result {
				by, slopes = append(by, x[v]), append(slopes, partials[k])
			}
		}
		return b.Primitive(result, by, func(k int) value { return r.of(slopes[k]) })
	}
}

func inputsOf(lines ...*line) (inputs []*term) {
	visit(lines, func(l *line) bool {
		if l.input != nil && !slices.Contains(inputs, l.input) {
			inputs = append(inputs, l.input)
		}
		return true
	})
	return inputs
}

type tabulator struct {
	*graph
	inputs []*term
	done   map[*line]*line
}

// simplify returns a line that has the same values, and computes nothing from data alone.
func (t *tabulator) simplify(l *line) *line {
	if t.done[l] == nil {
		t.done[l] = t.simplified(l)
	}
	return t.done[l]
}

func (t *tabulator) simplified(l *line) *line {
	switch {
	case len(l.args) == 0:
		return l
	case l.data:
		return t.column(l)
	case l.Op == lanes.OpSelect && l.args[0].data && l.args[1].data:
		test := &line{Instruction: l.Instruction, args: []*line{l.args[0], l.args[1], constantLine(1), constantLine(0)}}
		if holds := t.compute(test).values; !slices.Contains(holds, 0) {
			return t.simplify(l.args[2])
		} else if !slices.Contains(holds, 1) {
			return t.simplify(l.args[3])
		}
	}
	simple := &line{Instruction: l.Instruction}
	for _, arg := range l.args {
		simple.args = append(simple.args, t.simplify(arg))
	}
	return simple
}

// compute counts against none of the graph's limits, since most results are not kept.
func (t *tabulator) compute(l *line) *term {
	args, scratch := inputsOf(l), graph{faults: t.faults, room: MaxElements}
	return scratch.apply("", func(b *builder, x ...value) value { return replay{b, args, x, map[*line]value{}}.of(l) }, args...)
}

// column returns the values of a line as an input: a constant or an earlier one, if it can.
func (t *tabulator) column(l *line) *line {
	same := func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) } // they may be words
	c := t.compute(l)
	if !slices.ContainsFunc(c.values, func(x float64) bool { return !same(x, c.values[0]) }) {
		return constantLine(c.values[0])
	}
	if i := slices.IndexFunc(t.inputs, func(other *term) bool { return slices.EqualFunc(other.values, c.values, same) }); i >= 0 {
		return inputLine(t.inputs[i])
	}
	t.fits(c.size())
	t.inputs = append(t.inputs, c)
	return inputLine(c)
}
