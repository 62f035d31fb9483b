package jit

import (
	"math"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// translator turns a program into an encoder's instructions.
type translator struct {
	allocator
	avx512        *x86 // the encoder, if it is that one
	models        int
	firstConstant int // in the frame
	constants     func(frame []float64)
	fills         []func(frame, table []float64)
	columns       map[*ir.Instruction]int // where in the frame a lookup has its table
	loops         []loop
	kept          []heldBase   // throughout the innermost loop
	held          []heldBase   // in the other base registers, the least recently used first
	truncated     [4]int32     // by part: the line whose indices are in the scratch vector
	compared      []comparison // by mask
	hasOnes       bool
	stops         []stop
}

type comparison struct {
	x, y int32
	how  ir.Compare
	made bool
}

// stop is where the code returns to Go, for a call or a scan.
type stop struct {
	call   *ir.Instruction
	resume int
}

func translate(p *lanes.Program, l layout) *translator {
	t := &translator{models: len(p.Tables), columns: map[*ir.Instruction]int{}}
	t.layout = l
	nodes := l.split(ir.Code(p), l.routes(p))
	const usual = 12 // bytes for a node
	room := make([]byte, 0, usual*len(nodes)+512)
	if l.Vector == neonVector {
		t.encoder = &neon{bytes: room}
	} else {
		a := &x86{bytes: room, width: l.width, evex: l.Vector == 8}
		t.encoder = a
		if a.evex {
			t.avx512 = a
		}
	}
	t.traits = t.describe()
	uses := usesOf(nodes)
	if t.avx512 != nil {
		fuseLogic(nodes, &uses)
		uses = usesOf(nodes)
	}
	leaveInMemory(nodes, &uses)
	live := t.registers - temporaries
	if l.Lanes > l.width {
		live += live / 2 // pairs soon fill the registers, and a few spills cost less than waiting
	}
	t.code, t.find, t.compared = schedule(nodes, &uses, live), t.address, make([]comparison, t.masks)
	t.findUses()
	t.placeConstants()
	t.resume()
	top, lastMoves := t.here(), t.lastMoves(p)
	for line := range t.code {
		in := &t.code[line]
		t.begin(int32(line), in.Inputs())
		t.line(int32(line), in)
		t.release(in.Inputs())
		for slot, last := range lastMoves {
			if last == line {
				t.advance(p, slot)
			}
		}
	}
	ended := func() {}
	if p.Paced {
		ended = t.countRow()
	}
	t.countDown(frame(stepsWord), top)
	ended()
	if t.Streamed != 0 {
		t.fence()
	}
	t.leave()
	return t
}

// resume sets the registers up, where Go calls the code.
func (t *translator) resume() {
	t.enter(t.firstConstant)
	t.loadWord(tableRegister, frame(tableWord))
	for depth := range min(len(t.loops), len(counters)) {
		t.loadWord(counters[depth], frame(savedVector+depth))
	}
	t.forget()
}

func (t *translator) placeConstants() {
	first, width, constants := t.end, t.width, []float64(nil)
	for line := range t.code {
		if in := &t.code[line]; in.Op == ir.OpConst {
			t.values[line].home, constants = int32(t.reserve(width)), append(constants, math.Float64frombits(in.Bits))
		}
	}
	t.firstConstant, t.constants = first, func(frame []float64) {
		for i := range len(constants) * width {
			frame[first+i] = constants[i/width]
		}
	}
}

// lastMoves returns the line after which each stream's cursors can move on. The sooner they do,
// the sooner the next step can read.
func (t *translator) lastMoves(p *lanes.Program) []int {
	last, depth := make([]int, len(p.Slots)), 0
	for line := range t.code {
		in := &t.code[line]
		row := in.Instruction
		if in.route != nil {
			row = in.route.row
		}
		switch {
		case in.Op.Opens():
			depth++
		case in.Op == ir.OpEnd:
			depth--
		case row.Op != ir.OpRead && row.Op != ir.OpWrite:
		case depth > 0 || p.Paced:
			last[row.Slot] = len(t.code) - 1
		default:
			last[row.Slot] = max(last[row.Slot], line)
		}
	}
	return last
}

func (t *translator) advance(p *lanes.Program, slot int) {
	for first := 0; p.Slots[slot].Dim > 0 && first < t.Lanes; first += t.width {
		t.move(0, frame(t.advances+slot*mostLanes+first))
		if p.Paced {
			t.compute(ir.OpAnd, 0, 0, frame(movingVector+first))
		}
		cursors := frame(t.cursors + slot*mostLanes + first)
		t.compute(ir.OpAddWords, 0, 0, cursors)
		t.store(cursors, t.width, 0)
	}
}

// countRow skips to where its result is called, if some lane has no rows left.
func (t *translator) countRow() (land func()) {
	const fewest = temporaries // no value is live here
	for first, left := 0, fewest; first < t.Lanes; first, left = first+t.width, 2 {
		t.move(0, frame(movingVector+first))
		t.compute(ir.OpAnd, 0, 0, frame(oneVector))
		t.move(left, frame(leftVector+first))
		t.compute(ir.OpSub, left, left, register(0))
		t.store(frame(leftVector+first), t.width, left)
		if left != fewest {
			t.compute(ir.OpMin, fewest, fewest, register(left))
		}
	}
	t.zero(2)
	t.compare(0, fewest, ir.Equal, register(2))
	return t.skip(true)
}

// forget drops what is known of the general registers and the temporaries.
func (t *translator) forget() {
	t.held, t.hasOnes, t.truncated = t.held[:0], false, [4]int32{nowhere, nowhere, nowhere, nowhere}
	clear(t.compared)
}

func (t *translator) line(line int32, in *node) {
	if in.route != nil {
		t.direct(line, in)
		return
	}
	a, b := in.Args[0], in.Args[1]
	switch in.Op {
	case ir.OpConst:
	case ir.OpParam, ir.OpLoad:
		t.read(line, in)
	case ir.OpStore:
		t.write(t.inRegister(a), in)
	case ir.OpCount:
		r := t.take(line)
		t.count(r, t.counter(t.loops[in.N]))
		if in.varies {
			t.compute(ir.OpAdd, r, r, frame(countingVector+t.firstLane(in)))
		}
	case ir.OpAdvance:
		t.store(frame(movingVector+t.firstLane(in)), t.width, t.inRegister(a))
	case ir.OpMember:
		t.values[line].home = int32(memberVector + t.firstLane(in))
	case ir.OpGather:
		word := t.teamWords(in)
		t.gather(t.take(line), t.width, word)
	case ir.OpScatter:
		word := t.teamWords(in)
		t.scatter(t.inRegister(in.Args[2]), t.width, word)
	case ir.OpCall, ir.OpScan:
		t.stopFor(in.Instruction)
	case ir.OpRead, ir.OpWrite, ir.OpLookup:
		t.moveRows(in)
		t.forget()
	case ir.OpCarry:
		from := t.place(a)
		t.move(t.take(line), from)
	case ir.OpNext:
		if v := &t.values[a]; v.pinned != 0 {
			t.move(int(v.pinned), t.place(b))
		} else {
			t.store(frame(int(v.home)), t.width, t.inRegister(b))
		}
	case ir.OpLoop, ir.OpAcross, ir.OpWhile, ir.OpUpTo:
		t.openLoop(line)
	case ir.OpEnd:
		t.closeLoop()
	default:
		t.arithmetic(line, in)
	}
}

// stopFor returns to Go, which makes the call, if there is one, and comes back.
func (t *translator) stopFor(call *ir.Instruction) {
	t.flush()
	for depth := range min(len(t.loops), len(counters)) {
		t.storeWord(frame(savedVector+depth), counters[depth])
	}
	t.set(indexRegister, len(t.stops)+1)
	t.storeWord(frame(callWord), indexRegister)
	t.leave()
	t.stops = append(t.stops, stop{call, t.here()})
	t.resume()
}
