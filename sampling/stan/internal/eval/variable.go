package eval

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// Variable is a declared one.
type Variable struct {
	Name string
	*shape
	slot  int
	place int32
}

// shape is a type with its sizes and constraints.
type shape struct {
	library.Type
	keyword    string
	sizes      []expression // of the array, and then of its items
	sizeNames  []string     // of each size that is only a name
	bounds     map[string]expression
	constraint *library.Constraint
	fields     []*shape
}

// typeOf returns a type without its sizes and constraints.
func typeOf(written *syntax.Type) library.Type {
	base, plain := library.BaseNamed(written.Keyword)
	switch {
	case plain:
	case strings.HasSuffix(written.Keyword, "matrix"), strings.HasPrefix(written.Keyword, "cholesky"):
		base = library.Matrix
	default:
		base = library.Vector
	}
	t := library.Type{Base: base, Arrays: len(written.Dims)}
	for _, field := range written.Fields {
		t.Fields = append(t.Fields, typeOf(field))
	}
	return t
}

func (c *checker) shape(written *syntax.Type, ofBlock bool) *shape {
	s := &shape{Type: typeOf(written), keyword: written.Keyword}
	c.dataOnly = ofBlock && c.block > syntax.TransformedData
	for _, size := range slices.Concat(written.Dims, written.Sizes) {
		s.sizes = append(s.sizes, c.typed(size, intType, "a size"))
		s.sizeNames = append(s.sizeNames, spelt(size, 0))
	}
	c.dataOnly = false
	if len(s.sizes) < s.Rank() { // It is square.
		s.sizes = append(s.sizes, s.sizes[len(s.sizes)-1])
	}
	_, plain := library.BaseNamed(written.Keyword)
	if constraint, ok := library.Constraints[written.Keyword]; ok {
		s.constraint = &constraint
	}
	switch {
	case !ofBlock && (!plain || written.Bounds != nil):
		written.Failf("a local variable has no constraints; declare it as %v", library.Type{Base: s.Base})
	case !plain && s.constraint == nil:
		written.Failf("%s is not supported", written.Keyword)
	case s.Base == library.Int && ofBlock && (c.block == syntax.Parameters || c.block == syntax.TransformedParameters):
		written.Failf("%v cannot be ints; sum over the values of a discrete one", c.block)
	}
	for _, name := range boundNames {
		if written.Bounds[name] != nil {
			s.addBound(name, written.Bounds[name], c.expression(written.Bounds[name]))
		}
	}
	for _, field := range written.Fields {
		s.fields = append(s.fields, c.shape(field, ofBlock))
	}
	return s
}

var boundNames = [...]string{"lower", "upper", "offset", "multiplier"}

func (s *shape) addBound(name string, e *syntax.Expression, bound expression) {
	_, ofAll := s.Accepts(bound.Type)
	_, ofItem := library.Type{Base: s.Base}.Accepts(bound.Type)
	if !bound.IsScalar() && !ofAll && !ofItem {
		e.Failf("the %s of this variable must be a real or %v, and this is %v", name, s.Type, bound.Type)
	}
	if s.bounds == nil {
		s.bounds = map[string]expression{}
	}
	s.bounds[name] = bound
}

// declare returns a variable, and what makes it with its first value.
func (c *checker) declare(s *syntax.Statement, ofBlock bool) (*Variable, action) {
	v := &Variable{Name: s.Name, shape: c.shape(s.Type, ofBlock), place: c.place(s.Place)}
	if s.Args == nil {
		v.slot = c.bind(s.Place, s.Name, v.Type).slot
		return v, v.make
	}
	b := c.bind(s.Place, s.Name, v.Type)
	v.slot = b.slot
	assign := target{Type: v.Type, binding: b, view: b.read().value, place: v.place}.assign(c.typed(s.Args[0], v.Type, "the value of "+s.Name))
	return v, func(r *Run) {
		v.make(r)
		assign(r)
	}
}

// unset is what a variable holds before it is assigned to.
func unset(base library.Base) scalar {
	if base == library.Int {
		return trace.Const(math.MinInt32)
	}
	return notANumber
}

func (v *Variable) make(r *Run) {
	if v.IsScalar() {
		s := r.slot(v.slot)
		s.number, s.born = unset(v.Base), r.Active
		return
	}
	made := v.allocate(r, v.place, nil)
	*r.slot(v.slot) = slot{value: made, born: r.Active}
}

func (s *shape) allocate(r *Run, place int32, outer []int) value {
	dims := append(make([]int, 0, len(outer)+len(s.sizes)), outer...)
	for _, size := range s.sizes {
		n := size.scalar(r)
		r.At(place)
		dims = append(dims, int(r.Known(n)))
	}
	if s.Base == library.Tuple {
		v := value{Base: s.Base, Dims: dims}
		for _, field := range s.fields {
			v.Fields = append(v.Fields, field.allocate(r, place, dims))
		}
		return v
	}
	v, x := r.New(s.Base, dims...), unset(s.Base)
	for i := range v.X {
		v.X[i] = x
	}
	return v
}

// set gives a slot a value of any type, without copying it.
func (s *slot) set(v value) {
	s.value = v
	if len(v.Dims) == 0 && len(v.X) == 1 {
		s.number = v.X[0]
	}
}

// get returns a variable's value. Only that of a scalar is a copy.
func (v *Variable) get(r *Run) value {
	if v.IsScalar() {
		return value{Base: v.Base, X: []scalar{r.slot(v.slot).number}}
	}
	return r.slot(v.slot).value
}

// boundsOf returns the bounds of each element of a value.
func (s *shape) boundsOf(r *Run, place int32, v value) func(i int) library.Bounds {
	var given [len(boundNames)][]scalar
	for k, name := range boundNames {
		if e, ok := s.bounds[name]; ok {
			bound := e.value(r)
			r.At(place)
			if !slices.Equal(bound.Dims, v.Dims[len(v.Dims)-len(bound.Dims):]) {
				r.Rejectf("the %s has the sizes %s, and the variable %s", name, library.Sizes(bound.Dims), library.Sizes(v.Dims))
			}
			given[k] = bound.X
		}
	}
	r.At(place)
	return func(i int) library.Bounds {
		b := library.Unbounded
		for k, field := range [...]*scalar{&b.Lower, &b.Upper, &b.Offset, &b.Multiplier} {
			if len(given[k]) > 0 {
				*field = given[k][i%len(given[k])]
			}
		}
		return b
	}
}
