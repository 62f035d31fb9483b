package launch

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

func boundCPUs() (cpus []int) {
	var set unix.CPUSet
	known := unix.SchedGetaffinity(0, &set) == nil
	for cpu := range 8 * int(unsafe.Sizeof(set)) {
		if set.IsSet(cpu) || !known && cpu < runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// usableCPUs counts those that an unbound process would get, which a cpuset may limit.
// It asks for all of them for a moment, on a thread that runs nothing else.
func usableCPUs() int {
	count := make(chan int)
	go func() {
		runtime.LockOSThread()
		var bound, all unix.CPUSet
		all.Fill()
		if unix.SchedGetaffinity(0, &bound) == nil && unix.SchedSetaffinity(0, &all) == nil {
			defer func() { _ = unix.SchedSetaffinity(0, &bound) }()
		}
		count <- len(boundCPUs())
	}()
	return <-count
}
