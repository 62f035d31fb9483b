package eval

// A variable's elements go out in two orders. Its free numbers take the items of an array with the last index running fastest,
// and each matrix by column. Its draws have the first index running fastest throughout, as CmdStan's files do.

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// part is a variable that is no tuple, or one field of one tuple.
type part struct {
	*shape
	value value
	name  string
}

// elementName names an element, or an item of an array that has those sizes, by its place in memory.
func elementName(name string, dims []int, i int) string {
	if len(dims) == 0 {
		return name
	}
	indices := make([]string, len(dims))
	for k, size := range slices.Backward(dims) {
		indices[k], i = strconv.Itoa(i%size+1), i/size
	}
	return name + "[" + strings.Join(indices, ",") + "]"
}

// item returns the i-th item of an array of that many dimensions.
func item(v value, dims []int, i int) value {
	for k := range dims {
		each := library.Count(dims[k+1:])
		v, i = v.Item(i/each), i%each
	}
	return v
}

// firstFastest returns the place in memory of the i-th element, when the first index runs fastest.
func firstFastest(dims []int, i int) (at int) {
	for _, size := range dims {
		at, i = at*size+i%size, i/size
	}
	return at
}

func inMemory(_ []int, i int) int { return i }

// each visits the parts, with the items of an array of tuples in some order.
func (p part) each(order func(dims []int, i int) int, visit func(p part)) {
	if p.Base != library.Tuple {
		visit(p)
		return
	}
	dims := p.value.Dims
	for i := range library.Count(dims) {
		tuple := item(p.value, dims, order(dims, i))
		for k, field := range p.fields {
			part{field, tuple.Fields[k], elementName(p.name, dims, order(dims, i)) + "." + strconv.Itoa(k+1)}.each(order, visit)
		}
	}
}

// update visits the parts of a variable, and keeps the changes to their elements.
func (r *Run) update(v *Variable, order func(dims []int, i int) int, visit func(p part)) {
	all := v.get(r)
	r.At(v.place)
	part{v.shape, all, v.Name}.each(order, visit)
	r.slot(v.slot).set(all)
}

// named puts a name before the message of a rejection.
func named(name func() string) {
	switch fault := recover().(type) {
	case nil:
	case library.Rejection:
		panic(library.Rejection(name()+" ") + fault)
	default:
		panic(fault)
	}
}

// items visits the vectors or matrices of a constrained part.
func (p part) items(visit func(item value)) {
	dims, i := p.value.Dims[:p.Arrays], 0
	defer named(func() string { return elementName(p.name, dims, i) })
	for ; i < library.Count(dims); i++ {
		visit(item(p.value, dims, i))
	}
}

// bounded visits the elements of any other part in the order of its free numbers.
func (r *Run) bounded(v *Variable, p part, visit func(x *scalar, b library.Bounds)) {
	bounds, inner, at := p.boundsOf(r, v.place, p.value), p.value.Dims[p.Arrays:], 0
	defer named(func() string { return elementName(p.name, p.value.Dims, at) })
	each := library.Count(inner)
	for i := range p.value.X {
		at = i - i%each + firstFastest(inner, i%each)
		visit(&p.value.X[at], bounds(at))
	}
}

// check rejects a variable that breaks its constraints.
func (r *Run) check(v *Variable) {
	r.update(v, inMemory, func(p part) {
		if p.constraint != nil {
			p.items(func(item value) { p.constraint.Check(&r.Context, item) })
		} else if p.bounds != nil {
			r.bounded(v, p, func(x *scalar, b library.Bounds) {
				if holds := b.Hold(&r.Context, *x); holds != trace.One {
					r.Require(holds, "is %v, and must lie from %v to %v; mend it, or its declared bounds", *x, b.Lower, b.Upper)
				}
			})
		}
	})
}

// Declare makes the variables of a block, without running it.
func (r *Run) Declare(block syntax.Block) {
	for _, v := range r.program.Variables[block] {
		v.make(r)
	}
}

// Dim returns how many free numbers the parameters have, once they are declared.
func (r *Run) Dim() (dim int) {
	for _, v := range r.program.Variables[syntax.Parameters] {
		r.update(v, inMemory, func(p part) {
			if p.constraint != nil {
				p.items(func(item value) {
					if p.constraint.Free(item.Dims) < 0 {
						r.Rejectf("cannot be a %s of the sizes %s; make it larger", p.keyword, library.Sizes(item.Dims))
					}
					dim += p.constraint.Free(item.Dims)
				})
			} else {
				dim += len(p.value.X)
			}
		})
	}
	return dim
}

// Constrain sets the parameters from their free numbers, and adds the Jacobians.
func (r *Run) Constrain(free []scalar) {
	var all []scalar
	for _, v := range r.program.Variables[syntax.Parameters] {
		v.make(r)
		r.update(v, inMemory, func(p part) { free = r.constrain(v, p, free) })
		elements(v.get(r), func(_ library.Base, x *scalar) { all = append(all, *x) })
	}
	r.At(0)
	sum := r.Sum(all)
	r.finite = r.Equal(r.Sub(sum, sum), trace.Zero)
}

func (r *Run) constrain(v *Variable, p part, free []scalar) (rest []scalar) {
	if p.constraint != nil {
		p.items(func(item value) {
			n := p.constraint.Free(item.Dims)
			x, logJacobian := p.constraint.Constrain(&r.Context, free[:n], item.Dims)
			copy(item.X, x)
			r.Jacobian(logJacobian)
			free = free[n:]
		})
		return free
	}
	r.bounded(v, p, func(x *scalar, b library.Bounds) {
		constrained, logJacobian := b.Constrain(&r.Context, free[0])
		*x, free = constrained, free[1:]
		r.Jacobian(logJacobian)
	})
	return free
}

// Unconstrain returns the free numbers of some values of the parameters. They are NaN for a parameter that has no value.
func (r *Run) Unconstrain(values datasets.Variables) (free []float64) {
	names := slices.Collect(maps.Keys(values))
	for _, v := range r.program.Variables[syntax.Parameters] {
		v.make(r)
		given := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+".", v.Name+".") })
		if given {
			r.read(v, values)
			r.check(v)
		}
		r.update(v, inMemory, func(p part) { free = r.unconstrain(v, p, given, free) })
	}
	return free
}

func (r *Run) unconstrain(v *Variable, p part, given bool, free []float64) []float64 {
	if p.constraint != nil {
		p.items(func(item value) {
			if given {
				free = append(free, p.constraint.Unconstrain(&r.Context, item)...)
			} else {
				free = append(free, slices.Repeat([]float64{math.NaN()}, p.constraint.Free(item.Dims))...)
			}
		})
		return free
	}
	r.bounded(v, p, func(x *scalar, b library.Bounds) {
		u := b.Unconstrain(&r.Context, *x).Float()
		if given && math.IsNaN(u-u) {
			r.Rejectf("is %v; give it a finite value strictly between %v and %v", x.Float(), b.Lower.Float(), b.Upper.Float())
		}
		free = append(free, u)
	})
	return free
}

// Elements visits those of a block's variables in the order of a draw, each with what names it.
func (r *Run) Elements(block syntax.Block, visit func(x *scalar, name func() string)) {
	for _, v := range r.program.Variables[block] {
		r.update(v, firstFastest, func(p part) {
			at := 0
			name := func() string { return elementName(p.name, p.value.Dims, at) }
			for i := range p.value.X {
				at = firstFastest(p.value.Dims, i)
				visit(&p.value.X[at], name)
			}
		})
	}
}

// ReadData sets the variables of the data block, and checks them. An int that is missing, and is the size of an array that is given,
// takes that size, and is told to note. That is unless another size is the same: the columns of a table all have one length,
// so a count of groups would be taken for the count of rows.
func (r *Run) ReadData(values datasets.Variables, note func(format string, args ...any)) {
	all := r.program.Variables[syntax.Data]
	var sizes []float64
	for _, v := range all {
		for _, name := range v.sizeNames {
			sizes = append(sizes, values[name].Values...)
		}
	}
	for _, v := range all {
		v.make(r)
		if array, size := sizeNamed(v, all, values); array != "" && !slices.Contains(sizes, float64(size)) {
			sizes = append(sizes, float64(size))
			note("The data has no %s, so it is %d, from the size of %s.", v.Name, size, array)
			r.slot(v.slot).number = trace.Const(float64(size))
		} else {
			r.read(v, values)
		}
		r.check(v)
	}
}

// sizeNamed returns the first of some arrays whose declared size is an int that the data lacks, or "".
func sizeNamed(v *Variable, all []*Variable, values datasets.Variables) (array string, size int) {
	for name := range values { // The int may be given, or misspelt.
		if strings.EqualFold(name, v.Name) && (name == v.Name || !slices.ContainsFunc(all, func(o *Variable) bool { return o.Name == name })) {
			return "", 0
		}
	}
	if !v.Is(library.Int) {
		return "", 0
	}
	for _, other := range all {
		shape := values[other.Name].Shape
		if axis := slices.Index(other.sizeNames, v.Name); axis >= 0 && len(shape) == other.Rank() {
			return other.Name, shape[axis]
		}
	}
	return "", 0
}

// Missing names the first NaN of each variable of the data that has one.
func (r *Run) Missing() (names []string) {
	for _, v := range r.program.Variables[syntax.Data] {
		part{v.shape, v.get(r), v.Name}.each(inMemory, func(p part) {
			if i := slices.Index(p.value.X, notANumber); i >= 0 {
				names = append(names, elementName(p.name, p.value.Dims, i))
			}
		})
	}
	return names
}

func (r *Run) read(v *Variable, values datasets.Variables) {
	all := v.get(r)
	r.At(v.place)
	if err := fill(all, v.Name, values); err != nil {
		panic(err)
	}
	r.slot(v.slot).set(all)
}

// fill finds the parts of a tuple under such names as x.1.
func fill(v value, name string, values datasets.Variables) error {
	for k, field := range v.Fields {
		if err := fill(field, name+"."+strconv.Itoa(k+1), values); err != nil {
			return err
		}
	}
	given, ok := values[name]
	switch {
	case v.Base == library.Tuple, len(v.X)+len(given.Values) == 0:
		return nil
	case !ok:
		return fmt.Errorf("the data has no %s; %s", name, source.Suggest(name, slices.Collect(maps.Keys(values)), "add it"))
	case given.Err != nil:
		return given.Err
	}
	// R writes an array of one element as a number, and a table has a number as a column.
	if !slices.Equal(v.Dims, given.Shape) && (len(v.X) != 1 || len(given.Values) != 1) {
		return fmt.Errorf("%s is declared as %s, and the data has %s; make them agree", name, described(v.Dims), described(given.Shape))
	}
	for i, x := range given.Values {
		if v.Base == library.Int && (x != math.Trunc(x) || x < math.MinInt32 || x > math.MaxInt32) {
			return fmt.Errorf("%s is %v, which is no int; mend the data, or declare it as real", elementName(name, v.Dims, i), x)
		}
		if v.Base != library.Int && given.Levels != nil {
			return fmt.Errorf("%s holds text, such as %.40q; declare it as an array of ints, or give numbers", name, given.Levels[0])
		}
		v.X[i] = trace.Const(x)
	}
	return nil
}

func described(dims []int) string {
	if len(dims) == 0 {
		return "one number"
	}
	return "the sizes " + library.Sizes(dims)
}
