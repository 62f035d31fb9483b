package formula

import (
	"slices"
	"sync"

	"github.com/mote/mote/sampling/internal/graph"
)

// A list joins its parts, so [0, b] has one element more than b. But people also write [0, a + b*x, c + d*x]
// for three columns, with a row for each observation. This file takes a list by rows where nothing
// else can be meant, and refuses it where both readings are open.

type listFacts struct {
	columns *columns // its other reading
	// A number that was reduced from all the rows of some columns is often meant, as in a sum of
	// squares. So it is refused only where it is used as if it had a value for each row.
	pooled  *pooled
	doubted *columns // that a softmax reduces, which is a mistake unless a categorical takes it by rows
}

// columns is the other reading of a list that holds vectors, or of a function of each of its elements.
type columns struct {
	list        *node
	count, rows int  // rows is 0 if the vectors differ in length
	observed    bool // a vector among them has an element for each of some data
	likelihoods bool // each is the log-densities of a vector of data
	numbers     bool // one of them is a single number
	terms       func() []*term
}

type pooled struct {
	of    *columns
	byRow string // what to write instead
}

const adviceOnJoining = "to join the vectors, write append_row(a, b)"

func (c *binder) refuseBothReadings(at *node, byRow string) {
	c.Fail(at.At, "the brackets join vectors that have an element for each row of data; for a result in each row, write %s; %s",
		byRow, adviceOnJoining)
}

// hasRows reports whether a term is a list that may be meant as columns of the data's rows.
func (f *listFacts) hasRows() bool {
	return f.columns != nil && f.columns.observed && f.columns.rows > 0
}

func columnsOf(list *node, parts []argument) *columns {
	cols := &columns{list: list, count: len(parts), rows: 1, likelihoods: true, terms: func() []*term { return terms(parts) }}
	for _, part := range parts {
		cols.observed = cols.observed || part.observed
		cols.likelihoods = cols.likelihoods && part.likelihoods
		switch {
		case part.Size() == 1:
			cols.numbers = true
		case cols.rows == 1:
			cols.rows = part.Size()
		case cols.rows != part.Size():
			cols.rows = 0
		}
	}
	if cols.count == 1 || cols.rows == 1 {
		return nil
	}
	return cols
}

// traceLists passes what is known of lists on to the result of a function of each element, and returns that.
func (c *binder) traceLists(t *term, name string, args []argument) *term {
	result := c.about(t)
	var found *columns
	for _, arg := range args {
		if arg.pooled != nil && t.Size() == 1 {
			result.pooled = arg.pooled
		}
		switch {
		case arg.Size() == 1:
		case arg.columns == nil, found != nil && found.count != arg.columns.count:
			return t // A vector that has the joined length shows that joining was meant.
		case found == nil || arg.columns.observed:
			found = arg.columns
		}
	}
	if found != nil && result.columns == nil {
		result.columns = new(*found)
		result.columns.likelihoods = found.likelihoods && (name == "+" || name == "-")
		result.columns.terms = sync.OnceValue(func() []*term { return c.eachColumn(name, args, found.count) })
	}
	return t
}

func (c *binder) eachColumn(name string, args []argument, count int) (all []*term) {
	for k := range count {
		column := terms(args)
		for i, arg := range args {
			if arg.Size() > 1 {
				column[i] = arg.columns.terms()[k]
			}
		}
		if _, misfits := graph.Broadcast(column...); misfits != nil {
			return slices.Repeat([]*term{c.Failf("the lists have parts of different lengths; %s", adviceOnJoining)}, count)
		}
		all = append(all, c.Call(name, column...))
	}
	return all
}

// acrossRows combines columns by an operation of two, and gives a value for each row.
func (c *binder) acrossRows(name string, columns []*term) *term {
	result := columns[0]
	for _, column := range columns[1:] {
		result = c.Call(name, result, column)
	}
	return result
}

// reduceList is min, max or log_sum_exp of one argument.
func (c *binder) reduceList(call *node, x argument, pair string, whole func(*binder, *term) *term) *term {
	byRow := call.Text + "(a, b, …), without the brackets"
	switch {
	case !x.hasRows():
		return whole(c, x.term)
	case x.columns.likelihoods:
		return c.acrossRows(pair, x.columns.terms())
	case !x.IsData() || pair == "log_sum_exp":
		c.refuseBothReadings(call, byRow)
	}
	t := whole(c, x.term)
	if x.columns.numbers { // as in max([0, x - 5])
		c.about(t).pooled = &pooled{x.columns, byRow}
	}
	return t
}

// pooling is a function of all the elements of its argument, which marks the result if that is a list of rows.
func pooling(f func(c *binder, x *term) *term, byRow string) function {
	return ofVector(func(c *binder, x *term) *term {
		t := f(c, x)
		if c.about(x).hasRows() && !x.IsData() {
			c.about(t).pooled = &pooled{c.about(x).columns, byRow}
		}
		return t
	})
}

// checkPooled refuses a pooled number that meets a vector of its rows, or whose log is taken, as a mixture's would be.
func (c *binder) checkPooled(call *node, args []argument) {
	for _, a := range args {
		hasItsRows := func(b argument) bool { return b.Size() == a.pooled.of.rows }
		if a.pooled != nil && (call.Text == "log" || slices.ContainsFunc(args, hasItsRows)) {
			c.refuseBothReadings(a.pooled.of.list, a.pooled.byRow)
		}
	}
}

// checkRoots refuses finished terms that need too much memory, or that use the joined reading of a doubted list.
func (c *binder) checkRoots(roots ...*term) {
	c.CheckStorage(roots...)
	for _, t := range graph.Reach(roots...) {
		if doubted := c.about(t).doubted; doubted != nil {
			c.refuseBothReadings(doubted.list, "exp(a - log_sum_exp(a, b, …)) for the first chance, and so on")
		}
	}
}

// rowColumns returns a column for each category if a categorical's argument has a row for each outcome, and else nil.
func (c *binder) rowColumns(outcome, p argument) (all []*term) {
	switch n, cols := outcome.Size(), p.columns; {
	case c.Stepping || !outcome.IsData():
	case len(p.Shape) == 2 && p.Shape[0] == n && p.Shape[1] <= graph.MaxChoices:
		return c.matrixColumns(p.term)
	case len(p.Shape) != 1 || cols == nil || n == 1:
	case cols.observed && cols.rows == n:
		return cols.terms()
	case slices.Max(outcome.Values) <= float64(cols.count) && (cols.rows == n || cols.observed && p.Size() > graph.MaxChoices):
		c.refuse(p, "the brackets join their parts into %d categories, but %s has %d rows and at most %d categories; "+
			"for a column of each category, write append_col(a, b, …) of vectors of that length; %s",
			p.Size(), outcome.from.Label(), n, cols.count, adviceOnJoining)
	}
	return all
}

func (c *binder) matrixColumns(matrix *term) (all []*term) {
	rows, cols := matrix.Shape[0], matrix.Shape[1]
	for k := 0; k < cols && c.Err == nil; k++ {
		all = append(all, c.Gather(matrix, shape{rows}, block(graph.Counting[int](0, rows), []int{k}, cols)))
	}
	return all
}

// inRows returns, for each row, the element of the column that its outcome names.
func (c *binder) inRows(outcome argument, columns []*term) *term {
	if _, bad := fromZero(outcome.Values, len(columns)); bad >= 0 {
		return c.refuse(outcome, "%s, but there is a column for each of the categories 1 to %d; number them so, or %s",
			outcome.describe(bad), len(columns), adviceOnJoining)
	}
	chosen := columns[0]
	for k, column := range columns[1:] {
		chosen = c.Choice(c.Call("==", outcome.term, graph.Number(float64(k+2))), column, chosen)
	}
	return c.Expand(chosen, outcome.Shape)
}
