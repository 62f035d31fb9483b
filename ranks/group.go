// Package ranks lets several processes, each called a rank, do one job in step.
//
// A [Transport] moves the bytes; package mpi has one. [Run] makes a [Group] of it, which
// nn.Trainer.Share, diffusion.ShareRun and diffusion.SampleOptions take.
//
// Every rank must make the same calls on its group, in the same order, from one goroutine at
// a time. A rank that fails just returns its error to Run. The next call of each other rank
// then gives a [*PeerError], so that none waits for ever.
//
// A nil *Group is a process on its own: rank 0 of 1, whose calls cost nothing.
package ranks

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"
)

// Transport is the collective operations of MPI that a [Group] needs. All ranks give slices
// of one length. A transport that loses a rank must end the process, as MPI does.
type Transport interface {
	Rank() int
	Size() int
	// Max replaces each value by the largest over the ranks. It comes before each other
	// call, so it is where a rank may wait long.
	Max(values []int64)
	// Sum replaces each value by its sum over the ranks, with the same bits on all.
	Sum(values []float32)
	// Broadcast replaces data by that of one rank.
	Broadcast(data []byte, from int)
	// Gather fills all, on rank 0 alone, with each rank's data in turn.
	Gather(all, data []byte)
}

// Group is one rank's view of the ranks of a job.
type Group struct {
	transport Transport
	failure   error // once set, the other ranks have stopped listening
	waited    time.Duration
	roll      [4]int64
}

// Run calls work, and returns once that has ended on every rank. If it failed on any, then
// Run fails on all: with work's own error, or else with a [*PeerError].
func Run(transport Transport, work func(*Group) error) error {
	g := &Group{transport: transport}
	err := work(g)
	_, peer := g.call(ending, 0, 0, err)
	return cmp.Or(err, peer)
}

// PeerError is the failure of another rank: the lowest, if several failed.
type PeerError struct {
	Rank          int
	Host, Message string
}

func (e *PeerError) Error() string {
	return fmt.Sprintf("rank %d on %s: %s", e.Rank, e.Host, e.Message)
}

// Rank returns this rank's number, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.transport.Rank()
}

// Size returns the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.transport.Size()
}

// Part returns this rank's run of n items. Parts differ by at most one item, none is longer
// than rank 0's, and some are empty if there are fewer items than ranks.
func (g *Group) Part(n int) (first, count int) {
	start := func(rank int) int { return int((int64(rank)*int64(n) + int64(g.Size()) - 1) / int64(g.Size())) }
	return start(g.Rank()), start(g.Rank()+1) - start(g.Rank())
}

// Waited returns the time that this rank has spent waiting for the others to reach its calls.
func (g *Group) Waited() time.Duration {
	if g == nil {
		return 0
	}
	return g.waited
}

// Max returns the largest of the ranks' values.
func (g *Group) Max(value int64) (int64, error) {
	if g.Size() == 1 {
		return value, nil
	}
	return g.call(maximum, 0, value, nil)
}

// Any reports whether a condition holds on any rank.
func (g *Group) Any(holds bool) (bool, error) {
	var value int64
	if holds {
		value = 1
	}
	value, err := g.Max(value)
	return value == 1, err
}

// Sum replaces each value by its sum over the ranks, in place.
func (g *Group) Sum(values []float32) error {
	if g.Size() == 1 {
		return nil
	}
	_, err := g.call(sum, len(values), 0, nil)
	if err == nil {
		g.transport.Sum(values)
	}
	return err
}

// Broadcast replaces the values by those of rank 0.
func (g *Group) Broadcast(values []float32) error {
	if g.Size() == 1 {
		return nil
	}
	_, err := g.call(broadcast, len(values), 0, nil)
	if err == nil {
		g.transport.Broadcast(bytesOf(values), 0)
	}
	return err
}

// Gather fills all, on rank 0, with each rank's values in turn. Other ranks may give nil for it.
func (g *Group) Gather(all, values []float32) error {
	if g.Rank() == 0 && len(all) != g.Size()*len(values) {
		return fmt.Errorf("there is room for %d values, and the ranks have %d", len(all), g.Size()*len(values))
	}
	if g.Size() == 1 {
		copy(all, values)
		return nil
	}
	_, err := g.call(gather, len(values), 0, nil)
	if err == nil {
		g.transport.Gather(bytesOf(all), bytesOf(values))
	}
	return err
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

type operation int64

const (
	ending operation = iota
	maximum
	sum
	broadcast
	gather
	share
	collect
	operations
)

var errOutOfStep = errors.New("the ranks are out of step: start all with the same program and arguments")

// call is the roll call before each operation, and returns the largest value. It has one
// shape whatever follows, so a rank that has failed can answer it without knowing what that is.
func (g *Group) call(op operation, length int, value int64, failure error) (int64, error) {
	if g.failure != nil {
		return 0, g.failure
	}
	var failed int64 // the lowest rank gives the largest
	if failure != nil {
		failed = int64(g.Size() - g.Rank())
	}
	began, intent := time.Now(), int64(op)+int64(operations)*int64(length)
	g.roll = [...]int64{failed, intent, -intent, value}
	g.transport.Max(g.roll[:])
	g.waited += time.Since(began)
	if failed = g.roll[0]; failed > 0 {
		g.failure = g.hear(g.Size()-int(failed), failure)
	} else if g.roll[1] != -g.roll[2] {
		g.failure = errOutOfStep
	}
	return g.roll[3], g.failure
}

// hear returns the failure of a rank.
func (g *Group) hear(rank int, own error) error {
	host, _ := os.Hostname()
	return &PeerError{rank, string(g.receive([]byte(host), rank)), string(g.receive(fmt.Append(nil, own), rank))}
}

// receive returns one rank's data, whose length the others do not know.
func (g *Group) receive(data []byte, from int) []byte {
	length := []int64{0}
	if g.Rank() == from {
		length[0] = int64(len(data))
	}
	g.transport.Max(length)
	if g.Rank() != from {
		data = make([]byte, length[0])
	}
	g.transport.Broadcast(data, from)
	return data
}
