package nn

import (
	"cmp"
	"slices"

	"github.com/mote/mote/kernels"
)

// aligned rounds a length up to whole cache lines.
func aligned(words int) int { return (words + 15) &^ 15 }

// block is memory that is in use from one step to another, by slots that hand it on.
type block struct {
	slots          []*slot
	first, last    int
	offset, length int
}

// mayShare reports whether b can take the memory of a block that is at least as long.
// A small tensor is still in the caches of the cores that wrote it. One of the same
// length is split between them in the same way, and any other would have to fetch it.
func (b *block) mayShare(other *block) bool {
	const small = 1 << 17 // words
	return (other.last < b.first || b.last < other.first) && (b.length > small || b.length == other.length)
}

// arrange gives an offset from start on to each slot that has none, so that slots
// share memory only if their lifetimes are apart. It returns where they end.
func arrange(steps []*step, start int, device kernels.Traits) (end int) {
	blocks := lifetimes(steps)
	for _, b := range blocks {
		if b.length <= device.Width { // A longer one keeps the device busy alone, and is dear to keep.
			b.last += device.Overlap
		}
	}
	// Placing the largest first leaves the fewest holes.
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(b.length, a.length) })
	// Processors fetch cache lines in pairs, so rows that start on an odd line are slower.
	const page = 1024
	start = (start + page - 1) / page * page
	end = start
	var placed []*block // by offset
	for _, b := range blocks {
		b.offset = start
		for _, other := range placed {
			if !b.mayShare(other) && other.offset < b.offset+b.length {
				b.offset = max(b.offset, other.offset+other.length)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b, func(a, b *block) int { return cmp.Compare(a.offset, b.offset) })
		placed = slices.Insert(placed, at, b)
		for _, s := range b.slots {
			s.offset = b.offset
		}
		end = max(end, b.offset+b.length)
	}
	return end
}

func lifetimes(steps []*step) (blocks []*block) {
	lastUse := map[*slot]int{}
	for i, s := range steps {
		for _, operand := range slices.Concat(s.in, s.out, s.addend[:]) {
			lastUse[operand] = i
			if s.forNext { // The two steps may run as one.
				lastUse[operand]++
			}
			if operand != nil && operand.kept {
				lastUse[operand] = len(steps)
			}
		}
	}
	home := map[*slot]*block{}
	for i, s := range steps {
		for output, result := range s.out {
			if result == nil || result.fixed {
				continue
			}
			b := home[s.soleAddend(output)]
			if b == nil || b.last > i { // otherwise the sum overwrites an addend that dies here
				b = &block{first: i, length: aligned(result.length)}
				blocks = append(blocks, b)
			}
			b.slots, b.last, home[result] = append(b.slots, result), lastUse[result], b
		}
	}
	return blocks
}

// soleAddend returns an output's addend, unless the step has another use for it.
func (s *step) soleAddend(output int) *slot {
	if output >= len(s.addend) || s.addend[0] == s.addend[1] || slices.Contains(s.in, s.addend[output]) {
		return nil
	}
	return s.addend[output]
}
