//go:build gpu

package cuda

import (
	"cmp"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
)

// chunk is some lanes of a job, laid out in a part of the arena as rows.cuh describes. Places are in float64s from its start.
type chunk struct {
	*laneRun
	first, end, longest int
	firstModel, models  int // the range that its lanes use

	words              int       // laid out so far
	runs               [][]run   // by slot, in the order of their lanes
	passes             []passing // by pass
	uploads, downloads []piece

	queue
	start cu.DevicePtr
	alone bool // it is the only chunk on the card
}

// run says where the rows of a team begin, or of one lane.
type run struct {
	lane, lanes int
	at          int // in a kept stream, from the start of its values
	between     int // its lanes
}

// passing is a chunk's part in a pass.
type passing struct {
	operands [laneOperands]int
	facts    []int64
	progress progress
}

// progress is the front of rows.cuh's Progress.
type progress struct{ from, until, given, unfinished int64 }

func (p *progress) words() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(p)), unsafe.Sizeof(*p)/8)
}

// layOut places first all that is sent, and then what only comes back, so that a small job needs one copy each way.
func (r *laneRun) layOut(first, end int) *chunk {
	c := &chunk{laneRun: r, first: first, end: end, longest: slices.Max(r.Lengths[first:end]), models: 1}
	if r.Models != nil {
		c.firstModel = slices.Min(r.Models[first:end])
		c.models = slices.Max(r.Models[first:end]) + 1 - c.firstModel
	}
	c.runs, c.passes = make([][]run, len(r.Streams)), make([]passing, len(r.Passes))
	for i, slot := range r.slots {
		if slot.Dim > 0 {
			c.runs[i] = c.findRuns(i)
		}
	}
	for i := range r.Passes {
		c.placeInputs(i)
	}
	c.placeCopied(true)
	c.placeCopied(false)
	for i := range r.Passes {
		c.placeScratch(i)
	}
	for i, s := range r.Streams {
		if s.Temporary() {
			c.placeTemporary(i)
		}
	}
	return c
}

// reserve returns room that begins a cache line.
func (c *chunk) reserve(words int) (at int) {
	const line = 16
	at = numeric.RoundUp(c.words, line)
	c.words = at + words
	return at
}

func (c *chunk) send(values []float64) (at int) {
	at = c.reserve(len(values))
	c.uploads = append(c.uploads, piece{values, at})
	return at
}

// findRuns returns a run for each team whose members' rows adjoin or coincide, and for each other lane.
func (c *chunk) findRuns(slot int) []run {
	stream, dim := c.Streams[slot], c.slots[slot].Dim
	runs := make([]run, 0, (c.end-c.first)/c.team)
	for leader := c.first; leader < c.end; leader += c.team {
		if stream.Temporary() {
			runs = append(runs, run{lane: leader, lanes: c.team, between: 1})
			continue
		}
		starts, n := stream.Starts[leader:][:c.team], c.Lengths[leader]
		switch {
		case evenlyApart(starts, 0):
			runs = append(runs, run{leader, c.team, starts[0] * dim, 0})
		case evenlyApart(starts, n):
			runs = append(runs, run{leader, c.team, starts[0] * dim, n * dim})
		default:
			for member, start := range starts {
				runs = append(runs, run{leader + member, 1, start * dim, 0})
			}
		}
	}
	return runs
}

func evenlyApart(starts []int, distance int) bool {
	for i, start := range starts {
		if start != starts[0]+i*distance {
			return false
		}
	}
	return true
}

// placeInputs places a pass's facts, which are filled in once the chunk has its start, its tables and its progress.
func (c *chunk) placeInputs(pass int) {
	p, own := c.Passes[pass].Program, &c.passes[pass]
	teams := (c.end - c.first) / c.team
	words := 2 + 2*teams
	for i, slot := range p.Slots {
		if slot.Dim > 0 {
			words += teams + min(p.Team, 1)*(teams+len(c.runs[i]))
		}
	}
	own.facts = make([]int64, words)
	own.operands[factsOperand] = c.send(unsafe.Slice((*float64)(unsafe.Pointer(&own.facts[0])), words))

	own.operands[tablesOperand] = c.reserve(0)
	for model := c.firstModel; model < c.firstModel+c.models; model++ {
		c.uploads = append(c.uploads, piece{p.Tables[model], c.words}, piece{p.Initial[model], c.words + len(p.Tables[model])})
		c.words += len(p.Tables[model]) + len(p.State)
	}

	own.operands[progressOperand] = c.send(own.progress.words())
	if p.Paced {
		c.words += c.end - c.first
	}
}

// placeCopied places the rows and states that cross to the card, or else those that only come back.
func (c *chunk) placeCopied(sent bool) {
	for i, slot := range c.slots {
		if !c.Streams[i].Temporary() && c.kept[i] == nil && slot.Read == sent {
			c.placeRows(i)
		}
	}
	for i, pass := range c.Passes {
		if (pass.Initial != nil) != sent {
			continue
		}
		from, to := c.first*len(pass.Program.State), c.end*len(pass.Program.State)
		at := c.reserve(to - from)
		c.passes[i].operands[statesOperand] = at
		if sent {
			c.uploads = append(c.uploads, piece{pass.Initial[from:to], at})
			c.passes[i].progress.given = 1
		}
		if pass.Final != nil {
			c.downloads = append(c.downloads, piece{pass.Final[from:to], at})
		}
	}
}

// placeRows moves as one piece the runs whose rows adjoin or overlap on the host.
func (c *chunk) placeRows(slot int) {
	order := make([]*run, len(c.runs[slot]))
	for i := range order {
		order[i] = &c.runs[slot][i]
	}
	slices.SortFunc(order, func(a, b *run) int { return cmp.Compare(a.at, b.at) })
	use := c.slots[slot]
	c.reserve(0)
	for len(order) > 0 {
		from, to := order[0].at, order[0].at
		for ; len(order) > 0 && order[0].at <= to; order = order[1:] {
			r := order[0]
			to = max(to, r.at+(r.lanes-1)*r.between+c.Lengths[r.lane]*use.Dim)
			r.at += c.words - from
		}
		p := piece{c.Streams[slot].Values[from:to], c.words}
		c.words += to - from
		if use.Read {
			c.uploads = append(c.uploads, p)
		}
		if use.Written {
			c.downloads = append(c.downloads, p)
		}
	}
}

func (c *chunk) placeScratch(pass int) {
	c.passes[pass].operands[memoryOperand] = c.reserve(c.lowered[pass].Words(c.end - c.first))
}

// placeTemporary gives each group of interleaved lanes room for the longest of them.
func (c *chunk) placeTemporary(slot int) {
	width := source.Interleaved(c.Passes[0].Program)
	for group := range slices.Chunk(c.runs[slot], width/c.team) {
		longest := 0
		for _, r := range group {
			longest = max(longest, c.Lengths[r.lane])
		}
		at := c.reserve(longest * c.slots[slot].Dim * width)
		for i := range group {
			group[i].at = at + i
		}
	}
}

// fillFacts needs the chunk's start, since the kept streams lie outside it.
func (c *chunk) fillFacts() {
	for i, pass := range c.Passes {
		c.fillFactsOf(c.passes[i].facts, pass.Program)
	}
}

func (c *chunk) fillFactsOf(facts []int64, p *lanes.Program) {
	teams, used := (c.end-c.first)/c.team, 2
	column := func() []int64 {
		used += teams
		return facts[used-teams : used]
	}
	facts[0], facts[1] = int64(c.end-c.first), int64(c.longest)
	lengths, models := column(), column()
	for team := range teams {
		leader := c.first + team*c.team
		lengths[team], models[team] = int64(c.Lengths[leader]), int64(c.Model(leader)-c.firstModel)
	}
	listed := len(facts) // The lists of irregular teams fill the end.
	for i, slot := range p.Slots {
		if slot.Dim == 0 {
			continue
		}
		origin, runs, starts := 0, c.runs[i], column()
		if c.kept[i] != nil {
			origin = int(c.kept[i].onCard(c.Streams[i].Values)-c.start) / 8
		}
		if p.Team == 0 {
			for lane, r := range runs {
				starts[lane] = int64(origin + r.at)
			}
			continue
		}
		between := column()
		for team := range teams {
			if runs[0].lanes == p.Team {
				starts[team], between[team] = int64(origin+runs[0].at), int64(runs[0].between)
				runs = runs[1:]
				continue
			}
			listed -= p.Team
			starts[team], between[team] = int64(listed), -1
			for member, r := range runs[:p.Team] {
				facts[listed+member] = int64(origin + r.at)
			}
			runs = runs[p.Team:]
		}
	}
}
