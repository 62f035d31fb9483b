package latent

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/x448/float16"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// delta is what a LoRA (Hu et al., 2022) adds to a layer's weights: scale·up·down.
// up is [outputs][rank], and down is [rank][inputs·taps].
type delta struct {
	up, down kernels.Stored
	scale    float64
}

func (d delta) product() kernels.Linear {
	rank := d.down.Shape[0]
	return kernels.Linear{Rows: d.up.Shape[0], In: kernels.Joined{rank}, Out: d.down.Len() / rank, NoBias: true}
}

// merger adds deltas on a device. It keeps the plan of the latest shape.
type merger struct {
	device              kernels.Device
	kernel              kernels.Linear
	plan                *nn.Plan
	up, down, base, sum nn.Value
	values              []float32
}

// byShape returns the parameters that have deltas, with those of one shape together.
func byShape(params []nn.Param, deltas map[string][]delta) []nn.Param {
	changed := slices.DeleteFunc(slices.Clone(params), func(p nn.Param) bool { return deltas[p.Name] == nil })
	slices.SortStableFunc(changed, func(a, b nn.Param) int { return slices.Compare(a.Shape, b.Shape) })
	return changed
}

// merge returns the sum of a tensor and its deltas, in float32 or float16.
func (m *merger) merge(base kernels.Stored, deltas []delta, as kernels.Element) (kernels.Stored, error) {
	m.values = slices.Grow(m.values[:0], base.Len())[:base.Len()]
	values := m.values
	parallel.Spans(len(values), 1, func(from, to int) { base.Widen(values[from:to], from) })
	for _, d := range deltas {
		if err := m.compile(d.product()); err != nil {
			return base, err
		}
		up := d.up.Floats()
		for i := range up {
			up[i] *= float32(d.scale)
		}
		if err := errors.Join(m.plan.Set(m.up, up), m.plan.Set(m.down, d.down.Floats()), m.plan.Set(m.base, values)); err != nil {
			return base, err
		}
		if err := m.plan.Compute(m.sum, values); err != nil {
			return base, err
		}
	}
	sum := kernels.Stored{Type: as, Shape: base.Shape, Bytes: memory.Bytes(int64(as.Size() * len(values)))}
	parallel.Spans(len(values), 1, func(from, to int) {
		if as == kernels.ElementFloat32 {
			copy(sum.Bytes[4*from:], kernels.StoredFloats(values[from:to]).Bytes)
			return
		}
		for i := from; i < to; i++ {
			binary.LittleEndian.PutUint16(sum.Bytes[2*i:], float16.Fromfloat32(values[i]).Bits())
		}
	})
	return sum, nil
}

func (m *merger) compile(k kernels.Linear) (err error) {
	if k == m.kernel {
		return nil
	}
	m.close()
	g := nn.NewGraph()
	m.up, m.down, m.base = g.Input("up", k.Rows, k.In[0]), g.Input("down", k.In[0], k.Out), g.Input("base", k.Rows, k.Out)
	m.sum = g.Add(m.base, g.Apply("LoRA", k, []int{k.Rows, k.Out}, m.up, nn.Value{}, m.down, nn.Value{}))
	none, err := nn.NewWeights(nil)
	if err = cmp.Or(err, g.Err()); err != nil {
		return err
	}
	m.plan, err = nn.Compile(m.device, g, none, m.sum)
	m.kernel = k
	return err
}

func (m *merger) close() {
	if m.plan != nil {
		m.plan.Close()
	}
	m.plan, m.kernel = nil, kernels.Linear{}
}
