package lanes

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/ir"
)

// layout is how a step becomes code. It decides the order of sums, so it follows from the step and the count of
// lanes alone: neither the device nor its threads may change a result. The device then picks the width of its vectors.
type layout struct {
	wide   bool // the vectors run along a lane's loops, and not across lanes
	unroll int  // the most turns of a loop that is written out
	// doubted says that the step is invalid with every loop rolled, so that its loops must be checked again.
	doubted bool
}

// allRolled is the first layout that a step is tried in. Each loop that passes the builder's check there passes in any.
var allRolled = layout{unroll: 1}

// Many is a count of lanes beyond which the layout does not change. Give it where results must not depend on the count.
const Many = nominalCores * together

// nominalCores is the machine that layouts are judged on. More cores would favour wide programs a little more.
const nominalCores = 2

// shortLoop is the most turns that gain more from staying in registers than from a vector.
const shortLoop = 16

// chooseLayout tries a few layouts of a job's programs, and returns the one that should be fastest.
func chooseLayout(lanes int, team bool, record func(layout) []*Program) layout {
	rolled := record(allRolled)
	if slices.ContainsFunc(rolled, func(p *Program) bool { return p.Err() != nil }) {
		return layout{unroll: shortLoop, doubted: true} // Some steps are valid only once their short loops are written out.
	}
	narrow := layout{unroll: unrolling(rolled)}
	if team {
		return narrow
	}
	if lanes < together && slices.ContainsFunc(rolled, func(p *Program) bool { return len(p.Calls) > 0 }) {
		return layout{wide: true, unroll: shortLoop} // Go takes one lane at a time, so each lane may as well have a core.
	}
	if lanes == Many && !slices.ContainsFunc(rolled, (*Program).isBulky) || !slices.ContainsFunc(rolled, (*Program).hasCountedLoop) {
		return shortened(narrow, lanes, record)
	}
	narrowTime := totalTime(record(narrow), lanes)
	best, least := shortened(narrow, lanes, record), narrowTime
	for _, wide := range []layout{{wide: true, unroll: 1}, {wide: true, unroll: min(narrow.unroll, shortLoop)}} {
		time := totalTime(record(wide), lanes)
		if time <= least && !math.IsInf(time, 1) {
			best, least = wide, time
		}
		if time > 2*narrowTime && !math.IsInf(time, 1) {
			break // Writing out the short loops would not make up for that.
		}
	}
	return best
}

// shortened rolls every loop again if writing them out made long code and folded little away. Such code is no faster
// on a CPU, and a GPU takes half a second to compile each thousand lines.
func shortened(narrow layout, lanes int, record func(layout) []*Program) layout {
	const longLines = 5000
	const overrated = 1.6 // The counters and loads of a rolled loop mostly run beside its arithmetic.
	written := record(narrow)
	isLong := func(p *Program) bool { return p.Len() > longLines }
	if slices.ContainsFunc(written, isLong) && totalTime(record(allRolled), lanes) < overrated*totalTime(written, lanes) {
		return allRolled
	}
	return narrow
}

// unrolling returns the most turns to write out, given programs in which none are. Writing out every loop is worth much
// code, since a model's zeros then fold away. Writing out only some spares little but their counters.
func unrolling(rolled []*Program) int {
	const longestLoop, wholeLines, partLines, growth = 24, 3 << 14, 1 << 13, 3
	if !slices.ContainsFunc(rolled, (*Program).hasCountedLoop) {
		return 1
	}
	for _, turns := range []int{longestLoop, shortLoop, together, together / 2} {
		tooLong := func(p *Program) bool {
			lines, whole := p.unrolledLines(turns)
			if whole {
				return lines > wholeLines
			}
			return turns > shortLoop || lines > max(partLines, growth*float64(p.Len()))
		}
		if !slices.ContainsFunc(rolled, tooLong) {
			return turns
		}
	}
	return 1
}

func (p *Program) hasCountedLoop() bool {
	_, none := p.unrolledLines(0)
	return !none
}

// unrolledLines returns the length of the code if loops of up to that many turns were written out, and whether that is all of them.
func (p *Program) unrolledLines(turns int) (lines float64, whole bool) {
	whole = true
	lines = p.Weigh(func(loop *ir.Instruction) float64 {
		if loop.Op != ir.OpWhile && loop.N <= turns {
			return float64(loop.N)
		}
		whole = whole && loop.Op == ir.OpWhile
		return 1
	}, 0)
	return lines, whole
}

// usualTurns is those of a loop that ends early, whose bound is far more.
const usualTurns = 4

// UsualCost is [Program.Cost] if each loop that can end early soon does.
func (p *Program) UsualCost() float64 {
	return 1 + p.Weigh(func(loop *ir.Instruction) float64 {
		return float64(choose(loop.Op == ir.OpWhile, min(loop.N, usualTurns), loop.N))
	}, 0)
}

// work returns about how many instructions a step usually runs, for a vector of lanes or for one wide lane.
func (p *Program) work() float64 {
	// Across lanes, each word of a row is transposed. Along one, a load and a store move a whole vector.
	rowWord := choose(p.Wide, 2.0/together, together)
	return 1 + p.Weigh(func(loop *ir.Instruction) float64 {
		switch loop.Op {
		case ir.OpWhile:
			return float64(min(loop.N, usualTurns))
		case ir.OpAcross:
			return math.Ceil(float64(loop.N) / together)
		}
		return float64(loop.N)
	}, rowWord)
}

// crowdedWords is the memory of a lane at which a vector of lanes fills a second-level cache of 512 kB.
const crowdedWords = 1 << 13

// isBulky reports whether a program's memory or rows could make it worth running wide on any number of lanes.
func (p *Program) isBulky() bool {
	const longRow = 64
	return p.Memory > crowdedWords || slices.ContainsFunc(p.Slots, func(s Slot) bool { return s.Dim >= longRow })
}

// totalTime estimates the instructions that a core runs for one step of all the lanes.
func totalTime(programs []*Program, lanes int) (time float64) {
	// A lone lane has little to do while it waits for its own results.
	const wideLatency, wideSlowdown = 150, 1.5
	const cachedLines = 1 << 12 // that a core keeps decoded. Longer code takes as long to fetch as to run.
	for _, p := range programs {
		switch {
		case p.Err() != nil:
			return math.Inf(1)
		case p.Wide:
			time += (p.work() + wideLatency) * wideSlowdown * math.Ceil(float64(lanes)/nominalCores)
		case p.Memory > crowdedWords:
			time += 2 * p.work()
		case len(ir.Code(p)) > cachedLines:
			time += p.work() + float64(len(ir.Code(p)))
		default:
			time += p.work()
		}
	}
	return time
}
