package parallel

import (
	"sync/atomic"
	"time"
)

// Counter is a number that threads share. It has 128 bytes to itself: a cache line of Apple's, or a pair that x86 fetches together.
type Counter struct {
	_ [64]byte
	atomic.Int64
	_ [56]byte
}

// Spin reports whether the counter reached the goal in time. It counts its pauses too,
// since the clock of Windows stands still for up to 16 ms.
func (c *Counter) Spin(goal int64, patience time.Duration) bool {
	const shortPause = 8 * time.Nanosecond
	var start time.Time
	for spins := time.Duration(1); c.Load() < goal; spins++ {
		pause()
		switch {
		case spins%16 != 0:
		case start.IsZero():
			start = time.Now()
		case max(time.Since(start), spins*shortPause) > patience:
			return false
		}
	}
	return true
}
