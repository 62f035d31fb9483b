//go:build unix && !(darwin && arm64)

package jit

// invalidate has nothing to do. The instruction caches of x86 follow stores, and on arm64
// Linux cleans a page's when it first becomes executable.
func invalidate([]byte) {}
