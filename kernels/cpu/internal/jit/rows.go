package jit

import "github.com/mote/mote/internal/ir"

// rows is a stretch of columns, in the lanes' memory and in a row for each lane.
type rows struct {
	columns int
	words   operand                // [column][lane]
	row     func(lane int) operand // which takes the index register
}

// moveRows moves words between the lanes' memory and a row for each lane.
func (t *translator) moveRows(in *node) {
	cursors, offset := t.cursors+in.Slot*mostLanes, 0
	if in.Op == ir.OpLookup {
		if t.permutes(t.models, in.Instruction) {
			t.permuteRows(in)
			return
		}
		cursors, offset = scratchVector, in.Slot
		t.findRows(in)
	}
	move, step := t.transposeRows, 1 // the words of a row for each column
	if t.Lanes == 1 || in.Op != ir.OpLookup && t.Packs(in.Slot) {
		move, step = t.copyRow, t.Lanes
	}
	// A long row has a loop, which costs less to write and to fetch than its turns would.
	const long, turn = 256, 64 // words of all the lanes
	done := 0
	if in.N*t.Lanes >= long {
		columns, passed, words := turn/t.Lanes, t.bases[0], t.bases[1] // passed is in bytes of a row
		done = in.N / columns * columns
		t.set(passed, 0)
		top, at := t.here(), t.laneWord(in.At.Offset)
		t.addProduct(words, at.register, passed, t.Lanes/step)
		move(in, rows{columns, memory(words, at.displacement), func(lane int) operand {
			t.loadWord(indexRegister, frame(cursors+lane))
			t.addWord(indexRegister, register(passed))
			return memory(indexRegister, 8*offset)
		}})
		t.repeat(passed, 8*columns*step, 8*done*step, top)
	}
	move(in, rows{in.N - done, t.laneWord(in.At.Offset + done), func(lane int) operand {
		t.loadWord(indexRegister, frame(cursors+lane))
		return memory(indexRegister, 8*(offset+done*step))
	}})
}

func (t *translator) laneWord(word int) operand { return frame(t.memory + word*t.Lanes) }

// findRows leaves the address of each lane's row of a table in the scratch vector.
func (t *translator) findRows(in *node) {
	for first := 0; first < t.Lanes; first += t.width {
		t.store(frame(scratchVector+first), t.width, t.inRegister(in.partOf(first/t.width)))
	}
	for lane := range t.Lanes {
		t.truncate(frame(scratchVector + lane))
		t.scaleIndex(8 * in.N)
		t.addWord(indexRegister, frame(tablesVector+lane))
		t.storeWord(frame(scratchVector+lane), indexRegister)
	}
}

// copyRow moves a row that is laid out as the memory is.
func (t *translator) copyRow(in *node, r rows) {
	from, to, store := r.row(0), r.words, t.store
	if in.Op == ir.OpWrite {
		from, to = to, from
		if t.Streamed>>in.Slot&1 == 1 {
			store = t.stream
		}
	}
	for done, width, words := 0, t.width, r.columns*t.Lanes; done < words; done += width {
		for width > words-done {
			width /= 2
		}
		t.load(0, width, from.plus(done))
		store(to.plus(done), width, 0)
	}
}

// transposeRows moves two columns of a register's lanes at a time.
func (t *translator) transposeRows(in *node, r rows) {
	for column := 0; column < r.columns; column += 2 {
		for part := 0; part < t.Lanes; part += t.width {
			row := func(lane int) operand { return r.row(part + lane).plus(column) }
			first := r.words.plus(column*t.Lanes + part)
			switch single := column+1 == r.columns; {
			case in.Op == ir.OpWrite && single:
				t.move(0, first)
				t.scatter(0, t.width, row)
			case in.Op == ir.OpWrite:
				t.scatterTwo(first, first.plus(t.Lanes), row)
			case single:
				t.gather(0, t.width, row)
				t.store(first, t.width, 0)
			default:
				t.gatherTwo(first, first.plus(t.Lanes), row)
			}
		}
	}
}

func (t *translator) gatherTwo(first, second operand, row func(lane int) operand) {
	for lane := range t.width {
		t.insert(lane%2, lane/2, row(lane))
	}
	t.compute(opEvens, 2, 0, register(1))
	t.compute(opOdds, 0, 0, register(1))
	t.store(first, t.width, 2)
	t.store(second, t.width, 0)
}

func (t *translator) scatterTwo(first, second operand, row func(lane int) operand) {
	t.move(1, first)
	t.move(2, second)
	t.compute(opEvens, 0, 1, register(2))
	t.compute(opOdds, 1, 1, register(2))
	for lane := range t.width {
		t.extract(row(lane), lane%2, lane/2)
	}
}
