package formula

import (
	"fmt"
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Parameters returns the names of the parameters, in the order of their declarations.
func (m *Model) Parameters() (names []string) {
	for _, p := range m.parameters {
		names = append(names, p.from.text)
	}
	return names
}

// Unconstrain returns the point at which the parameters have some values, which must be strictly within their bounds.
func (m *Model) Unconstrain(values datasets.Variables) ([]float64, error) {
	point := make([]float64, m.dim)
	for _, p := range m.parameters {
		name := p.from.text
		switch v, ok := values[name]; {
		case !ok:
			return nil, fmt.Errorf("there is no value for the parameter %s; give one", name)
		case v.Err != nil:
			return nil, fmt.Errorf("%s cannot be read: %w", name, v.Err)
		case v.Levels != nil || len(v.Shape) > 1 || len(v.Values) != p.size():
			return nil, fmt.Errorf("%s has the wrong size or kind; give it as %v", name, p.shape)
		}
		// A bound depends only on earlier parameters, whose part of the point is known.
		lower, upper := valuesAt(p.lower, point, math.Inf(-1)), valuesAt(p.upper, point, math.Inf(1))
		for i, x := range values[name].Values {
			low, high := lower.value(i), upper.value(i)
			if !(low < x && x < high) {
				return nil, fmt.Errorf("%s is %v; give it a value strictly between %v and %v", p.shape.element(name, i), x, low, high)
			}
			point[p.free.offset+i] = p.unconstrain(x, low, high)
		}
	}
	return point, nil
}

func (p *parameter) unconstrain(x, low, high float64) float64 {
	switch {
	case p.lower != nil && p.upper != nil:
		return (math.Log(x-low) - math.Log(high-x) - p.logitOffset) / p.logitSlope
	case p.lower != nil:
		return math.Log(x - low)
	case p.upper != nil:
		return math.Log(high - x)
	}
	return x
}

// valuesAt returns a bound at a point as data, or the value for none.
func valuesAt(bound *term, point []float64, none float64) *term {
	if bound = orElse(bound, none); bound.isData() {
		return bound
	}
	b := lanes.NewBuilder(1, false)
	e := newEmitter(b, b.Read(0, 1, len(point)), []*term{bound}, &tables{})
	b.Write(1, b.Vector(bound.size(), e.elements(bound)))
	stepper := cpu.NewStepper(b.Finish())
	copy(stepper.Rows[0], point)
	stepper.Step()
	return &term{values: stepper.Rows[1]}
}
