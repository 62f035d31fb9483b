package parallel

import (
	"sync"
	"sync/atomic"
)

// Try is [Each] for calls that can fail. It returns the error of the lowest i that
// fails, however the calls are scheduled, and skips the higher ones.
func Try(n int, do func(i int) error) (failure error) {
	var failing sync.Mutex
	var end atomic.Int64
	end.Store(int64(n))
	Each(n, func(i int) {
		if int64(i) >= end.Load() {
			return
		}
		if err := do(i); err != nil {
			failing.Lock()
			defer failing.Unlock()
			if int64(i) < end.Load() {
				failure = err
				end.Store(int64(i))
			}
		}
	})
	return failure
}
