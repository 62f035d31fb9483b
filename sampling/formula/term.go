package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

type termKind int

const (
	dataTerm     termKind = iota // values
	variableTerm                 // the point's elements from offset
	applyTerm                    // op of args, element by element
	choiceTerm                   // args[0] ? args[1] : args[2], element by element
	pickTerm                     // the indices of args[0]
	sumTerm                      // of the elements of args[0]
	productTerm                  // the matrix args[0] times the vector args[1]
	wholeTerm                    // whole of args
)

// term is a value whose shape is known. Its elements are counted from 0, row by row, and a term
// of one element stands for any number of copies. What depends only on data is a dataTerm.
type term struct {
	kind  termKind
	shape shape
	args  []*term

	values   []float64
	levels   []string // that the values number, if they were text
	groups   []string // that the values number, if they were text or came from factor
	observed bool     // it has an element for each of some data
	varies   bool     // from particle to particle
	declared bool     // it is a parameter
	offset   int
	// densities says that the elements are log-densities, perhaps scaled or shifted, which Stan would have summed.
	densities   bool
	likelihoods bool  // they are those of a vector of data
	repeated    *node // a single number that was added to each of those
	op          laneFunction
	name        string // of the op
	whole       wholeFunction
	indices     []int
	run         bool     // the indices are consecutive
	columns     *columns // if it is a list of vectors
	pooled      *pooled
	doubted     *columns // that it reduces, which is a mistake if it is used
	logits      *term    // that it is the softmax of
	tail        tail
	source      *term // how it was written, if it has a tail and was then computed or expanded

	// weight counts the operations of an element, as if none were shared. It leaves out heavy
	// args, and those that are computed outside the term's loop.
	weight int
}

// The weights up to which an element is computed again rather than stored, and from which
// it no longer adds to the weight of what uses it.
const (
	cheap = 4
	heavy = 64
)

type (
	builder = lanes.Builder
	value   = lanes.Value

	laneFunction = lanes.Elementwise
	// wholeFunction is called outside any loop, and returns elements that may use all of its args.
	wholeFunction func(b *builder, x []dist.Vector) func(i lanes.Index) value
)

// shape is empty for a scalar, a length for a vector, or rows and columns.
type shape []int

func (s shape) size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

func (s shape) String() string {
	switch len(s) {
	case 0:
		return "one number"
	case 1:
		return "a vector of " + fmt.Sprint(s[0])
	}
	return fmt.Sprintf("a %d×%d matrix", s[0], s[1])
}

// element names an element, as in z[3] or X[2,1].
func (s shape) element(name string, i int) string {
	switch len(s) {
	case 0:
		return name
	case 1:
		return fmt.Sprintf("%s[%d]", name, i+1)
	}
	return fmt.Sprintf("%s[%d,%d]", name, i/s[1]+1, i%s[1]+1)
}

func (t *term) size() int    { return t.shape.size() }
func (t *term) isData() bool { return t.kind == dataTerm }

// isPowerOfTwo reports whether a term is a number whose reciprocal is exact.
func (t *term) isPowerOfTwo() bool {
	if len(t.values) != 1 {
		return false
	}
	fraction, exponent := math.Frexp(t.values[0])
	return math.Abs(fraction) == 0.5 && exponent > -1022
}

// constant returns the value of one number of data, and NaN for any other term.
func (t *term) constant() float64 {
	if len(t.values) != 1 {
		return math.NaN()
	}
	return t.values[0]
}

// value returns an element of data.
func (t *term) value(i int) float64 { return t.values[min(i, len(t.values)-1)] }

func allData(terms []*term) bool {
	return !slices.ContainsFunc(terms, func(t *term) bool { return !t.isData() })
}

func number(x float64) *term { return &term{values: []float64{x}} }

// unknown stands in for a term after a fault.
func unknown() *term { return number(math.NaN()) }
