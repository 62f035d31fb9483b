package conformance

import (
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// runLanes runs a team, or one lane, on the reference interpreter.
func runLanes(job lanes.Job, first, count int) {
	n, slots := job.Lengths[first], job.Slots()
	streams := make([][][]float64, count)
	for member := range streams {
		for i, s := range job.Streams {
			rows := make([]float64, n*slots[i].Dim)
			if !s.Temporary() {
				rows = s.Values[s.Starts[first+member]*slots[i].Dim:]
			}
			streams[member] = append(streams[member], rows)
		}
	}
	for _, pass := range job.Passes {
		p, team := pass.Program, make([]*ir.Lane, count)
		for member := range team {
			team[member] = p.NewLane(job.Model(first), job.First(pass, first+member), streams[member])
		}
		for step := 0; step < n; step += team[0].Advance {
			if pass.Reverse {
				ir.Step(team, n-1-step)
			} else {
				ir.Step(team, step)
			}
		}
		for member, l := range team {
			for i, word := range p.State {
				pass.Final[(first+member)*len(p.State)+i] = l.Memory[word]
			}
		}
	}
}
