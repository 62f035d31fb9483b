package conformance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// unwritten fills the rows that a job only writes. It is a NaN that no arithmetic makes.
const unwritten = 0x7ff4_0000_0bad_0bad

// CheckStart runs a few lanes and steps of a job on a trusted device and through run, and leaves the job as it was.
// They must give the same bits, though any NaN will do for another. Each device adds up a team's sums in its own order,
// so there the numbers need only be near, and a few may differ where a comparison fell the other way.
func CheckStart(ctx context.Context, job lanes.Job, trusted lanes.Runner, run func(lanes.Job) error) error {
	onTrial, onTrusted := startOf(job), startOf(job)
	if err := run(onTrial); err != nil {
		return err
	}
	if err := trusted.RunLanes(ctx, onTrusted); err != nil {
		return err
	}
	got, want := written(onTrial), written(onTrusted)
	tolerance, allowed := 0.0, 0
	if job.Passes[0].Program.Team > 0 {
		tolerance, allowed = 1e-6, len(want)/100
	}
	for i, w := range want {
		g := got[i]
		same := math.Float64bits(g) == math.Float64bits(w) || math.IsNaN(g) && math.IsNaN(w)
		if same || math.Float64bits(w) == unwritten || math.Abs(g-w) < tolerance*(1+math.Abs(w)) {
			continue
		}
		if allowed--; allowed < 0 {
			return Mismatchf("result %d is %v, and should be %v", i, g, w)
		}
	}
	return nil
}

// startOf returns a copy of the first steps of a job's longest lanes, or of its longest team.
func startOf(job lanes.Job) lanes.Job {
	const usualLanes, fewestSteps, mostSteps, instructions = 4, 2, 16, 1 << 20
	team, cost := job.Passes[0].Program.Team, 0
	first := slices.Index(job.Lengths, slices.Max(job.Lengths))
	count := team
	if team == 0 {
		count = min(usualLanes, len(job.Lengths))
		first = min(first, len(job.Lengths)-count)
	}
	for _, pass := range job.Passes {
		cost += count * pass.Program.Cost()
	}
	steps := min(max(instructions/cost, fewestSteps), mostSteps)
	if slices.ContainsFunc(job.Passes, func(p lanes.Pass) bool { return p.Program.Paced }) {
		steps = 1 // It may take many turns.
	}
	start := lanes.Job{Outlook: steps}
	for lane := first; lane < first+count; lane++ {
		start.Lengths, start.Models = append(start.Lengths, min(job.Lengths[lane], steps)), append(start.Models, job.Model(lane))
	}
	for i, s := range job.Streams {
		start.Streams = append(start.Streams, firstRows(s, job.Slot(i), first, start.Lengths, steps))
	}
	for _, pass := range job.Passes {
		words := len(pass.Program.State)
		if pass.Initial != nil {
			pass.Initial = slices.Clone(pass.Initial[first*words:][:count*words])
		}
		if pass.Final != nil || team > 0 {
			pass.Final = make([]float64, count*words)
		}
		start.Passes = append(start.Passes, pass)
	}
	return start
}

// firstRows copies the rows of some lanes. Lanes that share their rows still do.
func firstRows(s lanes.Stream, slot lanes.Slot, first int, lengths []int, steps int) (rows lanes.Stream) {
	if s.Temporary() || slot.Dim == 0 {
		return rows
	}
	places, blank := map[int]int{}, slices.Repeat([]float64{math.Float64frombits(unwritten)}, steps*slot.Dim)
	for lane, n := range lengths {
		from := s.Starts[first+lane]
		if _, shared := places[from]; !shared {
			places[from] = len(places) * steps
			rows.Values = append(rows.Values, blank...)
		}
		if slot.Read {
			copy(rows.Values[places[from]*slot.Dim:], s.Values[from*slot.Dim:][:n*slot.Dim])
		}
		rows.Starts = append(rows.Starts, places[from])
	}
	return rows
}

// written returns all that a job gives back.
func written(job lanes.Job) (values []float64) {
	for i, s := range job.Streams {
		if job.Slot(i).Written {
			values = append(values, s.Values...)
		}
	}
	for _, pass := range job.Passes {
		values = append(values, pass.Final...)
	}
	return values
}

// Mismatch is a wrong result, as opposed to a device's failure to give one.
type Mismatch string

// Mismatchf words a [Mismatch].
func Mismatchf(format string, args ...any) error { return Mismatch(fmt.Sprintf(format, args...)) }

func (m Mismatch) Error() string { return string(m) }
