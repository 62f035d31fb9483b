package simd

// Go requires NEON of every arm64 processor.
func native() []*Set { return []*Set{neon()} }
