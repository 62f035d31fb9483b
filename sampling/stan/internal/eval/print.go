package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// message is the arguments of print or reject: some values, with a string before each and after the last.
type message struct {
	strings []string
	args    []expression
	place   int32
}

func (c *checker) message(e *syntax.Expression) message {
	m := message{strings: []string{""}, place: c.place(e.Place)}
	for _, arg := range e.Args {
		if arg.Kind == syntax.String {
			m.strings[len(m.args)] += arg.Text
		} else {
			m.strings, m.args = append(m.strings, ""), append(m.args, c.expression(arg))
		}
	}
	return m
}

// values returns copies, which are known wherever they can be.
func (m message) values(r *Run) []value {
	values := r.values(m.args)
	for i, v := range values {
		values[i] = zip(v, v, func(x, _ scalar) scalar { return r.Peek(x) })
	}
	r.At(m.place)
	return values
}

func (m message) text(values []value) string {
	text := m.strings[0]
	for i, v := range values {
		text += written(v) + m.strings[i+1]
	}
	return text
}

func written(v value) string {
	var parts []string
	switch {
	case len(v.Dims) > 0:
		for i := range v.Dims[0] {
			parts = append(parts, written(v.Item(i)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case v.Base == library.Tuple:
		for _, field := range v.Fields {
			parts = append(parts, written(field))
		}
		return "(" + strings.Join(parts, ",") + ")"
	case !v.X[0].Known():
		return "…"
	case v.Base == library.Int:
		return strconv.FormatFloat(v.X[0].Float(), 'f', 0, 64)
	}
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(v.X[0].Float(), 'g', 6, 64)), "+")
}

// print writes at once what is known. Anything else is written by a call to Go, each time that the graph is computed.
func (c *checker) print(e *syntax.Expression) action {
	m := c.message(e)
	return func(r *Run) {
		values := m.values(r)
		x := []scalar{r.Active, r.Effect} // The last effect comes first, which keeps the lines in order.
		var shapes []any
		for _, v := range values {
			elements(v, func(_ library.Base, element *scalar) { x = append(x, *element) })
			shapes = append(shapes, v.Dims, len(x))
		}
		switch write := r.print; {
		case write == nil:
		case trace.AllKnown(x):
			write(m.text(values))
		default:
			record := func(b *lanes.Builder, _ *lanes.Random, args []lanes.Array) lanes.Array {
				done := b.Call(args[0], 1, func(in, _ []float64) {
					if in[0] != 0 {
						write(m.text(withElements(values, in[2:])))
					}
				})
				return b.Scalar(b.Detach(done.Get(lanes.I(0))))
			}
			key := [2]any{m.place, fmt.Sprint(shapes)}
			r.Effect = r.Run(trace.Kernel{Key: key, Outputs: 1, Impure: true, Record: record}, trace.Row(x...))[0]
		}
	}
}

func withElements(values []value, x []float64) []value {
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = clone(v)
		elements(values[i], func(_ library.Base, element *scalar) { *element, x = trace.Const(x[0]), x[1:] })
	}
	return values
}
