package main

import "runtime"

// AfterApply holds the whole process to --threads, once the flags are read. Every pool
// of goroutines is sized by GOMAXPROCS, and the garbage collector is too.
func (g *globals) AfterApply() error {
	if g.Threads > 0 {
		runtime.GOMAXPROCS(min(g.Threads, runtime.NumCPU()))
	}
	return nil
}
