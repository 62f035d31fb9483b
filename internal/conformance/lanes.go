package conformance

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// LaneCase is a random lane program, of which there is one for each seed. A device must
// give exactly the bits that running its instructions in plain Go gives.
type LaneCase struct{ Seed int }

// LaneTable returns the lane cases that every device must pass.
func LaneTable() (cases []LaneCase) {
	for seed := range laneKinds {
		cases = append(cases, LaneCase{seed})
	}
	return cases
}

func (c LaneCase) String() string { return fmt.Sprint("lanes ", c.Seed) }

// Seeds give recursions, then samplers, then teams, then gradients, then large memories, and then begin again.
const firstSampler, firstTeam, firstGradient, firstMemory, laneKinds = 14, 20, 23, 29, 35

const (
	laneInput = iota
	laneTape
	laneOutput
)

// Job returns a new copy of the case's job over ragged lanes: a forward and a reverse pass, or a sampler's one.
func (c LaneCase) Job() lanes.Job {
	r := philox.Stream{Seed: uint64(c.Seed), Purpose: philox.Testing}.Rand()
	count, models, dim := []int{1, 3, 37, 8}[c.Seed%4], 1+c.Seed%3, []int{1, 5, 12, 2, 47}[c.Seed%5]
	job, steps, kind, team := lanes.Job{Streams: make([]lanes.Stream, 3)}, 0, c.Seed%laneKinds, 1
	isTeam, isGradient := firstTeam <= kind && kind < firstGradient, firstGradient <= kind && kind < firstMemory
	switch {
	case isGradient:
		dim = DensityDim
	case kind >= firstMemory:
		models = 1
	case isTeam:
		team = []int{8, 40, 600}[c.Seed%3]
		count = team * (1 + (c.Seed+1)%3)
	}
	var starts []int
	for lane := range count {
		job.Lengths, job.Models = append(job.Lengths, (r.IntN(20)+1)*min((lane+1)%7, 1)), append(job.Models, r.IntN(models))
		job.Lengths[lane], job.Models[lane] = job.Lengths[lane-lane%team], job.Models[lane-lane%team]
		starts = append(starts, steps)
		steps += job.Lengths[lane] + lane%2 // gaps, which must stay as they are
	}
	for _, slot := range []int{laneInput, laneOutput} {
		job.Streams[slot] = lanes.Stream{Values: randomNumbers(r, steps*dim), Starts: starts}
	}
	var p *lanes.Program
	if isGradient {
		p = randomGradient(c.Seed)
	} else if kind >= firstSampler && kind < firstTeam {
		p = randomSampler(r, dim, c.Seed%2 == 0)
	}
	if p != nil {
		job.Models, job.Passes = nil, []lanes.Pass{{Program: p, Final: make([]float64, count*len(p.State))}}
		return job
	}
	for pass := range 2 {
		p := randomProgram(r, models, dim, dim <= 12 && c.Seed%2 == 0, c.Seed%7 >= 5, pass)
		if isTeam {
			p = randomTeam(r, models, dim, team, pass)
		} else if kind >= firstMemory {
			p = randomMemory(r, dim, c.Seed%3 == 0, pass)
		}
		job.Passes = append(job.Passes, lanes.Pass{Program: p, Reverse: pass == 1, Final: make([]float64, count*len(p.State))})
	}
	return job
}

// Check runs the case on a device.
func (c LaneCase) Check(device kernels.Device) error {
	got := c.Job()
	if err := lanes.Run(context.Background(), device, got); err != nil {
		return err
	}
	once, _ := laneAnswers.LoadOrStore(c, sync.OnceValue(c.answer))
	return SameBits(laneResults(got), once.(func() []float64)())
}

// SameBits says where two results first differ. A NaN differs from everything, and -0 from 0.
func SameBits(got, want []float64) error {
	if len(got) != len(want) {
		return Mismatchf("there are %d results, and should be %d", len(got), len(want))
	}
	for i, v := range got {
		if math.Float64bits(v) != math.Float64bits(want[i]) || math.IsNaN(v) {
			return Mismatchf("result %d is %v, and should be %v", i, v, want[i])
		}
	}
	return nil
}

// laneAnswers keeps each case's answer, since the reference is far slower than the devices that are checked against it.
var laneAnswers sync.Map

func (c LaneCase) answer() []float64 {
	job := c.Job()
	for lane, size := 0, max(job.Passes[0].Program.Team, 1); lane < len(job.Lengths); lane += size {
		runLanes(job, lane, size)
	}
	return laneResults(job)
}

func laneResults(j lanes.Job) []float64 {
	return slices.Concat(j.Streams[laneInput].Values, j.Streams[laneOutput].Values, j.Passes[0].Final, j.Passes[len(j.Passes)-1].Final)
}
