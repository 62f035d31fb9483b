package jit

import "github.com/mote/mote/kernels/lanes"

// These are short cuts that only AVX-512 has the instructions or the registers for.

// permuteRows looks up a short table, whose columns each fit one or two registers.
func (t *translator) permuteRows(in *node) {
	rows, cols, from := int(in.Bits), in.N, in.Slot
	columns := t.reserve(2 * line * cols)
	t.fills = append(t.fills, func(frame, table []float64) {
		for i, v := range table[from:][:rows*cols] {
			frame[columns+i%cols*2*line+i/cols] = v
		}
	})
	t.avx512.vector(vToWords, t.width, 0, 0, register(t.inRegister(int(in.Args[0]))))
	for j := range cols {
		if column := frame(columns + j*2*line); rows <= line {
			t.avx512.vector(vPermute, line, 1, 0, column)
		} else {
			t.load(1, line, column)
			t.avx512.vector(vPermuteTwo, line, 1, 0, column.plus(line))
		}
		t.store(t.laneWord(in.At.Offset+j), t.width, 1)
	}
}

// addOnMultipliers finds a + b as a + 1·b. Sums and maxima share two of Zen's four vector
// units, and Viterbi's algebra has nothing else.
func (t *translator) addOnMultipliers(line, a, b int) {
	const ones = 2 // a temporary
	if !t.hasOnes {
		t.move(ones, frame(oneVector))
		t.hasOnes = true
	}
	if t.place(a).memory {
		a, b = b, a
	}
	x, y := t.inRegister(a), t.anywhere(b)
	t.move(t.take(line), register(x))
	t.compute(lanes.OpMulAdd, t.values[line].register, ones, y)
}
