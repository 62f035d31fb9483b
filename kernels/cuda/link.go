//go:build gpu

package cuda

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/cu"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cuda/internal/driver"
)

// The card can copy only pinned memory at full speed, and one core cannot fill that as fast as the card empties it.
// So the rows of lanes cross in blocks, each through a stage of pinned memory and on a core of its own.

// mostStages leaves some of a large machine's cores to the chunks.
const mostStages = 12

var stageWords = 1 << 18

type direction int

const (
	toCard direction = iota
	toHost
)

// piece pairs host memory with a place on the card, in float64s from some start.
type piece struct {
	host []float64
	at   int
}

func (p piece) end() int { return p.at + len(p.host) }

// link is what lane programs need to copy and compute at once.
type link struct {
	queues []queue      // by chunk
	copies [2]cu.Stream // by direction
	stages chan stage   // those that are free
	frees  []func() error
}

// queue is a chunk's stream.
type queue struct {
	stream cu.Stream
	ended  cu.Event // for which a thread waits asleep
}

type stage struct {
	words  []float64
	copied cu.Event
}

func (d *device) openLink() error {
	if d.link != nil {
		return nil
	}
	return d.do(func() error {
		l := &link{stages: make(chan stage, min(max(parallel.Threads(), 2), mostStages))}
		if err := l.open(); err != nil {
			return errors.Join(driver.Explain(err), l.close())
		}
		d.link = l
		return nil
	})
}

func (l *link) open() (err error) {
	newStream := func() (s cu.Stream) {
		if err == nil {
			if s, err = cu.MakeStream(cu.NonBlocking); err == nil {
				l.frees = append(l.frees, s.Destroy)
			}
		}
		return s
	}
	newEvent := func(flags cu.EventFlags) (e cu.Event) {
		if err == nil {
			if e, err = cu.MakeEvent(flags | cu.DisableTiming); err == nil {
				l.frees = append(l.frees, func() error { return cu.DestroyEvent(&e) })
			}
		}
		return e
	}
	pinned, err := driver.Pinned(2 * cap(l.stages) * stageWords)
	if err != nil {
		return err
	}
	l.frees = append(l.frees, func() error { return freePinned(&pinned) })
	for words := range slices.Chunk(unsafe.Slice((*float64)(unsafe.Pointer(&pinned[0])), len(pinned)/2), stageWords) {
		l.stages <- stage{words, newEvent(cu.DefaultEvent)}
	}
	for range mostChunks {
		l.queues = append(l.queues, queue{newStream(), newEvent(cu.BlockingSyncEvent)})
	}
	l.copies = [...]cu.Stream{newStream(), newStream()}
	return err
}

func (l *link) close() (err error) {
	for _, free := range l.frees {
		err = errors.Join(err, driver.Explain(free()))
	}
	return err
}

// closeLanes frees all that lane programs have used.
func (d *device) closeLanes() {
	for len(d.held) > 0 {
		d.held[0].close()
	}
	d.dropArena()
	if d.link != nil {
		d.release(d.link.close)
	}
}

// block is pieces that cross as one copy, with any small gaps between them.
type block struct {
	pieces []piece
	direct bool // it is one piece of pinned memory, which needs no stage
}

// leastDirect returns the words of pinned memory that repay a copy of their own.
func leastDirect() int { return stageWords / 16 }

// blocks groups pieces that are in the order of their places.
func (d *device) blocks(pieces []piece) (blocks []block) {
	gap := leastDirect() / 4 // which is too small to hide a direct piece
	for _, p := range pieces {
		direct := len(p.host) >= leastDirect() && d.isPinned(p.host)
		for len(p.host) > 0 {
			room := 0
			if n := len(blocks); n > 0 && !direct && !blocks[n-1].direct {
				if last := blocks[n-1].pieces; p.at-last[len(last)-1].end() <= gap {
					room = last[0].at + stageWords - p.at
				}
			}
			if room <= 0 {
				blocks, room = append(blocks, block{direct: direct}), stageWords
			}
			if direct {
				room *= 16 // A longer copy would hold up those of the other chunks.
			}
			last, n := &blocks[len(blocks)-1], min(room, len(p.host))
			last.pieces = append(last.pieces, piece{p.host[:n], p.at})
			p = piece{p.host[n:], p.at + n}
		}
	}
	return blocks
}

// copyPieces returns once the pieces have crossed. It may overwrite the card's words between them. Calls may run at once.
func (d *device) copyPieces(ctx context.Context, way direction, start cu.DevicePtr, pieces []piece) error {
	var group errgroup.Group
	blocks := d.blocks(pieces)
	for _, b := range blocks {
		if ctx.Err() != nil {
			break
		}
		s := <-d.link.stages
		cross := func() error {
			defer func() { d.link.stages <- s }()
			return d.copyBlock(way, start, b, s)
		}
		if len(blocks) == 1 {
			return cross()
		}
		group.Go(cross)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (d *device) copyBlock(way direction, start cu.DevicePtr, b block, s stage) error {
	first := b.pieces[0].at
	at := start + cu.DevicePtr(8*first)
	if b.direct {
		return d.copyPinned(way, at, b.pieces[0].host, s.copied)
	}
	staged := s.words[:b.pieces[len(b.pieces)-1].end()-first]
	if way == toCard {
		for _, p := range b.pieces {
			copy(staged[p.at-first:], p.host)
		}
	}
	err := d.copyPinned(way, at, staged, s.copied)
	if way == toHost && err == nil {
		for _, p := range b.pieces {
			copy(p.host, staged[p.at-first:])
		}
	}
	return err
}

func (d *device) copyPinned(way direction, at cu.DevicePtr, pinned []float64, copied cu.Event) error {
	host, bytes, stream := unsafe.Pointer(&pinned[0]), 8*int64(len(pinned)), d.link.copies[way]
	return d.do(func() (err error) {
		if way == toCard {
			err = cu.MemcpyHtoDAsync(at, host, bytes, stream)
		} else {
			err = cu.MemcpyDtoHAsync(host, at, bytes, stream)
		}
		if err == nil {
			err = copied.Record(stream)
		}
		if err == nil {
			err = copied.Synchronize()
		}
		return err
	})
}
