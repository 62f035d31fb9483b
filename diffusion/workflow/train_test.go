package workflow

import (
	"cmp"
	"slices"
	"sync"
	"testing"

	"github.com/mote/mote/internal/fakeranks"
	"github.com/mote/mote/internal/launch"
	"github.com/mote/mote/ranks"
)

func TestEachCacheIsFilledBeforeOthersReadIt(t *testing.T) {
	seats := []launch.Seat{{Host: "a"}, {Host: "a"}, {Host: "b"}, {Host: "c"}, {Host: "b"}}
	var order []int
	var lock sync.Mutex
	err := cmp.Or(fakeranks.Run(len(seats), func(group *ranks.Group) error {
		job := TrainJob{Ranks: group, LocalRank: launch.MachineOf(seats, group.Rank()).Own}
		return job.inTurns(func() error {
			lock.Lock()
			defer lock.Unlock()
			order = append(order, group.Rank())
			return nil
		})
	})...)
	if err != nil {
		t.Fatal(err)
	}
	if len(order) != len(seats) || order[0] != 0 || !slices.Equal(slices.Sorted(slices.Values(order[1:3])), []int{2, 3}) {
		t.Errorf("the ranks go in the order %v", order)
	}
}
