package jit

import (
	"context"
	"math/bits"
	"sync"
	"weak"

	"github.com/mote/mote/internal/ir"
	heap "github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
)

// Team is the machines of one team, whose frames lie one after another.
type Team struct {
	Machines []*Machine
	each     func(task func(machine int))
	scanned  [][]float64
}

// spareTeams holds released teams until the next garbage collection. A [sync.Pool] would
// often miss, and a large team takes longer to make than to run for a step.
type spareTeams struct {
	sync.Mutex
	teams []weak.Pointer[Team]
}

func (s *spareTeams) take() (t *Team) {
	s.Lock()
	defer s.Unlock()
	for n := len(s.teams); t == nil && n > 0; n-- {
		t, s.teams = s.teams[n-1].Value(), s.teams[:n-1]
	}
	return t
}

// Release gives up a team that is not running.
func (t *Team) Release() {
	s := &t.Machines[0].spareTeams
	s.Lock()
	defer s.Unlock()
	s.teams = append(s.teams, weak.Make(t))
}

// NewTeam returns a team all of whose lanes the caller must begin. each does a task for every machine, perhaps on many threads.
func NewTeam(p *lanes.Program, target Target, each func(task func(machine int))) (*Team, error) {
	c := compiled(p, target)
	if t := c.spareTeams.take(); t != nil {
		t.each = each
		for _, m := range t.Machines {
			m.reload()
		}
		return t, nil
	}
	t := &Team{Machines: make([]*Machine, p.Team/target.Lanes), each: each}
	words := (c.end+line-1)/line*line | line // an odd number of cache lines spreads the frames over the cache's sets
	raw, err := heap.Floats("the work on these particles", words*len(t.Machines)+line)
	if err != nil {
		return nil, err
	}
	frames := aligned(raw)
	each(func(i int) {
		m := newMachine(p, c, frames[i*words:][:words])
		for lane := range c.Lanes {
			m.frame[memberVector+lane] = float64(i*c.Lanes + lane)
			m.words[teamVector+lane], m.words[skipVector+lane] = address(frames), uintptr(8*(words-c.Lanes))
		}
		m.team, t.Machines[i] = t, m
	})
	return t, nil
}

// rows returns, for each machine, the words of a scan as [word][lane].
func (t *Team) rows(scan *ir.Instruction) [][]float64 {
	t.scanned = t.scanned[:0]
	for _, m := range t.Machines {
		t.scanned = append(t.scanned, m.frame[m.memory+scan.At.Offset*m.Lanes:][:2*scan.N*m.Lanes])
	}
	return t.scanned
}

func (t *Team) word(word, member int) *float64 {
	width := t.Machines[0].Lanes
	return t.Machines[member>>bits.TrailingZeros(uint(width))].word(word, member&(width-1))
}

// Run takes some steps.
func (t *Team) Run(ctx context.Context, steps int) error {
	for _, m := range t.Machines {
		m.words[stepsWord], m.resume = uintptr(steps), 0
	}
	for goOn := func(i int) { t.Machines[i].run(t.Machines[i]) }; steps > 0 && ctx.Err() == nil; {
		t.each(goOn)
		scan := t.Machines[0].scan
		if scan == nil {
			break
		}
		scan.Scan(t.rows(scan))
	}
	return ctx.Err()
}
