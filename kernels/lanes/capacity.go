package lanes

import "github.com/mote/mote/internal/numeric"

// Capacity is how much a device runs at once.
type Capacity struct {
	// Lanes is about how many lanes keep it busy.
	Lanes int
	// Threads is how many cores run its lanes, or 0 for a GPU. Only cores can run a [Builder.Call].
	Threads int
	// Words is about how many float64s of temporary streams fit in a GPU's own memory, or 0 for a CPU.
	Words int
}

// JobScale returns how many times larger than on a CPU a job should be. A GPU takes about as long for one of any size until it is full.
func JobScale(device Runner) int { return choose(device.Capacity().Threads == 0, 16, 1) }

// RunLength returns how many of some independent items, a step each, one lane should take.
func RunLength(device Runner, p *Program, items int) int {
	const rounds = 8             // of lanes, so that threads end together
	const worthAThread = 1 << 17 // instructions
	const shortestOnAGPU = 32    // whose threads cost nothing to wake, but each lane's state is sent to it
	capacity := device.Capacity()
	length := max(items/(rounds*capacity.Lanes), shortestOnAGPU)
	if capacity.Threads > 0 {
		vector, least := choose(p.Wide, 1, together), max(int(worthAThread/p.work()), 1)
		vectors := max(min(rounds*capacity.Lanes/together, items/vector/least), 1)
		length = numeric.CeilDiv(items, vectors*vector)
	}
	return length | 1 // An odd length keeps the lanes' rows apart in a cache.
}

// TeamWork is some problems, such as particle filters, each of whose items a team shares among its lanes.
type TeamWork struct {
	Teams, Items int // of each team
	Words        int // of each item
	MinLanes     int // that a team should have, if it has the items; 0 for any
	Unit         int // divides the items of a lane; 0 for 1
}

// TeamLayout returns the lanes of a team, and the items of each lane. The last lanes may have room to spare.
// On a CPU a lane's items fill its part of the cache, whatever the threads and the other teams.
// On a GPU a team has at most the lanes of its [Capacity].
func TeamLayout(device Runner, w TeamWork) (lanes, each int) {
	const fewestWords, mostWords, usualLanes = 128, 512, 1 << 12
	unit := max(w.Unit, 1)
	each = min(max(w.Items/usualLanes, fewestWords), mostWords) / w.Words
	if capacity := device.Capacity(); capacity.Threads == 0 {
		each = numeric.RoundUp(numeric.CeilDiv(w.Items, w.lanesOnAGPU(capacity.Lanes)), unit)
	}
	each = max(min(each, w.Items/max(w.MinLanes, 1)), unit)
	lanes = numeric.RoundUp(numeric.CeilDiv(w.Items, each), TeamUnit)
	return lanes, numeric.RoundUp(numeric.CeilDiv(w.Items, lanes), unit)
}

// lanesOnAGPU shares a GPU's lanes among as many teams as it can keep on the chip. The other teams wait their turn.
func (w TeamWork) lanesOnAGPU(all int) int {
	const chipWords, workingWords = 48, 2 // of a lane; and of an item, beside its own
	const warp, block = 32, 512
	each := max(chipWords/(w.Words+workingWords), w.Unit, 1)
	rounds := numeric.CeilDiv(w.Teams, max(all*each/w.Items, 1))
	lanes := all / numeric.CeilDiv(w.Teams, rounds)
	if lanes > block {
		return lanes / block * block
	}
	return max(lanes/warp*warp, warp)
}
