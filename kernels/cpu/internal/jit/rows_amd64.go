//go:build unix

package jit

import "github.com/mote/mote/kernels/lanes"

// moveRows moves words between the lanes' memory and a row for each lane.
func (t *translator) moveRows(in *lanes.Instruction) {
	cursors, offset := t.cursors+in.Slot*line, 0
	if in.Op == lanes.OpLookup {
		if t.models == 1 && t.evex && t.Lanes > 1 && in.Bits <= 2*line {
			t.permuteRows(in)
			return
		}
		cursors, offset = scratchVector, in.Slot
		t.findRows(in)
	}
	if t.Lanes == 1 || in.Op != lanes.OpLookup && t.Packs(in.Slot) {
		t.copyRow(in, cursors, offset)
		return
	}
	for column := 0; column < in.N; column += 2 { // a transpose, two columns at a time
		row := func(lane int) operand {
			t.general(gLoad, ax, t.frame(cursors+lane))
			return memory(ax, 8*(offset+column))
		}
		first, second := t.laneWord(in.At.Offset+column), t.laneWord(in.At.Offset+column+1)
		switch single := column+1 == in.N; {
		case in.Op == lanes.OpWrite && single:
			t.load(0, first)
			t.scatterOne(0, t.width, row)
		case in.Op == lanes.OpWrite:
			t.scatterTwo(first, second, row)
		case single:
			t.gatherOne(0, t.width, row)
			t.vector(vStore, t.width, 0, 0, first)
		default:
			t.gatherTwo(first, second, row)
		}
	}
}

func (t *translator) laneWord(word int) operand { return t.frame(t.memory + word*t.Lanes) }

// findRows leaves the address of each lane's row of a table in the scratch vector.
func (t *translator) findRows(in *lanes.Instruction) {
	t.vector(vStore, t.width, t.inRegister(int(in.Args[0])), 0, t.frame(scratchVector))
	for lane := range t.Lanes {
		t.truncate(ax, t.frame(scratchVector+lane))
		t.general(gTimes, ax, register(ax), 8*in.N)
		t.general(gAdd, ax, t.frame(tablesVector+lane))
		t.general(gStore, ax, t.frame(scratchVector+lane))
	}
}

// permuteRows looks up a short table, whose columns each fit one or two registers.
func (t *translator) permuteRows(in *lanes.Instruction) {
	rows, cols, from := int(in.Bits), in.N, in.Slot
	columns := t.reserve(2 * line * cols)
	t.fills = append(t.fills, func(frame, table []float64) {
		for i, v := range table[from:][:rows*cols] {
			frame[columns+i%cols*2*line+i/cols] = v
		}
	})
	t.vector(vToWords, t.width, 0, 0, register(t.inRegister(int(in.Args[0]))))
	for j := range cols {
		if column := columns + j*2*line; rows <= line {
			t.vector(vPermute, line, 1, 0, t.frame(column))
		} else {
			t.vector(vLoad, line, 1, 0, t.frame(column))
			t.vector(vPermuteTwo, line, 1, 0, t.frame(column+line))
		}
		t.vector(vStore, t.width, 1, 0, t.laneWord(in.At.Offset+j))
	}
}

// copyRow moves a row that is laid out as the memory is.
func (t *translator) copyRow(in *lanes.Instruction, cursor, offset int) {
	store := vStore
	if in.Op == lanes.OpWrite && t.Streamed>>in.Slot&1 == 1 {
		store = vStorePastCache
	}
	t.general(gLoad, ax, t.frame(cursor))
	for done, width, words := 0, t.width, in.N*t.Lanes; done < words; done += width {
		for width > words-done {
			width /= 2
		}
		from, to := memory(ax, 8*(offset+done)), t.frame(t.memory+in.At.Offset*t.Lanes+done)
		if in.Op == lanes.OpWrite {
			from, to = to, from
		}
		if width == 1 {
			t.vector(vLoadLow, 2, 0, 0, from)
			t.vector(vStoreLow, 2, 0, 0, to)
		} else {
			t.vector(vLoad, width, 0, 0, from)
			t.vector(store, width, 0, 0, to)
		}
	}
}

// insert and extract move the i-th 128 bits of a register.
func (t *translator) insert(r, i int, from operand) {
	if i == 0 {
		t.vector(vLoad, 2, r, 0, from)
	} else {
		t.vector(vInsert, t.width, r, r, from, byte(i))
	}
}

func (t *translator) extract(to operand, r, i int) {
	if i == 0 {
		t.vector(vStore, 2, r, 0, to)
	} else {
		t.vector(vExtract, t.width, r, 0, to, byte(i))
	}
}

func (t *translator) gatherTwo(first, second operand, row func(lane int) operand) {
	for lane := range t.Lanes {
		t.insert(lane%2, lane/2, row(lane))
	}
	t.vector(vEvens, t.width, 2, 0, register(1))
	t.vector(vOdds, t.width, 0, 0, register(1))
	t.vector(vStore, t.width, 2, 0, first)
	t.vector(vStore, t.width, 0, 0, second)
}

func (t *translator) scatterTwo(first, second operand, row func(lane int) operand) {
	t.load(1, first)
	t.vector(vEvens, t.width, 0, 1, second)
	t.vector(vOdds, t.width, 1, 1, second)
	for lane := range t.Lanes {
		t.extract(row(lane), lane%2, lane/2)
	}
}

// gatherOne fills the first n numbers of a register, which is not the second temporary.
func (t *translator) gatherOne(r, n int, word func(i int) operand) {
	for i := 0; i < n; i += 2 {
		pair := r
		if i > 0 {
			pair = 1
		}
		if t.vector(vLoadLow, 2, pair, 0, word(i)); i+1 < n {
			t.vector(vLoadHigh, 2, pair, pair, word(i+1))
		}
		if i > 0 {
			t.insert(r, i/2, register(pair))
		}
	}
}

func (t *translator) scatterOne(r, n int, word func(i int) operand) {
	for i := 0; i < n; i += 2 {
		pair := r
		if i > 0 {
			pair = 1
			t.extract(register(pair), r, i/2)
		}
		if t.vector(vStoreLow, 2, pair, 0, word(i)); i+1 < n {
			t.vector(vStoreHigh, 2, pair, 0, word(i+1))
		}
	}
}
