package jit

// invalidate drops code from every core's instruction cache, as Apple asks of programs that write it.
//
//go:noescape
func invalidate(code []byte)
