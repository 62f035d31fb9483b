package memory

import (
	"errors"
	"math"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestLowestSkipsUnknownLimits(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	if got := lowest(memlimit.Limit(900), unknown, memlimit.Limit(0), memlimit.Limit(500)); got != 500 {
		t.Errorf("got %d, want 500", got)
	}
	if got := lowest(unknown, memlimit.Limit(math.MaxUint64)); got != math.MaxInt {
		t.Errorf("got %d, want no limit", got)
	}
}

func TestCheck(t *testing.T) {
	if err := Check("the model", Limit()/2); err != nil {
		t.Error(err)
	}
	for _, bytes := range []int64{Limit() + 1, -1} {
		if _, ok := errors.AsType[*TooLargeError](Check("the model", bytes)); !ok {
			t.Errorf("%d bytes were not refused", bytes)
		}
	}
}

func TestMessage(t *testing.T) {
	err := &TooLargeError{What: "the data set", Need: 3.1e12, Limit: 25e9}
	if want := "the data set needs 3.1 TB of memory, and this machine has 25 GB"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
