package source

import (
	"math/big"
	"slices"

	"github.com/mote/mote/kernels"
)

// Dependencies returns the earlier launches that each must wait for, less those that it waits for through others.
// Launches that touch no common memory, or only read it, may run side by side.
func Dependencies(launches []Launch) [][]int {
	direct, ancestors := make([][]int, len(launches)), make([]big.Int, len(launches))
	for i, later := range launches {
		for j, earlier := range slices.Backward(launches[:i]) {
			if ancestors[i].Bit(j) == 0 && (later.changesOperandOf(earlier) || earlier.changesOperandOf(later)) {
				direct[i] = append(direct[i], j)
				ancestors[i].SetBit(&ancestors[i], j, 1)
				ancestors[i].Or(&ancestors[i], &ancestors[j])
			}
		}
	}
	return direct
}

func (l Launch) changesOperandOf(other Launch) bool {
	for _, written := range l.Args[l.Reads:] {
		if slices.ContainsFunc(other.Args, func(s kernels.Span) bool { return overlap(s, written) }) {
			return true
		}
	}
	return false
}
