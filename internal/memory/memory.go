// Package memory refuses a job that cannot fit in memory before it starts,
// because Go cannot recover from an allocation that fails.
package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Limit returns the bytes that this process may use: the least of the machine's memory, the container's
// limit, and what `ulimit -v` and `ulimit -d` leave. Where none is known it returns math.MaxInt.
func Limit() int64 { return min(machineLimit(), ulimit()) }

func machineLimit() int64 { return physical() / max(sharers.Load(), 1) }

// Share divides the machine's memory among that many ranks.
func Share(ranks int) {
	sharers.Store(int64(ranks))
	PaceCollector()
}

var sharers atomic.Int64

var physical = sync.OnceValue(func() int64 {
	return lowest(memlimit.FromSystem, memlimit.FromCgroup)
})

var ulimit = sync.OnceValue(func() int64 {
	room := unmapped()
	if room == math.MaxInt64 {
		return room
	}
	used, free := heap()
	return max(room+used+free, leastHeap)
})

// leastHeap is half of the arena that Go reserves at its start. A heap so small is given its chance under any ulimit.
const leastHeap = 32 << 20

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

// PaceCollector has garbage collected before the heap reaches [Limit]. Left alone, Go lets garbage
// grow as large as all that is in use. This acts on the whole process, so it is for a main package.
func PaceCollector() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(Limit() / 10 * 9) // the headroom that Go's guide to its collector advises
	}
}

// heap returns the bytes of Go's heap that objects take, garbage included, and those that are mapped but free.
func heap() (used, free int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64() + samples[2].Value.Uint64())
}

// inUse returns how much of [Limit] is taken.
func inUse() int64 {
	used, free := heap()
	if ulimit() < machineLimit() { // every mapping counts, and not only the heap
		room := max(unmapped()+free, leastHeap-used, 0)
		return max(used, ulimit()-room)
	}
	return used
}

// small is the size below which looking at what is in use would cost more than the allocation.
const small = 1 << 20

// Check returns a [*TooLargeError] if that many more bytes, with those in use, exceed [Limit]. what is
// the subject of the error's sentence, such as "the data set". A negative size can only come
// from an overflow, so it is too large as well.
func Check(what string, bytes int64) error {
	if bytes < 0 {
		bytes = math.MaxInt64
	}
	limit, used := Limit(), int64(0)
	if bytes <= limit {
		if bytes < small || bytes <= limit-inUse() {
			return nil
		}
		runtime.GC()
		if used = inUse(); bytes <= limit-used {
			return nil
		}
	}
	return &TooLargeError{What: what, Need: bytes, InUse: used, Limit: limit, Ulimit: ulimit() < machineLimit()}
}

// TooLargeError reports that something does not fit in memory.
type TooLargeError struct {
	What        string
	Need, Limit int64 // bytes
	InUse       int64 // bytes; 0 if Need alone is too much
	Ulimit      bool  // the limit is the process's, and not the machine's
}

func (e *TooLargeError) Error() string {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	text := fmt.Sprintf("%s needs %s of memory", e.What, size(e.Need))
	if e.InUse > 0 {
		text += fmt.Sprintf(" beside the %s in use", size(e.InUse))
	}
	if e.Ulimit {
		return fmt.Sprintf("%s, and ulimit leaves this process %s", text, size(e.Limit))
	}
	text += ", and this machine has " + size(e.Limit)
	if n := sharers.Load(); n > 1 {
		text += fmt.Sprintf(" for each of its %d ranks", n)
	}
	return text
}
