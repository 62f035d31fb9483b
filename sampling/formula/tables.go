package formula

import (
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
)

// tables holds the data that programs have, so that one that evaluates a model often has one copy.
type tables struct {
	lock    sync.Mutex
	builder *lanes.Builder // the latest
	arrays  map[tableKey]lanes.Array
}

type tableKey struct {
	of        *term
	byColumns bool
}

// of returns the values of data, or the indices of a pick.
func (ts *tables) of(b *builder, t *term, byColumns bool) lanes.Array {
	ts.lock.Lock()
	defer ts.lock.Unlock()
	if ts.builder != b {
		ts.builder, ts.arrays = b, map[tableKey]lanes.Array{}
	}
	key := tableKey{t, byColumns}
	if _, ok := ts.arrays[key]; !ok {
		ts.arrays[key] = b.Table(1, t.size(), key.values())
	}
	return ts.arrays[key]
}

func (k tableKey) values() []float64 {
	t := k.of
	switch {
	case k.byColumns:
		return mat.DenseCopyOf(mat.NewDense(t.shape[0], t.shape[1], t.values).T()).RawMatrix().Data
	case t.isData():
		return t.values
	}
	values := make([]float64, len(t.indices))
	for i, index := range t.indices {
		values[i] = float64(index)
	}
	return values
}
