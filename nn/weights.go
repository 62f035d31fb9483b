package nn

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
)

// Param names a learnt tensor.
type Param struct {
	Name  string
	Shape []int // as in PyTorch

	outputsLast bool // PyTorch's [out, in, window] is held as [window, in, out]
	start       func(*rand.Rand) float64
}

func constant(c float64) func(*rand.Rand) float64 { return func(*rand.Rand) float64 { return c } }

func uniform(bound float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return bound * (2*r.Float64() - 1) }
}

func normal(mean, deviation float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return mean + deviation*r.NormFloat64() }
}

// Weights holds a value for each of a list of parameters, on the host.
type Weights struct {
	*layout
	values []float32
	stored []kernels.Stored // in place of the values; see [StoredWeights]
}

// layout places parameters end to end, so that one call updates them all.
type layout struct {
	params  []Param
	index   map[string]int
	offsets []int
	length  int
}

// NewWeights returns zeros for the parameters of a graph.
func NewWeights(params []Param) (*Weights, error) {
	l, err := newLayout(params)
	if err != nil {
		return nil, err
	}
	if err := memory.Check("the model", 4*int64(l.length)); err != nil {
		return nil, err
	}
	return l.zeros(), nil
}

func newLayout(params []Param) (*layout, error) {
	l := &layout{params: slices.Clone(params), index: map[string]int{}}
	for i, p := range params {
		if p.start == nil {
			return nil, fmt.Errorf("the parameter %s does not come from a graph", p.Name)
		}
		l.index[p.Name], l.offsets = i, append(l.offsets, l.length)
		l.length += aligned(numeric.Product(p.Shape))
	}
	return l, nil
}

// stretchesWithout returns the fewest stretches that hold all the parameters but some.
func (l *layout) stretchesWithout(names map[string]bool) (stretches []slot) {
	for i, p := range l.params {
		if names[p.Name] {
			continue
		}
		if i == 0 || names[l.params[i-1].Name] {
			stretches = append(stretches, slot{offset: l.offsets[i]})
		}
		stretches[len(stretches)-1].length += aligned(numeric.Product(p.Shape))
	}
	return stretches
}

func (l *layout) zeros() *Weights { return &Weights{layout: l, values: make([]float32, l.length)} }

// Params lists the parameters.
func (w *Weights) Params() []Param { return slices.Clone(w.params) }

// Fits reports whether the weights are for exactly these parameters.
func (w *Weights) Fits(params []Param) bool {
	return slices.EqualFunc(w.params, params, func(a, b Param) bool { return a.Name == b.Name && slices.Equal(a.Shape, b.Shape) })
}

// Count returns the number of learnt values.
func (w *Weights) Count() (n int) {
	for _, p := range w.params {
		n += numeric.Product(p.Shape)
	}
	return n
}

// Randomize gives each parameter PyTorch's default starting distribution. Stored weights get memory of their own.
func (w *Weights) Randomize(seed uint64) {
	if w.stored != nil {
		*w = *w.zeros()
	}
	parallel.Each(len(w.params), func(i int) {
		random := philox.Stream{Seed: seed, Purpose: philox.Weights, Item: uint32(i)}.Rand()
		values := w.of(i)
		for j := range values {
			values[j] = float32(w.params[i].start(random))
		}
	})
}

// Get returns a copy of a parameter in PyTorch's layout, or nil if there is none of that name.
func (w *Weights) Get(name string) *tensor.Dense {
	i, ok := w.index[name]
	if !ok {
		return nil
	}
	held := w.held(i)
	values := make([]float32, len(held))
	w.params[i].reorder(values, held, false)
	return tensor.New(tensor.WithShape(w.params[i].Shape...), tensor.WithBacking(values))
}

// Set copies a parameter from a float32 tensor in PyTorch's layout.
func (w *Weights) Set(name string, values *tensor.Dense) error {
	if w.stored != nil {
		return errStored
	}
	if values == nil {
		return fmt.Errorf("there are no values for %s", name)
	}
	i, err := w.find(name, values.Shape())
	if err != nil {
		return err
	}
	if values.Dtype() != tensor.Float32 {
		return fmt.Errorf("%s must be float32, not %v", name, values.Dtype())
	}
	w.params[i].reorder(w.of(i), values.Materialize().(*tensor.Dense).Float32s(), true)
	return nil
}

func (w *Weights) of(i int) []float32 {
	return w.values[w.offsets[i]:][:numeric.Product(w.params[i].Shape)]
}

func (l *layout) find(name string, shape []int) (int, error) {
	i, ok := l.index[name]
	if !ok {
		return 0, fmt.Errorf("the weights have no tensor %s", name)
	}
	if want := l.params[i].Shape; !slices.Equal(shape, want) {
		return 0, fmt.Errorf("the tensor %s has the shape %v here, and %v in the model", name, shape, want)
	}
	return i, nil
}

// reorder copies between PyTorch's layout and the one that kernels use.
func (p Param) reorder(dst, src []float32, fromTorch bool) {
	if !p.outputsLast {
		copy(dst, src)
		return
	}
	out, in, window := p.Shape[0], p.Shape[1], numeric.Product(p.Shape[2:])
	const side = 16 // outputs at once: a cache line of those held, and few enough rows of PyTorch's
	for first := 0; first < out; first += side {
		for i := range in {
			for tap := range window {
				torch, held := (first*in+i)*window+tap, (tap*in+i)*out+first
				for range min(side, out-first) {
					if fromTorch {
						dst[held] = src[torch]
					} else {
						dst[torch] = src[held]
					}
					torch, held = torch+in*window, held+1
				}
			}
		}
	}
}
