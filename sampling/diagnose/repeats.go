package diagnose

import (
	"math"

	"github.com/mote/mote/internal/parallel"
)

// findOriginals returns, for each name, an earlier one whose draws are all the same to the bit, or else the name itself.
// A model that reports a value for each row of its data repeats it for all the rows that are alike.
func findOriginals(values []float64, names int) []int {
	const sampled = 64 // rows, whose hash proposes the original
	rows, hashes := len(values)/names, make([]uint64, names)
	for row := 0; row < rows; row += rows/sampled + 1 {
		for name, x := range values[row*names:][:names] {
			hashes[name] = hashed(hashes[name], x)
		}
	}
	originals, firsts := make([]int, names), map[uint64]int{}
	var repeats []int
	for name, hash := range hashes {
		if _, seen := firsts[hash]; seen {
			repeats = append(repeats, name)
		} else {
			firsts[hash] = name
		}
		originals[name] = firsts[hash]
	}
	workers := min(parallel.Threads(), len(repeats))
	parallel.Each(workers, func(worker int) {
		share := repeats[worker*len(repeats)/workers : (worker+1)*len(repeats)/workers]
		for i := range rows {
			row := values[i*names:][:names]
			for _, name := range share {
				if math.Float64bits(row[name]) != math.Float64bits(row[originals[name]]) {
					originals[name] = name
				}
			}
		}
	})
	return originals
}

// hashed adds a value to a hash.
func hashed(hash uint64, x float64) uint64 {
	hash = (hash ^ math.Float64bits(x)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}
