package kalman

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Sharing pays when a group has this many lanes on average, and its gains fit in these words.
const leastGroup, mostSharedWords = 16, 1 << 26

// gaps lists where each series has missing values, or is nil for one that has not been looked at.
type gaps [][]byte

// find looks at some series, which may repeat in runs.
func (g gaps) find(data datasets.Series, series []int) {
	series = slices.DeleteFunc(slices.Compact(slices.Clone(series)), func(i int) bool { return g[i] != nil })
	parallel.Spans(len(series), len(data.Values)/data.Count(), func(from, to int) {
		for _, i := range series[from:to] {
			places := []byte{}
			for place, v := range data.At(i) {
				if math.IsNaN(v) {
					places = binary.AppendUvarint(places, uint64(place))
				}
			}
			g[i] = places
		}
	})
}

// groups returns a lane for each set of lanes that have the same covariances, and each
// lane's set; or nothing, if there are too many. A filter's lanes may differ in length.
func (e *Engine) groups(b batch, t task) (longest, ofLane []int) {
	known, key, steps := map[string]int{}, []byte(nil), 0
	for lane, series := range b.series {
		if b.unshared || max(len(known), 1)*leastGroup > len(b.series) {
			return nil, nil
		}
		if b.gaps == nil {
			b.gaps = make(gaps, b.data.Count())
		}
		if b.gaps[series] == nil { // enough to give up on, if all differ
			b.gaps.find(b.data.Series, b.series[lane:min(lane+len(b.series)/leastGroup+1, len(b.series))])
		}
		if key = binary.AppendUvarint(key[:0], uint64(b.Model(lane))); t >= smooth {
			key = binary.AppendUvarint(key, uint64(b.Lengths[lane]))
		}
		key = append(key, b.gaps[series]...)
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
			if o.results[slot], err = recur.NewSeries(b.Lengths, s.Dim); err == nil {
				parallel.Spans(len(ofLane), len(s.Values)/len(groups), func(from, to int) {
					for lane := from; lane < to; lane++ {
						copy(o.results[slot].At(lane), s.At(ofLane[lane]))
					}
				})
			}
		}
	}
	o.doubtful = recur.Pick(v.doubtful(few.Job), ofLane)
	return o, err
}
