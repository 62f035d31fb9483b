package cpu

import (
	"context"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu/internal/jit"
	"github.com/mote/mote/kernels/lanes"
)

// runTeams gives each thread whole teams if that keeps them all busy, and otherwise shares each team out.
func (d *Device) runTeams(ctx context.Context, job lanes.Job) error {
	size := job.Passes[0].Program.Team
	t, teams, threads := d.targetFor(job, 0), len(job.Lengths)/size, d.threads.size
	const few, many = 4, 64 // vectors: too few to share, and too many for a core's cache
	if vectors := size / t.Lanes; vectors < few || vectors < many && (teams%threads == 0 || teams >= 4*threads) {
		return parallel.WorkersOn(d.threads.workers, teams, func() func(int) error {
			c := newCrew(job, t, nil)
			return func(team int) error { return c.run(ctx, team*size) }
		})
	}
	c := newCrew(job, t, d.threads)
	for team := range teams {
		if err := c.run(ctx, team*size); err != nil {
			return err
		}
	}
	return nil
}

// crew runs one team at a time.
type crew struct {
	workers []*laneWorker // by vector
	job     *job          // nil if one thread does it all
	task    func(vector int)
}

func newCrew(job lanes.Job, t jit.Target, threads *threads) *crew {
	c := &crew{}
	for range job.Passes[0].Program.Team / t.Lanes {
		c.workers = append(c.workers, newLaneWorker(job, t))
	}
	if threads != nil {
		items := min(len(c.workers), mixedRounds*threads.workers)
		c.job = threads.newJob(threads.newPhase(items, func(item, _ int) {
			for vector := item * len(c.workers) / items; vector < (item+1)*len(c.workers)/items; vector++ {
				c.task(vector)
			}
		}))
	}
	return c
}

// each does a task for every vector.
func (c *crew) each(task func(vector int)) {
	if c.job == nil {
		for vector := range c.workers {
			task(vector)
		}
		return
	}
	c.task = task
	c.job.Run()
}

// run takes the team that starts at a lane through all the passes.
func (c *crew) run(ctx context.Context, first int) error {
	w := c.workers[0]
	steps, members := w.Lengths[first], make([]int, len(c.workers)*w.Lanes)
	for i := range members {
		members[i] = first + i
	}
	room, err := reserveTemporaries(steps, c.workers...)
	if err != nil {
		return err
	}
	defer rooms.Put(room)
	for _, pass := range w.Passes {
		team, err := jit.NewTeam(pass.Program, w.Target, c.each)
		if err != nil {
			return err
		}
		c.each(func(vector int) {
			for at := range w.Lanes {
				c.workers[vector].begin(team.Machines[vector], pass, members[vector*w.Lanes:], at)
			}
		})
		if err := team.Run(ctx, steps); err != nil {
			return err
		}
		if pass.Final != nil {
			c.each(func(vector int) {
				for at, lane := range members[vector*w.Lanes:][:w.Lanes] {
					team.Machines[vector].State(at, pass.Final[lane*len(pass.Program.State):])
				}
			})
		}
		team.Release()
	}
	return nil
}
