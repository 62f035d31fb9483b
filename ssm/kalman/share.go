package kalman

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Sharing pays when a group has this many lanes on average, and its gains fit in these words.
const leastGroup, mostSharedWords = 16, 1 << 26

// groups returns a lane for each set of lanes that have the same covariances, and each
// lane's set; or nothing, if there are too many. A filter's lanes may differ in length.
func (e *Engine) groups(b batch, t task) (longest, ofLane []int) {
	known, key, steps := map[string]int{}, []byte(nil), 0
	for lane, series := range b.series {
		if b.unshared || max(len(known), 1)*leastGroup > len(b.series) {
			return nil, nil
		}
		if key = binary.AppendUvarint(key[:0], uint64(b.Model(lane))); t >= smooth {
			key = binary.AppendUvarint(key, uint64(b.Lengths[lane]))
		}
		for i, v := range b.data.At(series) {
			if math.IsNaN(v) {
				key = binary.AppendUvarint(key, uint64(i))
			}
		}
		group, ok := known[string(key)]
		if !ok {
			group, known[string(key)], longest = len(longest), len(longest), append(longest, lane)
		}
		if ofLane = append(ofLane, group); b.Lengths[lane] > b.Lengths[longest[group]] {
			longest[group] = lane
		}
	}
	for _, lane := range longest {
		steps += b.Lengths[lane]
	}
	if size := e.states + e.seen; steps*5*size*size > mostSharedWords {
		return nil, nil
	}
	return longest, ofLane
}

// shareCovariances runs the half for covariances once for each group, and points the
// batch's lanes at what it gives. It returns the results for each lane.
func (e *Engine) shareCovariances(ctx context.Context, b batch, v variant, groups, ofLane []int) (o outcome, err error) {
	v.means = false
	few := b.only(groups)
	few.Passes = e.passes(v, len(groups))
	var shared [slots]datasets.Series
	if err = outputs(few.Job, unmixSlot, &shared); err == nil {
		err = lanes.Run(ctx, e.device, few.Job)
	}
	for slot := 0; slot < slots && err == nil; slot++ {
		if s := shared[slot]; s.Dim > 0 && slot < meanSlot {
			b.Streams[slot] = lanes.Stream{Values: s.Values, Starts: recur.Pick(s.Offsets, ofLane)}
		} else if s.Dim > 0 {
			o.results[slot], err = recur.NewSeries(b.Lengths, s.Dim)
			for lane := 0; lane < len(ofLane) && err == nil; lane++ {
				copy(o.results[slot].At(lane), s.At(ofLane[lane]))
			}
		}
	}
	o.doubtful = recur.Pick(v.doubtful(few.Job), ofLane)
	return o, err
}
