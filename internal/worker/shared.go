package worker

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/mote/mote/internal/memory"
)

const (
	// leastShared is the size in bytes from which a pipe is slower than shared memory.
	leastShared = 256 << 10
	// A worker keeps this many segments between calls, and a call takes at most mostTaken.
	mostKept, mostTaken = 16, 32
)

// segment is shared memory. It has no name in any file system, so it ends with the last process that maps it.
type segment struct {
	id    int
	bytes []byte
	path  string // opens it, for as long as the worker keeps it
	close func()

	taken bool // by the running call
	lent  bool // to the caller, whose arrays lie in it
	used  bool // since the last call ended
}

// pool reuses segments, since the page faults of new ones take longer than most calls do.
type pool struct {
	sync.Mutex
	segments []*segment // the oldest first
	made     int
}

// take returns shared bytes for the running call, or nil if they are few or cannot be had.
func (p *pool) take(size int) (bytes []byte, path string) {
	p.Lock()
	defer p.Unlock()
	// The collector cannot free what a call has done with, so a call that keeps asking gets the heap.
	count, total := 0, size
	for _, s := range p.segments {
		if s.taken {
			count, total = count+1, total+len(s.bytes)
		}
	}
	if size < leastShared || count == mostTaken || int64(total) > memory.Limit()/4 {
		return nil, ""
	}
	i := slices.IndexFunc(p.segments, func(s *segment) bool {
		return !s.taken && !s.lent && size <= len(s.bytes) && len(s.bytes) <= size+size/4
	})
	if i < 0 {
		s, err := newSegment(size)
		if err != nil {
			return nil, ""
		}
		p.made++
		s.id, i = p.made, len(p.segments)
		p.segments = append(p.segments, s)
	}
	s := p.segments[i]
	s.taken, s.used = true, true
	return s.bytes[:size:size], s.path
}

func (p *pool) floats(n int) []float64 {
	if int64(n) > memory.Limit()/8 {
		return nil
	}
	if bytes, _ := p.take(8 * n); bytes != nil {
		return unsafe.Slice((*float64)(unsafe.Pointer(&bytes[0])), n)
	}
	return nil
}

// lend gives the caller the segment that some content lies in, if there is one.
func (p *pool) lend(content []byte) (at place, ok bool) {
	p.Lock()
	defer p.Unlock()
	for _, s := range p.segments {
		offset := uintptr(unsafe.Pointer(unsafe.SliceData(content))) - uintptr(unsafe.Pointer(&s.bytes[0]))
		if len(content) > 0 && offset < uintptr(len(s.bytes)) {
			s.lent = true
			return place{Segment: s.id, Path: s.path, Offset: int(offset)}, true
		}
	}
	return at, false
}

// free takes back lent segments.
func (p *pool) free(ids []int) {
	p.Lock()
	defer p.Unlock()
	for _, s := range p.segments {
		if slices.Contains(ids, s.id) {
			s.lent, s.used = false, true
		}
	}
}

// endCall lets go of the segments that neither this call nor the caller had a use for.
func (p *pool) endCall() {
	p.drop(func(s *segment, later int) bool {
		idle := !s.used && !s.lent || !s.taken && later >= mostKept
		s.taken, s.used = false, false
		return idle
	})
}

// dropAll lets go of every segment. The caller keeps those that it maps.
func (p *pool) dropAll() { p.drop(func(*segment, int) bool { return true }) }

// drop lets go of the chosen segments. later is how many are newer than one.
func (p *pool) drop(chosen func(s *segment, later int) bool) {
	p.Lock()
	defer p.Unlock()
	var kept []*segment
	for i, s := range p.segments {
		if chosen(s, len(p.segments)-1-i) {
			s.close()
		} else {
			kept = append(kept, s)
		}
	}
	p.segments = kept
}
