package eval

import (
	"math"
	"slices"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// index is an int, an array of them, or a range whose ends may be nil.
type index struct {
	single, from, to func(r *Run) scalar
	list             func(r *Run) value
}

// pick is an index once it is known: some positions from 0, which are a list or else count from first.
type pick struct {
	first, count int
	list         []int
	single       bool
	open         scalar // a single index that the parameters decide, or else 0
}

func (p *pick) at(i int) int {
	if p.list != nil {
		return p.list[i]
	}
	return p.first + i
}

func isSingle(x index) bool { return x.single != nil }

func allSingle(indices []index) bool {
	return !slices.ContainsFunc(indices, func(x index) bool { return !isSingle(x) })
}

// indices checks those of a value of some type, and returns the type that they leave.
func (c *checker) indices(e *syntax.Expression, t library.Type) (all []index, result library.Type) {
	if len(e.Args)-1 > t.Rank() {
		e.Failf("%v takes at most %d indices, and this has %d; remove some", t, t.Rank(), len(e.Args)-1)
	}
	end := func(e *syntax.Expression) func(r *Run) scalar {
		if e == nil {
			return nil
		}
		return c.typed(e, intType, "the end of a range").scalar
	}
	result = t
	for k, arg := range e.Args[1:] {
		if arg.Kind == syntax.Range {
			all = append(all, index{from: end(arg.Args[0]), to: end(arg.Args[1])})
			continue
		}
		x := c.expression(arg)
		switch {
		case x.Base != library.Int || x.Arrays > 1:
			arg.Failf("an index must be an int or an array of ints, and this is %v%s", x.Type, conversion(intType, x.Type))
		case x.Arrays == 1:
			all = append(all, index{list: x.value})
			continue
		case k < t.Arrays:
			result.Arrays--
		case result.Base != library.Matrix:
			result.Base = library.Real
		case k == t.Arrays:
			result.Base = library.RowVector
		default:
			result.Base = library.Vector
		}
		all = append(all, index{single: x.scalar})
	}
	return all, result
}

// subject returns what an expression indexes, with all the indices of a chain such as x[i][j].
func (c *checker) subject(e *syntax.Expression) (of expression, all []index, result library.Type) {
	if inner := e.Args[0]; inner.Kind == syntax.Index {
		of, all, result = c.subject(inner)
		if !allSingle(all) {
			of, all = c.selection(inner, of, all, result), nil
		}
	} else {
		of = c.expression(inner)
		result = of.Type
	}
	more, result := c.indices(e, result)
	return of, append(all, more...), result
}

func (c *checker) indexed(e *syntax.Expression) expression {
	of, indices, result := c.subject(e)
	return c.selection(e, of, indices, result)
}

func (c *checker) selection(e *syntax.Expression, of expression, indices []index, result library.Type) expression {
	place := c.place(e.Place)
	general := func(r *Run, v value, picks []pick) (selected value) {
		r.eachChoice(picks, v.Dims, trace.One, func(chosen scalar) { selected = r.choose(chosen, r.selected(v, picks), selected) })
		return selected
	}
	if !result.IsScalar() {
		return ofValue(result, func(r *Run) value {
			v := of.value(r)
			return general(r, v, r.picks(place, indices, v.Dims))
		})
	}
	return ofScalar(result, func(r *Run) scalar {
		v := of.value(r)
		offset, picks := r.offset(place, indices, v.Dims)
		if picks != nil {
			return general(r, v, picks).X[0]
		}
		return v.X[offset]
	})
}

// neutral has the reductions that may take a range whose ends the parameters decide, each with the element that changes nothing.
var neutral = map[string]float64{"sum": 0, "prod": 1, "log_sum_exp": math.Inf(-1), "max": math.Inf(-1), "min": math.Inf(1)}

// padded is [checker.indexed] for the argument of such a reduction. It keeps the elements outside the range, as neutral ones.
func (c *checker) padded(e *syntax.Expression, padding scalar) expression {
	of, indices, result := c.subject(e)
	last := len(indices) - 1
	if last < 0 || len(indices) < of.Rank() || !allSingle(indices[:last]) || indices[last].single != nil || indices[last].list != nil {
		return c.selection(e, of, indices, result)
	}
	whole, place := c.selection(e, of, append(indices[:last:last], index{}), result), c.place(e.Place)
	return ofValue(result, func(r *Run) value {
		v := whole.value(r)
		size := v.Dims[0]
		from, to := r.ends(place, indices[last], size)
		if from.Known() && to.Known() {
			return r.selected(v, []pick{r.rangePick(from.Float(), to.Float(), size)})
		}
		r.speculate(size)
		r.Require(r.Or(r.Less(to, from), r.And(r.AtMost(trace.One, from), r.AtMost(to, trace.Const(float64(size))))), "")
		at := trace.Zero
		return v.Map(func(x scalar) scalar {
			at = r.Add(at, trace.One)
			return r.Select(r.And(r.AtMost(from, at), r.AtMost(at, to)), x, padding)
		})
	})
}

// position returns a known index, counted from 0.
func (r *Run) position(x scalar, size int) int {
	if !(1 <= x.Float() && x.Float() <= float64(size)) {
		r.Rejectf("the index %.0f lies outside 1 to %d; check it against the declared size", x.Float(), size)
	}
	return int(x.Float()) - 1
}

// offset returns the place of the element that single indices name, or their picks if some are not known.
func (r *Run) offset(place int32, indices []index, dims []int) (offset int, picks []pick) {
	first := len(r.scratch)
	for i := range indices {
		x := r.Peek(indices[i].single(r))
		r.scratch = append(r.scratch, x)
	}
	r.At(place)
	given := r.scratch[first:]
	r.scratch = r.scratch[:first]
	if !trace.AllKnown(given) {
		for k, x := range given {
			picks = append(picks, r.singlePick(x, dims[k]))
		}
		return 0, picks
	}
	for k, x := range given {
		offset = offset*dims[k] + r.position(x, dims[k])
	}
	return offset, nil
}

func (r *Run) singlePick(x scalar, size int) pick {
	if x = r.Peek(x); x.Known() {
		return pick{first: r.position(x, size), count: 1, single: true}
	}
	if size == 0 {
		r.Rejectf("this has no elements to index")
	}
	r.Require(r.And(r.AtMost(trace.One, x), r.AtMost(x, trace.Const(float64(size)))), "")
	return pick{count: 1, single: true, open: x}
}

func (r *Run) picks(place int32, indices []index, dims []int) []pick {
	picks := make([]pick, len(indices))
	for k, x := range indices {
		switch {
		case x.single != nil:
			i := x.single(r)
			r.At(place)
			picks[k] = r.singlePick(i, dims[k])
		case x.list != nil:
			list := x.list(r).X
			r.At(place)
			picks[k] = pick{count: len(list), list: make([]int, len(list))}
			for i, s := range list {
				picks[k].list[i] = r.position(trace.Const(r.Known(s)), dims[k])
			}
		default:
			from, to := r.ends(place, x, dims[k])
			picks[k] = r.rangePick(r.Known(from), r.Known(to), dims[k])
		}
	}
	return picks
}

// ends returns those of a range.
func (r *Run) ends(place int32, x index, size int) (from, to scalar) {
	from, to = trace.One, trace.Const(float64(size))
	if x.from != nil {
		from = r.Peek(x.from(r))
	}
	if x.to != nil {
		to = r.Peek(x.to(r))
	}
	r.At(place)
	return from, to
}

func (r *Run) rangePick(from, to float64, size int) pick {
	if to < from {
		return pick{}
	}
	first := r.position(trace.Const(from), size)
	return pick{first: first, count: r.position(trace.Const(to), size) - first + 1}
}

// eachChoice sets the open picks to each of their positions in turn, and gives visit the condition that they have those.
func (r *Run) eachChoice(picks []pick, dims []int, condition scalar, visit func(chosen scalar)) {
	switch {
	case len(picks) == 0:
		visit(condition)
	case picks[0].open == trace.Zero:
		r.eachChoice(picks[1:], dims[1:], condition, visit)
	default:
		r.choices(dims[0])
		for picks[0].first = range dims[0] {
			chosen := r.And(condition, r.Equal(picks[0].open, trace.Const(float64(picks[0].first+1))))
			r.eachChoice(picks[1:], dims[1:], chosen, visit)
		}
	}
}

// selectedDims returns the sizes of what some picks select.
func selectedDims(dims []int, picks []pick) (left []int) {
	for _, p := range picks {
		if !p.single {
			left = append(left, p.count)
		}
	}
	return append(left, dims[len(picks):]...)
}

// runs visits the runs of neighbouring elements that some picks select, in order.
func runs(x []scalar, dims []int, picks []pick, visit func(run []scalar)) {
	each, p := library.Count(dims[1:]), &picks[0]
	if len(picks) == 1 && p.list == nil {
		visit(x[p.first*each:][: p.count*each : p.count*each])
		return
	}
	for i := range p.count {
		item := x[p.at(i)*each:][:each:each]
		if len(picks) == 1 {
			visit(item)
		} else {
			runs(item, dims[1:], picks[1:], visit)
		}
	}
}

// selected shares the elements if they are one run.
func (r *Run) selected(v value, picks []pick) value {
	part := value{Base: v.Base, Dims: selectedDims(v.Dims, picks)}
	for _, field := range v.Fields {
		part.Fields = append(part.Fields, r.selected(field, picks))
	}
	if v.Base == library.Tuple {
		return part
	}
	size := r.Room(part.Dims...)
	runs(v.X, v.Dims, picks, func(run []scalar) {
		if len(run) == size {
			part.X = run
		} else {
			part.X = append(slices.Grow(part.X, size-len(part.X)), run...)
		}
	})
	return part
}

// target is the left side of an assignment: some indices into a view of a variable.
type target struct {
	library.Type
	*binding
	view    func(r *Run) value
	indices []index
	place   int32
}

func (c *checker) target(e *syntax.Expression) target {
	if e.Kind == syntax.Name {
		b := c.lookUp(e)
		if b.readOnly != "" {
			e.Failf("%s is %s, and cannot be assigned to; copy it to a new variable", e.Text, b.readOnly)
		}
		if b.block != c.block {
			e.Failf("%s is of the %v block, and cannot be assigned to here; copy it to a new variable", e.Text, b.block)
		}
		return target{Type: b.Type, binding: b, view: b.read().value, place: c.place(e.Place)}
	}
	if e.Kind != syntax.Index && e.Kind != syntax.Field {
		e.Failf("only a variable, or a part of one, can be assigned to")
	}
	t := c.target(e.Args[0])
	if !allSingle(t.indices) {
		e.Failf("on the left of =, only the last brackets may have a range or an array; join them, as in x[1:3, 2]")
	}
	if e.Kind == syntax.Index {
		more, result := c.indices(e, t.Type)
		t.Type, t.indices, t.place = result, append(t.indices, more...), c.place(e.Place)
		return t
	}
	k, outer := fieldNumber(e, t.Type), t
	t.Type, t.view = t.Fields[k], func(r *Run) value { return outer.view(r).Fields[k] } // The field has the array's indices too.
	return t
}

// store returns what assigns a value to a target.
func (t target) store() func(r *Run, v value) {
	return func(r *Run, v value) {
		view := t.view(r)
		picks, active := r.picks(t.place, t.indices, view.Dims), r.Active
		r.At(t.place)
		if len(picks) > 0 {
			v = clone(v) // It may overlap the target.
		}
		r.eachChoice(picks, view.Dims, active, func(chosen scalar) {
			r.Active = chosen
			r.put(t.slot, view, picks, v)
			r.Active = active
		})
	}
}

// assign returns what assigns an expression to a target.
func (t target) assign(e expression) action {
	store := t.store()
	switch {
	case t.binding.IsScalar():
		return func(r *Run) {
			x := e.scalar(r)
			r.At(t.place)
			r.assign(t.slot, nil, t.Base, x)
		}
	case !t.IsScalar():
		return func(r *Run) { store(r, e.value(r)) }
	}
	return func(r *Run) {
		x, view := e.scalar(r), t.view(r)
		if offset, picks := r.offset(t.place, t.indices, view.Dims); picks == nil {
			r.assign(t.slot, &view.X[offset], t.Base, x)
		} else {
			store(r, library.Number(x))
		}
	}
}

// put gives the elements that some picks select those of a value.
func (r *Run) put(slot int, view value, picks []pick, v value) {
	if dims := selectedDims(view.Dims, picks); !slices.Equal(dims, v.Dims) && library.Count(dims)+library.Count(v.Dims) > 0 {
		r.Rejectf("the left side has the sizes %s, and the right %s; declare it with those", library.Sizes(dims), library.Sizes(v.Dims))
	}
	for k, field := range view.Fields {
		r.put(slot, field, picks, v.Fields[k])
	}
	rest := v.X
	fill := func(run []scalar) {
		for i := range run {
			r.assign(slot, &run[i], view.Base, rest[i])
		}
		rest = rest[len(run):]
	}
	if len(picks) == 0 {
		fill(view.X)
	} else if view.Base != library.Tuple {
		runs(view.X, view.Dims, picks, fill)
	}
}
