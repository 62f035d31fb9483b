package source

import (
	"math/big"
	"slices"
)

// history is the last launch that wrote some memory, and those that have read it since.
type history struct {
	writer  []int // none or one
	readers *reader
}

// reader heads a list. Stretches of memory that were once one share its tail.
type reader struct {
	launch  int
	earlier *reader
}

// Dependencies returns the earlier launches that each must wait for, less those that it waits for through others.
// Launches that touch no common memory, or only read it, may run side by side.
func Dependencies(launches []Launch) [][]int {
	direct, ancestors := make([][]int, len(launches)), make([]big.Int, len(launches))
	memory := contents[history]{}
	for i, l := range launches {
		for _, j := range slices.Backward(conflicts(memory, l)) {
			if ancestors[i].Bit(j) == 0 {
				direct[i] = append(direct[i], j)
				ancestors[i].SetBit(&ancestors[i], j, 1)
				ancestors[i].Or(&ancestors[i], &ancestors[j])
			}
		}
		for _, read := range l.Args[:l.Reads] {
			parts := memory.within(read)
			for p := range parts {
				parts[p].value.readers = &reader{i, parts[p].value.readers}
			}
		}
		for _, written := range l.Args[l.Reads:] {
			memory.set(written, history{writer: []int{i}})
		}
	}
	return direct
}

// conflicts returns in order the last writers of a launch's operands, and the readers since of those that it writes.
func conflicts(memory contents[history], l Launch) (earlier []int) {
	for i, operand := range l.Args {
		for _, part := range memory.within(operand) {
			earlier = append(earlier, part.value.writer...)
			for r := part.value.readers; r != nil && i >= l.Reads; r = r.earlier {
				earlier = append(earlier, r.launch)
			}
		}
	}
	slices.Sort(earlier)
	return earlier
}
