package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// life is the stretch of a listing over which a variable needs its register.
type life struct {
	first, last int
	writes      []int
	uses        float64 // weighted by how often they run
}

func (l *listing) lives() map[*register]*life {
	lives, loops := map[*register]*life{}, []int(nil)
	for i, in := range l.lines {
		for j, r := range in.operands() {
			if lives[r] == nil {
				lives[r] = &life{first: i}
			}
			lives[r].last = i
			lives[r].uses += math.Pow(8, float64(in.depth))
			if j < len(in.writes) {
				lives[r].writes = append(lives[r].writes, i)
			}
		}
		if in.opens {
			loops = append(loops, i)
		}
		if in.closes { // what the loop takes from outside must last for its next turn
			top := loops[len(loops)-1]
			for _, v := range lives {
				if v.first < top && v.last > top {
					v.last = i
				}
			}
			loops = loops[:len(loops)-1]
		}
	}
	return lives
}

// forwardCopies uses the original in place of each copy that never differs from it.
func (l *listing) forwardCopies() {
	lives, originals := l.lives(), map[*register]*register{}
	var kept []instruction
	for i, in := range l.lines {
		in.reads = slices.Clone(in.reads)
		for j, r := range in.reads {
			in.reads[j] = cmp.Or(originals[r], r)
		}
		if in.copy {
			copied := lives[in.writes[0]]
			changes := func(at int) bool { return at > i && at <= copied.last }
			if len(copied.writes) == 1 && !slices.ContainsFunc(lives[in.reads[0]].writes, changes) {
				originals[in.writes[0]] = in.reads[0]
				continue
			}
		}
		kept = append(kept, in)
	}
	l.lines = kept
}

// allocate numbers the registers, and reports whether there are enough. It moves the
// least used integers to the stack if it must, but never a vector.
func (l *listing) allocate() bool {
	l.forwardCopies()
	for {
		lives := l.lives()
		crowd := l.scan(lives)
		if crowd == nil || crowd[0].vector {
			return crowd == nil
		}
		l.spill(slices.MinFunc(crowd, func(a, b *register) int {
			density := func(v *life) float64 { return v.uses / float64(v.last-v.first) }
			return cmp.Compare(density(lives[a]), density(lives[b]))
		}))
	}
}

// R18 is the platform's, R27 the assembler's, R28 the goroutine, R29 the frame pointer and
// R30 the link. R16 and R17 are the linker's only at calls, which these functions do not make.
var (
	integerRegisters = slices.Concat(sequence(0, 18), sequence(19, 27))
	vectorRegisters  = sequence(0, 32)
)

func sequence(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// scan is a linear scan. If it finds no register free, it returns the variables that hold them.
func (l *listing) scan(lives map[*register]*life) (crowd []*register) {
	holders := map[register]*register{}
	for i, in := range l.lines {
		for _, r := range in.writes {
			if lives[r].first < i {
				continue
			}
			numbers := integerRegisters
			if r.vector {
				numbers = vectorRegisters
			}
			if in.copy { // it vanishes if the original's register is free
				numbers = append([]int{in.reads[0].number}, numbers...)
			}
			free := slices.IndexFunc(numbers, func(n int) bool {
				holder := holders[register{r.vector, n}]
				return holder == nil || lives[holder].last <= i && lives[holder].first < i
			})
			if free < 0 {
				for _, n := range numbers {
					crowd = append(crowd, holders[register{r.vector, n}])
				}
				return crowd
			}
			r.number = numbers[free]
			holders[*r] = r
		}
	}
	return nil
}

// spill keeps an integer in the frame, and in a register only for a line at a time.
func (l *listing) spill(r *register) {
	slot := fmt.Sprintf("%d(RSP)", l.reserve(8))
	var lines []instruction
	for _, in := range l.lines {
		brief := []*register{{}}
		read, written := slices.Contains(in.reads, r), slices.Contains(in.writes, r)
		in.reads, in.writes = replaced(in.reads, r, brief[0]), replaced(in.writes, r, brief[0])
		if read {
			lines = append(lines, instruction{text: "MOVD " + slot + ", R{0}", writes: brief, cold: in.cold, depth: in.depth})
		}
		if lines = append(lines, in); written {
			lines = append(lines, instruction{text: "MOVD R{0}, " + slot, reads: brief, cold: in.cold, depth: in.depth})
		}
	}
	l.lines = lines
}

func replaced(list []*register, old, by *register) []*register {
	list = slices.Clone(list)
	for i, r := range list {
		if r == old {
			list[i] = by
		}
	}
	return list
}
