package formula

import (
	"math"
	"slices"
	"sync"
)

// A list joins its parts, so [0, b] has one element more than b. But people also write [0, a + b*x, c + d*x]
// for three columns, with a row for each observation. This file takes a list by rows where nothing
// else can be meant, and refuses it where both readings are open.

// columns is the other reading of a list that holds vectors, or of a function of each of its elements.
type columns struct {
	list        *node
	count, rows int  // rows is 0 if the vectors differ in length
	observed    bool // a vector among them has an element for each of some data
	likelihoods bool // each is the log-densities of a vector of data
	numbers     bool // one of them is a single number
	terms       func() []*term
}

const adviceOnJoining = "to join the vectors, write append_row(a, b)"

func columnsOf(list *node, parts []*term) *columns {
	cols := &columns{list: list, count: len(parts), rows: 1, likelihoods: true, terms: func() []*term { return parts }}
	for _, part := range parts {
		cols.observed = cols.observed || part.observed
		cols.likelihoods = cols.likelihoods && part.likelihoods
		switch {
		case part.size() == 1:
			cols.numbers = true
		case cols.rows == 1:
			cols.rows = part.size()
		case cols.rows != part.size():
			cols.rows = 0
		}
	}
	if cols.count == 1 || cols.rows == 1 {
		return nil
	}
	return cols
}

// mapped returns the columns that a function makes of these.
func (cols columns) mapped(f func() []*term) *columns {
	cols.terms = sync.OnceValue(f)
	return &cols
}

// eachColumn follows lists through a function of each element. A vector that is no such list has
// the joined length, and so shows that joining was meant.
func (c *binder) eachColumn(name string, args []*term) *columns {
	var found *columns
	for _, arg := range args {
		switch {
		case arg.size() == 1:
		case arg.columns == nil, found != nil && found.count != arg.columns.count:
			return nil
		case found == nil || arg.columns.observed:
			found = arg.columns
		}
	}
	if found == nil {
		return nil
	}
	result := found.mapped(func() (all []*term) {
		for k := range found.count {
			column := slices.Clone(args)
			for i, arg := range args {
				if arg.size() > 1 {
					column[i] = arg.columns.terms()[k]
				}
			}
			if _, misfits := common(column); misfits != nil {
				return slices.Repeat([]*term{c.failed("the lists have parts of different lengths; %s", adviceOnJoining)}, found.count)
			}
			all = append(all, c.do(name, column...))
		}
		return all
	})
	result.likelihoods = found.likelihoods && (name == "+" || name == "-")
	return result
}

// hasRows reports whether a term is a list that may be meant as columns of the data's rows.
func (t *term) hasRows() bool { return t.columns != nil && t.columns.observed && t.columns.rows > 0 }

// acrossRows combines columns by an operation of two, and gives a value for each row.
func (c *binder) acrossRows(name string, columns []*term) *term {
	result := columns[0]
	for _, column := range columns[1:] {
		result = c.do(name, result, column)
	}
	return result
}

// reduceList is min, max or log_sum_exp of one argument. pair names the operation on two numbers.
func (c *binder) reduceList(call *node, x *term, pair string, whole func(*binder, *term) *term) *term {
	switch {
	case !x.hasRows():
		return whole(c, x)
	case x.columns.likelihoods:
		return c.acrossRows(pair, x.columns.terms())
	case !x.isData() || pair == "log_sum_exp":
		return c.failed("%s", x.columns.ambiguity(call.text+"(a, b, …), without the brackets"))
	}
	t := whole(c, x)
	if x.columns.numbers { // as in max([0, x - 5])
		t.pooled = &pooled{x.columns, call.text + "(a, b, …), without the brackets"}
	}
	return t
}

func (cols *columns) ambiguity(byRow string) string {
	return "the brackets join vectors that have an element for each row of data; for a result in each row, write " + byRow + "; " + adviceOnJoining
}

// pooled marks a number that was reduced from all the rows of some columns. That is often meant, as
// in a sum of squares, so it is refused only where it is used as if it had a value for each row.
type pooled struct {
	of    *columns
	byRow string // what to write instead
}

// pooling is a function of all the elements of its argument, which marks the result if that is a list of rows.
func pooling(f func(c *binder, x *term) *term, byRow string) function {
	return ofVector(func(c *binder, x *term) *term {
		t := f(c, x)
		if x.hasRows() && !x.isData() {
			t.pooled = &pooled{x.columns, byRow}
		}
		return t
	})
}

// checkPooled refuses a pooled number that meets a vector of its rows, or whose log is taken, as a mixture's would be.
func (c *binder) checkPooled(call *node, args []argument) {
	for _, a := range args {
		if p := a.pooled; p != nil && (call.text == "log" || slices.ContainsFunc(args, func(b argument) bool { return b.size() == p.of.rows })) {
			c.fail(p.of.list.at, "%s", p.of.ambiguity(p.byRow))
		}
	}
}

// traceLists passes what is known of lists on to the result of a function of each element.
func (c *binder) traceLists(t *term, name string, args []*term) {
	if t.columns == nil {
		t.columns = c.eachColumn(name, args)
	}
	for _, arg := range args {
		if arg.pooled != nil && t.size() == 1 {
			t.pooled = arg.pooled
		}
	}
}

// checkDoubts refuses roots that use the joined reading of a list that only a categorical can settle.
func (g *graph) checkDoubts(roots []*term) {
	for _, t := range reach(roots) {
		if t.doubted != nil {
			g.fail(t.doubted.list.at, "%s", t.doubted.ambiguity("exp(a - log_sum_exp(a, b, …)) for the first chance, and so on"))
		}
	}
}

// rowColumns returns a column for each category if a categorical's argument has a row for each outcome, and else nil.
func (c *binder) rowColumns(outcome, p argument) []*term {
	n, cols := outcome.size(), p.columns
	switch {
	case c.stepping || !outcome.isData():
		return nil
	case len(p.shape) == 2 && p.shape[0] == n && p.shape[1] <= MaxChoices:
		return c.matrixColumns(p.term)
	case len(p.shape) != 1 || cols == nil || n == 1:
		return nil
	case cols.observed && cols.rows == n:
		return cols.terms()
	case slices.Max(outcome.values) <= float64(cols.count) && (cols.rows == n || cols.observed && p.size() > MaxChoices):
		c.refuse(p, "the brackets join their parts into %d categories, but %s has %d rows and at most %d categories; for a column of each category, "+
			"write append_col(a, b, …) of vectors of that length; %s", p.size(), outcome.from.label(), n, cols.count, adviceOnJoining)
	}
	return nil
}

func (c *binder) matrixColumns(matrix *term) (all []*term) {
	for k := range matrix.shape[1] {
		all = append(all, c.pick(matrix, matrix.shape[:1], combined(counting[int](0, matrix.shape[0]), []int{k}, matrix.shape[1])))
	}
	return all
}

// inRows returns, for each row, the element of the column that its outcome names.
func (c *binder) inRows(outcome argument, columns []*term) *term {
	if _, bad := fromZero(outcome.values, len(columns)); bad >= 0 {
		return c.refuse(outcome, "%s, but there is a column for each of the categories 1 to %d; number them so, or %s", outcome.describe(bad), len(columns), adviceOnJoining)
	}
	chosen := columns[0]
	for k, column := range columns[1:] {
		chosen = c.choice(c.do("==", outcome.term, number(float64(k+2))), column, chosen)
	}
	return c.spread(chosen, outcome.shape)
}

// logitsInRows is the log-probability of each outcome, given a column of logits for each category.
func (c *binder) logitsInRows(outcome argument, logits []*term) *term {
	if _, bad := fromZero(outcome.values, len(logits)); bad >= 0 {
		return c.inRows(outcome, logits)
	}
	// Every logit counts in the total, so none can hide a NaN, and the plainer choice will do.
	return c.do("-", c.choose(outcome.term, logits, math.NaN()), c.acrossRows("log_sum_exp", logits))
}

// chancesInRows is the log-probability of each outcome, given a column of chances for each category.
func (c *binder) chancesInRows(outcome argument, chances []*term) *term {
	return c.logIfChances(c.inRows(outcome, chances), c.acrossRows("+", chances), c.acrossRows("fmin", chances))
}

// appendRow joins numbers and vectors, with no other reading.
func (c *binder) appendRow(_ *node, args []argument) *term {
	size := 0
	for _, part := range args {
		if size += part.size(); len(part.shape) > 1 {
			return c.refuse(part, "%s is a matrix; append_row joins numbers and vectors", part.from.label())
		}
	}
	return c.join(shape{size}, terms(args))
}

// appendColumns makes a matrix of columns. A single number fills its column.
func (c *binder) appendColumns(call *node, args []argument) *term {
	if !c.fit(call, args...) {
		return unknown()
	}
	parts := terms(args)
	s, _ := common(parts)
	if len(s) > 1 {
		return c.failed("append_col takes numbers and vectors, and not a matrix; give each column, as X[:, 1]")
	}
	for k, part := range parts {
		parts[k] = c.spread(part, shape{s.size()})
	}
	joined := c.join(shape{len(parts), s.size()}, parts)
	if c.err != nil {
		return unknown()
	}
	t := c.transposed(joined)
	t.columns = columnsOf(call, terms(args))
	return t
}
