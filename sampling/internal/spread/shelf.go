package spread

import (
	"slices"
	"sync"
)

// Shelf keeps the last few small programs of one kind. The zero Shelf is ready, and safe for concurrent use.
//
// A key must hold all that a program's code depends on. Its tables may depend on a source as well, such as a
// seed, and must read that only through the pointer that they were built with.
type Shelf[Key comparable, Source any, P interface{ job() *Job }] struct {
	mutex sync.Mutex
	kept  []*entry[Key, Source, P] // the latest last
}

type entry[Key, Source, P any] struct {
	key     Key
	source  Source
	program P
}

func (j *Job) job() *Job { return j }

// Take returns a program that has read the source, and that is the caller's alone until it calls done.
// The zero key stands for a program that cannot be told from others, which is built each time.
func (s *Shelf[Key, Source, P]) Take(key Key, source Source, build func(*Source) P) (program P, done func()) {
	e := s.remove(key)
	if e != nil {
		e.source = source
	}
	if e == nil || !e.program.job().Reload() {
		e = &entry[Key, Source, P]{key: key, source: source}
		e.program = build(&e.source)
	}
	return e.program, func() { s.put(e) }
}

func (s *Shelf[Key, Source, P]) remove(key Key) *entry[Key, Source, P] {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, e := range slices.Backward(s.kept) {
		if e.key == key {
			s.kept = slices.Delete(s.kept, i, i+1)
			return e
		}
	}
	return nil
}

func (s *Shelf[Key, Source, P]) put(e *entry[Key, Source, P]) {
	const most, mostWords, wordsOfLine = 64, 1 << 17, 16
	j := e.program.job()
	if e.key == *new(Key) || wordsOfLine*len(j.Code)+len(j.Tables[0])+j.Memory > mostWords {
		return
	}
	if e.source = *new(Source); cap(j.states)+2*cap(j.lengths) > mostWords {
		j.lengths, j.starts, j.states = nil, nil, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.kept = append(slices.Delete(s.kept, 0, len(s.kept)/most), e)
}
