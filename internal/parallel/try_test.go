package parallel

import (
	"errors"
	"slices"
	"strconv"
	"testing"
)

func TestTryReportsTheLowestFailure(t *testing.T) {
	done := make([]bool, 1000)
	err := Try(len(done), func(i int) error {
		if done[i] = true; i%7 == 3 && i > 500 {
			return errors.New(strconv.Itoa(i))
		}
		return nil
	})
	if err == nil || err.Error() != "507" || slices.Contains(done[:507], false) {
		t.Errorf("got %v, and the first call that was skipped is %d", err, slices.Index(done, false))
	}
}
