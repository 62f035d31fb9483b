// Package cpu is the device that runs kernels on this machine's cores, with the widest
// vector instructions that they have.
//
// A kernel's work is cut into a fixed list of items, so results do not depend on which
// thread takes which. Forward kernels give an image the same bits at any batch size
// and thread count; gradients that sum over the batch depend on the thread count.
package cpu

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// MaxThreads is the most threads that a device takes.
const MaxThreads = parallel.MaxThreads

// Options configures a device. The zero value is the fastest.
type Options struct {
	// Threads is the number of cores to use; 0 for GOMAXPROCS, which follows a container's limit.
	// Work is cut for this many, even if fewer can run at once.
	Threads int
	// Instructions is one of [InstructionSets]; "" for the first.
	Instructions string
	// BF16 rounds the factors of linear layers and attention to bfloat16 in forward passes, if the processor has dot products of those.
	BF16 bool
}

// InstructionSets names the implementations that this processor can run, fastest first.
func InstructionSets() (names []string) {
	for _, set := range simd.Available() {
		names = append(names, set.Name)
	}
	return names
}

// Device implements [kernels.Device]. Unlike other devices, it may run lane jobs for several goroutines at once.
type Device struct {
	set       *simd.Set
	bf16      bool
	threads   *threads
	rounds    int          // the most items of a phase for each thread
	allocated atomic.Int64 // bytes
}

var _ kernels.Device = (*Device)(nil)

// New starts a device.
func New(options Options) (*Device, error) {
	if options.Threads < 0 || options.Threads > MaxThreads {
		return nil, fmt.Errorf("the number of threads must be from 1 to %d, not %d", MaxThreads, options.Threads)
	}
	sets := simd.Available()
	name := cmp.Or(options.Instructions, sets[0].Name)
	i := slices.IndexFunc(sets, func(s *simd.Set) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return nil, fmt.Errorf("this processor has no instruction set %q: use one of %q", name, InstructionSets())
	}
	size := cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	d := &Device{set: sets[i], bf16: options.BF16 && sets[i].PairGemm != nil, threads: newThreads(size, parallel.Threads()), rounds: 1}
	if d.threads.size > 1 && hasMixedCores() {
		d.rounds = mixedRounds
	}
	return d, nil
}

// String names the instruction set and the number of threads.
func (d *Device) String() string {
	name := d.set.Name
	if d.bf16 {
		name += ", bf16"
	}
	if d.threads.size == 1 {
		return fmt.Sprintf("cpu (%s, 1 thread)", name)
	}
	return fmt.Sprintf("cpu (%s, %d threads)", name, d.threads.size)
}

// Traits implements [kernels.Device].
func (d *Device) Traits() kernels.Traits {
	traits := kernels.Traits{Queue: 1, Width: d.threads.size << 20, Cache: 1 << 18}
	if d.bf16 {
		traits.Precision = kernels.BF16
	}
	return traits
}

// Close implements [kernels.Device]. The threads are the process's, and end by themselves.
func (d *Device) Close() error { return nil }
