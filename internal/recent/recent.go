// Package recent lets a worker keep the models of its last few calls ready, since compiling one takes longer than a small call does.
//
// A thing is found by all that it was built from, so a call gives the same bits whether or not it finds one.
// In any other process nothing is kept.
package recent

import (
	"bytes"
	"slices"
	"sync"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/session"
)

const (
	mostKept  = 8
	mostBytes = 4 << 20 // of a file in a key
)

var kept struct {
	sync.Mutex
	on      bool
	entries []*entry // the latest last
}

type entry struct {
	key     []any
	thing   any
	notices []advice.Warning // that its building gave
}

// Reset forgets all that is kept, and keeps things from now on. The process must run one call at a time.
func Reset() {
	kept.Lock()
	defer kept.Unlock()
	kept.on, kept.entries = true, nil
}

// Files is a part of a key that stands for the names and contents of some small files.
type Files []string

// Get returns what build makes, or made for the same key. The key's other parts must be comparable.
// The session hears the same notes and warnings either way.
func Get[T any](s session.Session, build func(session.Session) (T, error), key ...any) (T, error) {
	e, ok := find(append(key, (*T)(nil)))
	if !ok {
		return build(s)
	} else if e.thing != nil {
		s.Warn(e.notices...)
		return e.thing.(T), nil
	}
	listening := s
	listening.Notify = func(w advice.Warning) {
		if e.thing == nil {
			e.notices = append(e.notices, w)
		}
		s.Warn(w)
	}
	thing, err := build(listening)
	if err == nil {
		e.thing = thing
	}
	return thing, err
}

// find makes a key's entry the latest, and reports whether it can have one.
func find(parts []any) (*entry, bool) {
	kept.Lock()
	defer kept.Unlock()
	if !kept.on {
		return nil, false
	}
	key, ok := spelt(parts)
	if !ok {
		return nil, false
	}
	e := &entry{key: key}
	if i := slices.IndexFunc(kept.entries, func(e *entry) bool { return e.thing != nil && slices.Equal(e.key, key) }); i >= 0 {
		e = kept.entries[i]
		kept.entries = slices.Delete(kept.entries, i, i+1)
	}
	kept.entries = append(slices.Delete(kept.entries, 0, max(len(kept.entries)+1-mostKept, 0)), e)
	return e, true
}

func spelt(parts []any) (key []any, ok bool) {
	for _, part := range parts {
		files, isFiles := part.(Files)
		if !isFiles {
			key = append(key, part)
		}
		for _, path := range files {
			if info, err := disk.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
				return nil, false
			}
			text, err := disk.ReadFile(path)
			if err != nil || bytes.Contains(text, []byte("#include")) { // That names other files.
				return nil, false
			}
			key = append(key, path, string(text))
		}
	}
	return key, true
}
