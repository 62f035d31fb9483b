// Package memory refuses a job that cannot fit in memory before it starts,
// because Go cannot recover from an allocation that fails.
package memory

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Limit returns the machine's memory in bytes, or the container's limit if that
// is lower. Where neither is known it returns math.MaxInt.
func Limit() int64 { return limit() / max(sharers.Load(), 1) }

// Share divides the limit among that many ranks on this machine.
func Share(ranks int) { sharers.Store(int64(ranks)) }

var sharers atomic.Int64

var limit = sync.OnceValue(func() int64 {
	return lowest(memlimit.FromSystem, memlimit.FromCgroup)
})

// lowest returns the lowest limit among the providers that know one.
func lowest(providers ...memlimit.Provider) int64 {
	least := uint64(math.MaxInt)
	for _, provide := range providers {
		if bytes, err := provide(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return int64(least)
}

// Check returns a [*TooLargeError] if bytes exceeds [Limit]. what is the subject
// of the error's sentence, such as "the data set". A negative size can only come
// from an overflow, so it is too large as well.
func Check(what string, bytes int64) error {
	if bytes < 0 {
		bytes = math.MaxInt64
	}
	if bytes > Limit() {
		return &TooLargeError{What: what, Need: bytes, Limit: Limit()}
	}
	return nil
}

// TooLargeError reports that something does not fit in memory.
type TooLargeError struct {
	What        string
	Need, Limit int64 // bytes
}

func (e *TooLargeError) Error() string {
	text := fmt.Sprintf("%s needs %s of memory, and this machine has %s",
		e.What, humanize.Bytes(uint64(e.Need)), humanize.Bytes(uint64(e.Limit)))
	if n := sharers.Load(); n > 1 {
		text += fmt.Sprintf(" for each of its %d ranks", n)
	}
	return text
}
