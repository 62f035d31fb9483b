package formula

import (
	"sync"

	"github.com/mote/mote/kernels/lanes"
)

// tables holds the data that programs have, so that one that evaluates a model often has one copy.
type tables struct {
	lock    sync.Mutex
	builder *lanes.Builder // the latest
	arrays  map[tableKey]lanes.Array
}

// tableKey names values that lie as [tile][column][row in the tile], or as they are given if height is 0.
type tableKey struct {
	of     *term
	height int
}

// of returns the values of data, or the indices of a pick.
func (ts *tables) of(b *builder, t *term) lanes.Array { return ts.find(b, tableKey{of: t}) }

// row returns a row of a matrix of data. A wide program's vectors run down the columns, and
// read memory in order if the matrix is cut into tiles.
func (ts *tables) row(b *builder, matrix *term, i lanes.Index) lanes.Array {
	zero, cols := lanes.I(0), matrix.shape[1]
	if !b.Wide {
		return ts.of(b, matrix).View(zero, i.Times(cols), 1, cols)
	}
	height := lanes.TileRows
	tile, place, ok := b.Tile(i)
	if !ok {
		height, tile, place = matrix.shape[0], zero, i
	}
	return ts.find(b, tableKey{matrix, height}).View(tile.Times(cols), place, cols, 1).T()
}

func (ts *tables) find(b *builder, key tableKey) lanes.Array {
	ts.lock.Lock()
	defer ts.lock.Unlock()
	if ts.builder != b {
		ts.builder, ts.arrays = b, map[tableKey]lanes.Array{}
	}
	if _, ok := ts.arrays[key]; !ok {
		ts.arrays[key] = key.table(b)
	}
	return ts.arrays[key]
}

func (k tableKey) table(b *builder) lanes.Array {
	t := k.of
	switch {
	case k.height > 0:
		rows, cols := t.shape[0], t.shape[1]
		values := make([]float64, (rows+k.height-1)/k.height*k.height*cols)
		for i := range rows {
			row := values[i/k.height*k.height*cols+i%k.height:]
			for j, v := range t.values[i*cols:][:cols] {
				row[j*k.height] = v
			}
		}
		return b.Table(len(values)/k.height, k.height, values)
	case t.isData():
		return b.Table(1, t.size(), t.values)
	}
	values := make([]float64, len(t.indices))
	for i, index := range t.indices {
		values[i] = float64(index)
	}
	return b.Table(1, len(values), values)
}
