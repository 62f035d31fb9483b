package diagnose

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// columns holds the draws of each name together, and only once for names whose draws are all the same to the bit.
// A model that reports a value for each row of its data repeats it for all the rows that are alike.
type columns struct {
	shape
	originals []int       // of each name: an earlier one whose draws it has had so far, or else itself
	values    [][]float64 // by original, [chain][draw]
}

// add takes some draws of each chain, from the one given on.
func (c *columns) add(values []float64, first, draws, width int) error {
	if first == 0 {
		c.originals = proposeOriginals(values[:c.chains*draws*width], width, len(c.values))
	}
	before := slices.Clone(c.originals)
	confirmOriginals(c.originals, values[:c.chains*draws*width], width)
	distinct := distinctNames(c.originals)
	if err := c.reserve(distinct); err != nil {
		return err
	}
	parallel.Spans(len(distinct), 2*c.chains*draws, func(from, to int) {
		for _, name := range distinct[from:to] {
			for chain := 0; chain < c.chains && before[name] != name && first > 0; chain++ {
				copy(c.values[name][chain*c.draws:][:first], c.values[before[name]][chain*c.draws:])
			}
			for chain := range c.chains {
				source := column{values[chain*draws*width+name:], width}
				for i, to := 0, c.values[name][chain*c.draws+first:][:draws]; i < len(to); i++ {
					to[i] = source.at(i)
				}
			}
		}
	})
	return nil
}

// reserve makes room for those of some names that have none.
func (c *columns) reserve(names []int) error {
	lacking := slices.DeleteFunc(slices.Clone(names), func(name int) bool { return c.values[name] != nil })
	room, err := memory.Reuse("keeping the draws", nil, len(lacking)*c.total())
	for i := 0; i < len(lacking) && err == nil; i++ {
		c.values[lacking[i]] = room[i*c.total():][:c.total()]
	}
	return err
}

func (c *columns) column(name int) column { return column{c.values[name], 1} }

// rows returns a copy of the draws, as [chain][draw][name].
func (c *columns) rows() (values []float64) {
	for i := range c.total() {
		for _, original := range c.originals {
			values = append(values, c.values[original][i])
		}
	}
	return values
}

// proposeOriginals returns, for each name, the first whose hash over some of the rows is the same.
func proposeOriginals(rows []float64, width, names int) []int {
	const sampled = 64
	count, hashes := len(rows)/width, make([]uint64, names)
	for row := 0; row < count; row += count/sampled + 1 {
		for name, x := range rows[row*width:][:names] {
			hashes[name] = hashed(hashes[name], x)
		}
	}
	originals, firsts := make([]int, names), map[uint64]int{}
	for name, hash := range hashes {
		if _, seen := firsts[hash]; !seen {
			firsts[hash] = name
		}
		originals[name] = firsts[hash]
	}
	return originals
}

// confirmOriginals makes each name its own original if it differs from the one proposed in any of the rows.
func confirmOriginals(originals []int, rows []float64, width int) {
	var repeats []int
	for name, original := range originals {
		if original != name {
			repeats = append(repeats, name)
		}
	}
	workers := min(parallel.Threads(), len(repeats))
	parallel.Each(workers, func(worker int) {
		share := repeats[worker*len(repeats)/workers : (worker+1)*len(repeats)/workers]
		for row := range slices.Chunk(rows, width) {
			for _, name := range share {
				if math.Float64bits(row[name]) != math.Float64bits(row[originals[name]]) {
					originals[name] = name
				}
			}
		}
	})
}

func distinctNames(originals []int) (distinct []int) {
	for name, original := range originals {
		if original == name {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

// hashed adds a value to a hash.
func hashed(hash uint64, x float64) uint64 {
	hash = (hash ^ math.Float64bits(x)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}
