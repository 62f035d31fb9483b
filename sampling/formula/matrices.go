package formula

import (
	"slices"

	"github.com/mote/mote/sampling/internal/graph"
)

// byRow is a function of each row of a matrix, or of a list of columns. pair names the operation on two of those.
func byRow(pair string, ofMatrix func(c *binder, x *term) *term) function {
	return function{usage: "X", bind: func(c *binder, call *node, args []argument) *term {
		switch x := args[0]; {
		case len(x.Shape) == 2:
			return ofMatrix(c, x.term)
		case x.hasRows() && x.columns.rows > 0:
			return c.acrossRows(pair, x.columns.terms())
		default:
			return c.refuse(x, "%s; %s takes a matrix, or a list of columns of one length", x.shaped(), call.Text)
		}
	}}
}

// ofMatrix is a function whose first argument is a matrix.
func ofMatrix(usage string, square bool, f func(c *binder, x *term, args []argument) *term) function {
	return function{usage: usage, bind: func(c *binder, call *node, args []argument) *term {
		if x := args[0]; len(x.Shape) != 2 {
			return c.refuse(x, "%s; %s takes a matrix", x.shaped(), call.Text)
		} else if square && x.Shape[0] != x.Shape[1] {
			return c.refuse(x, "%s; %s takes a square one", x.shaped(), call.Text)
		}
		return f(c, args[0].term, args[1:])
	}}
}

func (c *binder) rowMeans(x *term, _ []argument) *term {
	return c.Call("/", c.SumRows(x), graph.Number(float64(x.Shape[1])))
}

// logShares returns the logarithm of the softmax of each row.
func (c *binder) logShares(x *term) *term {
	if len(x.Shape) < 2 {
		return c.Call("-", x, c.LogSumExp(x))
	}
	return c.Call("-", x, c.Across(c.LogSumExpRows(x), x.Shape))
}

func (c *binder) diagonal(x *term, _ []argument) *term {
	n := x.Shape[0]
	return c.Gather(x, shape{n}, block(graph.Counting[int](0, n), []int{0}, n+1))
}

// scaleRows multiplies each row of a matrix by its element of a vector.
func (c *binder) scaleRows(v, x argument) *term {
	if len(x.Shape) != 2 || !slices.Equal(v.Shape, x.Shape[:1]) {
		return c.refuse(v, "%s, and %s; give a matrix, and a vector with an element for each of its rows", v.shaped(), x.shaped())
	}
	return c.Call("*", c.Across(v.term, x.Shape), x.term)
}

func (c *binder) quadFormDiag(x *term, args []argument) *term {
	rows := c.scaleRows(args[0], c.argument(x, args[0].from))
	if c.Err != nil {
		return rows
	}
	return c.Call("*", rows, c.Down(args[0].term, x.Shape))
}

// repeatRows makes a matrix of n rows that are each a vector.
func (c *binder) repeatRows(_ *node, args []argument) *term {
	v, n := args[0], c.wholeNumber(args[1], "the number of rows", 1, graph.MaxElements)
	if len(v.Shape) != 1 {
		return c.refuse(v, "%s; rep_rows repeats a vector", v.shaped())
	}
	return c.Down(v.term, shape{n, v.Size()})
}
