package recur

import "github.com/mote/mote/kernels/lanes"

// Piece is some steps of a lane.
type Piece struct{ Lane, From, To int }

// Cut returns a job of those passes, with a lane for each piece.
func Cut(job lanes.Job, pieces []Piece, passes ...lanes.Pass) lanes.Job {
	part := lanes.Job{Streams: make([]lanes.Stream, len(job.Streams)), Passes: passes}
	for _, p := range pieces {
		part.Lengths, part.Models = append(part.Lengths, p.To-p.From), append(part.Models, job.Model(p.Lane))
		for i, s := range job.Streams {
			if !s.Temporary() {
				part.Streams[i] = lanes.Stream{Values: s.Values, Starts: append(part.Streams[i].Starts, s.Starts[p.Lane]+p.From)}
			}
		}
	}
	return part
}

// StateOf returns a lane's part of a pass's first or last states.
func StateOf(pass lanes.Pass, states []float64, lane int) []float64 {
	return states[lane*len(pass.Program.State):][:len(pass.Program.State)]
}
