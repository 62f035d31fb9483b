//go:build gpu

package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/cu"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
)

// A job is cut into a few chunks of lanes, each with its own stream. They go to the card one after another, run side by
// side, and come back as they end, so that copies in both directions overlap the computing.

// mostChunks is how many queues of work the driver gives a process by default.
const mostChunks = 8

var (
	// leastChunkWords is the copying that repays another chunk.
	leastChunkWords = 1 << 19
	// firstLaunchCost is the most instructions that a lane runs in a launch before any has been timed.
	firstLaunchCost = 1 << 22
)

// launchTime is about how long a launch should take, so that Ctrl-C answers and no display's watchdog fires.
const launchTime = 50 * time.Millisecond

func (d *device) Capacity() lanes.Capacity {
	return lanes.Capacity{Lanes: d.target.Processors * source.TeamThreads, Words: int(d.freeAtFirst / 8 / 3)}
}

func (d *device) RunLanes(ctx context.Context, job lanes.Job) error {
	const warp = 32
	team := job.Passes[0].Program.Team
	if most := d.Capacity().Lanes; team > most {
		return fmt.Errorf("a team has %d lanes, and the %s has room for %d: size it with lanes.TeamLayout", team, d.name, most)
	}
	r := &laneRun{device: d, Job: job, slots: job.Slots(), team: max(team, 1), unit: cmp.Or(team, warp)}
	for _, s := range job.Streams {
		kept, err := d.keeping(s.Values)
		if err != nil {
			return err
		}
		r.kept = append(r.kept, kept)
		r.unaligned = r.unaligned || kept != nil && kept.onCard(s.Values)%16 != 0
	}
	var all []source.Launch
	for _, pass := range job.Passes {
		if len(pass.Program.Calls) > 0 {
			return errors.New("a Go function cannot run on a GPU: use the CPU, or give a formula")
		}
		l := r.lower(pass)
		r.lowered = append(r.lowered, l)
		all = append(all, l.launches...)
	}
	if err := d.load(all); err != nil {
		return err
	}
	if err := d.openLink(); err != nil {
		return err
	}
	return r.runVerified(ctx, all)
}

// runAll runs the lanes, as many at a time as may be on the card together.
func (r *laneRun) runAll(ctx context.Context) error {
	most := len(r.Lengths)
	for _, l := range r.lowered {
		most = min(most, cmp.Or(l.MostLanes, most))
	}
	for first := 0; first < len(r.Lengths); first += most {
		if err := r.run(ctx, first, min(first+most, len(r.Lengths))); err != nil {
			return err
		}
	}
	return nil
}

// laneRun is a job on the card.
type laneRun struct {
	*device
	lanes.Job
	slots     []lanes.Slot
	kept      []*held // by slot; nil for a stream that is copied
	unaligned bool    // some kept stream begins at an odd word
	team      int     // its lanes, or 1
	unit      int     // the lanes that must stay in one chunk
	lowered   []loweredPass
}

// loweredPass has the launches of a pass over one unit of lanes. The offset of each argument is the number of an operand.
type loweredPass struct {
	source.LaneShape
	launches []source.Launch
}

// The operands of a pass, which each chunk has at places of its own.
const (
	factsOperand = iota
	tablesOperand
	statesOperand
	memoryOperand
	rowsOperand
	progressOperand
	laneOperands
)

func (r *laneRun) lower(pass lanes.Pass) loweredPass {
	type key struct {
		source.Target
		width              int
		reverse, unaligned bool
		temporary          string
	}
	var temporary []int
	for i, slot := range pass.Program.Slots {
		if slot.Dim > 0 && r.Streams[i].Temporary() {
			temporary = append(temporary, i)
		}
	}
	width := source.LaneWidth(r.target, pass.Program, len(r.Lengths))
	k, compiled := key{r.target, width, pass.Reverse, r.unaligned, fmt.Sprint(temporary)}, ir.Compiled(pass.Program)
	l, ok := compiled.Load(k)
	if !ok {
		operand := func(number int) kernels.Span { return kernels.Span{Offset: number, Len: 1} }
		shape := source.ShapeOf(r.target, pass.Program, width)
		l, _ = compiled.LoadOrStore(k, loweredPass{shape, source.Lanes(pass.Program, shape, pass.Reverse, r.unit, source.LaneOperands{
			Facts: operand(factsOperand), Tables: operand(tablesOperand), States: operand(statesOperand),
			Memory: operand(memoryOperand), Rows: operand(rowsOperand), Progress: operand(progressOperand),
			Temporary: temporary, Unaligned: r.unaligned,
		})})
	}
	return l.(loweredPass)
}

// run runs some of the lanes: all at once if the card has room, and else by halves.
func (r *laneRun) run(ctx context.Context, first, end int) error {
	cuts := r.cuts(first, end)
	chunks := make([]*chunk, len(cuts)-1)
	parallel.Each(len(chunks), func(i int) { chunks[i] = r.layOut(cuts[i], cuts[i+1]) })
	words := 0
	for _, c := range chunks {
		words += c.reserve(0)
	}
	units := numeric.CeilDiv(end-first, r.unit)
	err := r.reserveArena(words, units == 1)
	if _, full := errors.AsType[*kernels.OutOfMemoryError](err); full && units > 1 {
		middle := first + units/2*r.unit
		if err := r.run(ctx, first, middle); err != nil {
			return err
		}
		return r.run(ctx, middle, end)
	}
	if err != nil {
		return err
	}
	start, waves := r.arena.start, numeric.CeilDiv(end-first, r.Capacity().Lanes)
	for i, c := range chunks {
		c.start, c.queue, c.alone = start, r.link.queues[i], len(chunks) == 1
		for p, pass := range r.Passes {
			c.allow(p, int64(firstLaunchCost/waves/pass.Program.Cost()))
		}
		start += cu.DevicePtr(8 * c.words)
	}
	return r.overlap(ctx, chunks)
}

// cuts returns where the chunks of some lanes begin, and their end. Each chunk has about as many steps.
func (r *laneRun) cuts(first, end int) []int {
	steps, copied := 0, 0 // words of a step
	for _, n := range r.Lengths[first:end] {
		steps += n
	}
	for i, s := range r.Streams {
		if !s.Temporary() && r.kept[i] == nil {
			copied += r.slots[i].Dim
		}
	}
	chunks := min(steps*copied/leastChunkWords, mostChunks)
	if r.Passes[0].Program.Team > 0 {
		chunks = 1 // Blocks that wait for each other need the card to themselves.
	}
	cuts, done := []int{first}, 0
	for lane := first; lane < end && len(cuts) < chunks; lane++ {
		if lane > first && lane%r.unit == 0 && done*chunks >= len(cuts)*steps {
			cuts = append(cuts, lane)
		}
		done += r.Lengths[lane]
	}
	return append(cuts, end)
}

// overlap sends each chunk while those before it run and come back.
func (r *laneRun) overlap(ctx context.Context, chunks []*chunk) error {
	group, ctx := errgroup.WithContext(ctx)
	var err error
	for i, c := range chunks {
		c.fillFacts()
		if err = r.copyPieces(ctx, toCard, c.start, c.uploads); err != nil {
			break
		}
		if i == len(chunks)-1 {
			err = c.finish(ctx)
		} else {
			group.Go(func() error { return c.finish(ctx) })
		}
	}
	if failure := group.Wait(); failure != nil {
		return failure
	}
	return err
}

// finish runs the passes of a chunk that is on the card, and brings back its results.
func (c *chunk) finish(ctx context.Context) error {
	for i := range c.Passes {
		if err := c.runPass(ctx, i); err != nil {
			return err
		}
	}
	return c.copyPieces(ctx, toHost, c.start, c.downloads)
}

// runPass launches a pass until every lane has ended, each time for as many turns as should take [launchTime].
func (c *chunk) runPass(ctx context.Context, pass int) error {
	const fastestGrowth = 8 // since later turns may cost more
	own := &c.passes[pass]
	p := &own.progress
	onCard := []piece{{p.words(), own.operands[progressOperand]}}
	for {
		began := time.Now()
		if err := c.launch(c.lowered[pass].launches, &own.operands); err != nil {
			return err
		}
		if err := c.wait(); err != nil {
			return err
		}
		growth := min(float64(launchTime)/float64(time.Since(began)), fastestGrowth)
		if c.Passes[pass].Program.Paced {
			if err := c.copyPieces(ctx, toHost, c.start, onCard); err != nil || p.unfinished == 0 {
				return err
			}
		} else if p.until == int64(c.longest) {
			return nil
		}
		turns := growth * float64(p.until-p.from)
		*p = progress{from: p.until, given: 1}
		c.allow(pass, int64(turns))
		if err := c.copyPieces(ctx, toCard, c.start, onCard); err != nil {
			return err
		}
	}
}

// wait returns when the chunk's launches have ended. It spins only if no other chunk needs the cores for copying.
func (c *chunk) wait() error {
	return c.do(func() error {
		if c.alone {
			return c.stream.Synchronize()
		}
		if err := c.ended.Record(c.stream); err != nil {
			return err
		}
		return c.ended.Synchronize()
	})
}

// allow gives the next launch of a pass about that many turns.
func (c *chunk) allow(pass int, turns int64) {
	p := &c.passes[pass].progress
	p.until = p.from + max(turns, 1)
	if !c.Passes[pass].Program.Paced {
		p.until = min(p.until, int64(c.longest))
	}
}

// launch puts on the chunk's stream the launches of a unit, with blocks for all of its units.
func (c *chunk) launch(launches []source.Launch, operands *[laneOperands]int) error {
	return c.do(func() error {
		for _, l := range launches {
			args := make([]unsafe.Pointer, len(l.Args))
			for i, arg := range l.Args {
				args[i] = unsafe.Pointer(new(c.start + cu.DevicePtr(8*operands[arg.Offset])))
			}
			blocks := l.Blocks * numeric.CeilDiv(c.end-c.first, c.unit)
			launch := c.functions[l.Source].Launch
			if l.Cooperative {
				launch = driver.Cooperative(c.functions[l.Source]).Launch
			}
			if err := launch(blocks, 1, 1, l.Threads, 1, 1, l.SharedBytes, c.stream, args); err != nil {
				return err
			}
		}
		return nil
	})
}

// reserveArena finds room for that many float64s. Unless they are the fewest that would do, it leaves the driver
// a share of the free memory for the threads' stacks. The arena stays for later jobs, since allocating is slow.
func (d *device) reserveArena(words int, fewest bool) error {
	if d.arena != nil && d.arena.words >= 2*words {
		return nil
	}
	var free int64
	if err := d.do(func() (err error) {
		free, _, err = cu.MemInfo()
		return err
	}); err != nil {
		return err
	}
	if d.arena != nil {
		free += 4 * int64(d.arena.words)
	}
	room := int(free / 8 * 3 / 4)
	if words > room && !fewest {
		return &kernels.OutOfMemoryError{Need: 8 * int64(words), Have: 8 * int64(room)}
	}
	d.dropArena()
	arena, err := d.allocUncleared(2 * max(min(words+words/8, room), words)) // The next job may be a little larger.
	if err == nil {
		d.arena = arena
	}
	return err
}

func (d *device) dropArena() {
	if d.arena != nil {
		d.arena.Close()
		d.arena = nil
	}
}
