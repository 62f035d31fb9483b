package cpu

import "golang.org/x/sys/cpu"

// hasMixedCores reports whether some cores are much faster than others.
func hasMixedCores() bool {
	const hybrid = 1 << 15
	return cpu.X86.HasAVX2 && extendedFeatures()&hybrid != 0 // older processors lack the leaf
}

// extendedFeatures returns EDX of CPUID's leaf 7.
func extendedFeatures() uint32
