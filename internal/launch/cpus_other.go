//go:build !linux

package launch

import "runtime"

func boundCPUs() (cpus []int) {
	for cpu := range runtime.NumCPU() {
		cpus = append(cpus, cpu)
	}
	return cpus
}

func usableCPUs() int { return runtime.NumCPU() }
