package chains

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/disk"
)

// openHeld reads the draws that a worker's caller has in memory: their [Layout] as a line of JSON, and then their rows.
func openHeld(path string) (*Run, error) {
	content, err := disk.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header, rows, _ := bytes.Cut(content, []byte("\n"))
	var l Layout
	if json.Unmarshal(header, &l) != nil || len(rows) == 0 || int64(len(rows)) != ndarray.Product(8, l.Chains, l.Draws, l.width()) {
		return nil, fmt.Errorf("%s holds no draws", path)
	}
	r := &Run{Files: slices.Repeat([]string{path}, l.Chains), Columns: append(Columns(l.Names), l.Statistics...), Fitted: l.Fitted, Held: &l}
	r.rows = make([]float64, len(rows)/8)
	copy(ndarray.BytesOf(r.rows), rows)
	return r, nil
}

func (r *Run) readHeld(places []int) (values []float64) {
	values = make([]float64, 0, len(r.rows)/len(r.Columns)*len(places))
	for row := range slices.Chunk(r.rows, len(r.Columns)) {
		for _, place := range places {
			x := 0.0
			if place >= 0 {
				x = row[place]
			}
			values = append(values, x)
		}
	}
	return values
}
