// Package fakeranks runs ranks as goroutines, so that tests need no MPI.
package fakeranks

import (
	"slices"
	"sync"

	"github.com/mote/mote/ranks"
)

// Run calls work on n ranks, and returns the error of each.
func Run(n int, work func(*ranks.Group) error) []error {
	links := make([][]chan any, n)
	for from := range links {
		for range n {
			links[from] = append(links[from], make(chan any, 1))
		}
	}
	errs := make([]error, n)
	var running sync.WaitGroup
	for rank := range n {
		running.Go(func() { errs[rank] = ranks.Run(transport{rank, links}, work) })
	}
	running.Wait()
	return errs
}

type transport struct {
	rank  int
	links [][]chan any // by sender and receiver
}

func (t transport) Rank() int { return t.rank }
func (t transport) Size() int { return len(t.links) }

// exchange returns a copy of each rank's values.
func exchange[T any](t transport, values []T) (all [][]T) {
	sent := slices.Clone(values)
	for _, link := range t.links[t.rank] {
		link <- sent
	}
	for _, links := range t.links {
		all = append(all, (<-links[t.rank]).([]T))
	}
	return all
}

func reduce[T any](t transport, values []T, combine func(a, b T) T) {
	all := exchange(t, values)
	copy(values, all[0])
	for _, more := range all[1:] {
		for i, v := range more {
			values[i] = combine(values[i], v)
		}
	}
}

func (t transport) Max(values []int64) {
	reduce(t, values, func(a, b int64) int64 { return max(a, b) })
}

func (t transport) Sum(values []float32) {
	reduce(t, values, func(a, b float32) float32 { return a + b })
}

func (t transport) Broadcast(data []byte, from int) { copy(data, exchange(t, data)[from]) }

func (t transport) Gather(all, data []byte) {
	pieces := exchange(t, data)
	if t.rank == 0 {
		copy(all, slices.Concat(pieces...))
	}
}
