package simd

import "golang.org/x/sys/cpu"

// Package cpu reports an extension only if the system also saves its registers.
// The lane compiler follows the choice of set, and it is what needs AVX512VL.
func native() []*Set {
	x := &cpu.X86
	switch {
	case !x.HasAVX || !x.HasAVX2 || !x.HasFMA:
		return nil
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2:
		wide := avx512()
		if !x.HasAVX512BF16 || !x.HasAVX512BW {
			wide.Pair, wide.PairGemm = nil, nil
		}
		return []*Set{wide, avx2()}
	}
	return []*Set{avx2()}
}
