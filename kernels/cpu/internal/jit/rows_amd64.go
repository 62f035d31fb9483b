//go:build unix

package jit

import "github.com/mote/mote/kernels/lanes"

// moveRows transposes between a row for each lane and vectors in memory, two columns at a time.
func (t *translator) moveRows(in *lanes.Instruction) {
	cursors, offset := t.frame(t.cursors+in.Slot), 0
	ofLane := func(vector operand, lane int) operand { return memory(di, vector.displacement+8*lane) }
	if in.Op == lanes.OpLookup {
		cursors, offset = t.frame(t.rows), in.Slot
		t.vector(vStore, t.Lanes, t.inRegister(int(in.Args[0])), 0, cursors)
		for lane := range t.Lanes {
			t.truncate(ax, ofLane(cursors, lane))
			t.general(gTimes, ax, register(ax), 8*in.N)
			t.general(gAdd, ax, ofLane(t.frame(t.tables), lane))
			t.general(gStore, ax, ofLane(cursors, lane))
		}
	}
	for column := 0; column < in.N; column += 2 {
		row := func(lane int) operand {
			t.general(gLoad, ax, ofLane(cursors, lane))
			return memory(ax, 8*(offset+column))
		}
		first, second := t.frame(t.memory+in.At.Offset+column), t.frame(t.memory+in.At.Offset+column+1)
		switch single := column+1 == in.N; {
		case in.Op == lanes.OpWrite && single:
			t.scatterOne(first, row)
		case in.Op == lanes.OpWrite:
			t.scatterTwo(first, second, row)
		case single:
			t.gatherOne(first, row)
		default:
			t.gatherTwo(first, second, row)
		}
	}
}

// insert and extract move the i-th 128 bits of a register.
func (t *translator) insert(r, i int, from operand) {
	if i == 0 {
		t.vector(vLoad, 2, r, 0, from)
	} else {
		t.vector(vInsert, t.Lanes, r, r, from, byte(i))
	}
}

func (t *translator) extract(to operand, r, i int) {
	if i == 0 {
		t.vector(vStore, 2, r, 0, to)
	} else {
		t.vector(vExtract, t.Lanes, r, 0, to, byte(i))
	}
}

func (t *translator) gatherTwo(first, second operand, row func(lane int) operand) {
	for lane := range t.Lanes {
		t.insert(lane%2, lane/2, row(lane))
	}
	t.vector(vEvens, t.Lanes, 2, 0, register(1))
	t.vector(vOdds, t.Lanes, 0, 0, register(1))
	t.vector(vStore, t.Lanes, 2, 0, first)
	t.vector(vStore, t.Lanes, 0, 0, second)
}

func (t *translator) scatterTwo(first, second operand, row func(lane int) operand) {
	t.load(1, first)
	t.vector(vEvens, t.Lanes, 0, 1, second)
	t.vector(vOdds, t.Lanes, 1, 1, second)
	for lane := range t.Lanes {
		t.extract(row(lane), lane%2, lane/2)
	}
}

func (t *translator) gatherOne(to operand, row func(lane int) operand) {
	for pair := range t.Lanes / 2 {
		t.vector(vLoadLow, 2, 1, 0, row(2*pair))
		t.vector(vLoadHigh, 2, 1, 1, row(2*pair+1))
		t.insert(0, pair, register(1))
	}
	t.vector(vStore, t.Lanes, 0, 0, to)
}

func (t *translator) scatterOne(from operand, row func(lane int) operand) {
	t.load(0, from)
	for pair := range t.Lanes / 2 {
		t.extract(register(1), 0, pair)
		t.vector(vStoreLow, 2, 1, 0, row(2*pair))
		t.vector(vStoreHigh, 2, 1, 0, row(2*pair+1))
	}
}
