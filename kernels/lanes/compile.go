package lanes

import "cmp"

// Step is what an algorithm does to a lane at each row.
type Step struct {
	// Key tells the step from the others of a [Cache]. It must be comparable, and hold all that the code depends on.
	Key any
	// Like, if set, is the key of a step of the same cache whose layout this one takes, which spares trying others.
	Like any
	// Models is how many sets of parameters there are; 0 for one.
	Models int
	// Team, unless it is 0, makes each run of that many lanes a team. See [TeamLayout].
	Team int
	// Record records the step. It is called for each layout that is tried, so it must have no other effect.
	Record func(b *Builder)
}

// Compile returns the program of a step, laid out for that many lanes. A mistake in the step is the program's [Program.Err].
func Compile(step Step, lanes int) *Program {
	step.Key, step.Like = nil, nil
	return new(Cache).Compile(step, lanes)
}

// Cache keeps an engine's programs, and with them their machine code. The zero Cache is ready.
// It serves one goroutine at a time, though any number may run its programs.
type Cache struct {
	layouts  map[any]layout // by the steps of a job and its count of lanes
	programs map[programKey]*cached
	version  int // of the parameters
}

type programKey struct {
	step any
	team int
	layout
}

type cached struct {
	*Program
	version int
}

// mostCached is more programs than any engine uses in turn. A cache that reaches it starts afresh.
const mostCached = 64

// Refresh says that the numbers which [Builder.Param] and [Builder.State] read have changed. Each program asks for them
// again at its next use, through the functions that it was recorded with. It is recorded again only if one had folded into its code.
func (c *Cache) Refresh() { c.version++ }

// Compile is [Compile] that records a step only once.
func (c *Cache) Compile(step Step, lanes int) *Program { return c.CompileAll(lanes, step)[0] }

// CompileAll returns the programs for the passes of one job, which share a layout.
func (c *Cache) CompileAll(lanes int, steps ...Step) []*Program {
	if c.programs == nil || len(c.programs) >= mostCached {
		c.layouts, c.programs = map[any]layout{}, map[programKey]*cached{}
	}
	lanes = min(max(lanes, 1), Many)
	var job any = lanes
	for _, step := range steps {
		job = [3]any{job, cmp.Or(step.Like, step.Key), step.Team}
	}
	l, known := c.layouts[job]
	if !known {
		l = chooseLayout(lanes, steps[0].Team > 0, func(l layout) []*Program { return c.all(steps, l) })
		c.layouts[job] = l
		c.dropTrials()
	}
	return c.all(steps, l)
}

func (c *Cache) all(steps []Step, l layout) []*Program {
	programs := make([]*Program, len(steps))
	for i, step := range steps {
		key := programKey{step.Key, step.Team, l}
		p := c.programs[key]
		if p == nil || len(p.Tables) != max(step.Models, 1) || p.version != c.version && !p.Reload() {
			p = &cached{Program: step.record(l)}
			c.programs[key] = p
		}
		p.version = c.version
		programs[i] = p.Program
	}
	return programs
}

// dropTrials frees the programs in layouts that no job has chosen.
func (c *Cache) dropTrials() {
	chosen := map[layout]bool{}
	for _, l := range c.layouts {
		chosen[l] = true
	}
	for key := range c.programs {
		if !chosen[key.layout] {
			delete(c.programs, key)
		}
	}
}

func (s Step) record(l layout) *Program {
	b := NewBuilderIn(max(s.Models, 1), Layout{Wide: l.wide, Unroll: l.unroll, Team: s.Team})
	b.checked = l != allRolled && !l.doubted
	s.Record(b)
	return b.Finish()
}
