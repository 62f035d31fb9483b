package lanes

import "unsafe"

// These put a model's data in its program, once however often they are called with the same slice, which must not change.

// dataKey names some data as it lies in a table.
type dataKey struct {
	first             any // a pointer
	len, cols, height int // the last two are of a tile
}

func (b *Builder) dataTable(key dataKey, table func() Array) Array {
	if b.data == nil {
		b.data = map[dataKey]Array{}
	}
	if _, ok := b.data[key]; !ok {
		b.data[key] = table()
	}
	return b.data[key]
}

// Data returns some values as a vector.
func (b *Builder) Data(values []float64) Array {
	return b.dataTable(dataKey{first: unsafe.SliceData(values), len: len(values)}, func() Array { return b.Table(1, len(values), values) })
}

// DataIndex returns indices[i], as [Builder.Indirect] does.
func (b *Builder) DataIndex(indices []int, i Index) Index {
	return b.Indirect(b.dataTable(dataKey{first: unsafe.SliceData(indices), len: len(indices)}, func() Array {
		values := make([]float64, len(indices))
		for k, index := range indices {
			values[k] = float64(index)
		}
		return b.Table(1, len(values), values)
	}), i)
}

// DataRow returns a row of a matrix that is given row by row. A wide program's vectors run down the
// columns, so there the matrix lies as [tile][column][row in the tile], and memory is read in order.
func (b *Builder) DataRow(values []float64, cols int, i Index) Array {
	if !b.layout.Wide || cols < 1 {
		return b.Data(values).View(I(0), i.Times(cols), 1, cols)
	}
	rows, height, tile := len(values)/cols, together, b.code.Tile(i)
	place := i.Plus(tile.Times(-height))
	return b.dataTable(dataKey{unsafe.SliceData(values), len(values), cols, height}, func() Array {
		tiles := (rows + height - 1) / height
		tiled := make([]float64, tiles*cols*height)
		for r := range rows {
			row := tiled[r/height*height*cols+r%height:]
			for j, v := range values[r*cols:][:cols] {
				row[j*height] = v
			}
		}
		return b.Table(tiles*cols, height, tiled)
	}).View(tile.Times(cols), place, cols, 1).T()
}
