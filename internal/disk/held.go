package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// A worker's caller has arrays and models where the command has files. They are held here under names such as
// "<data>" and "<model>.stan", so that one reader, with its checks and its messages, serves both.
var held struct {
	sync.Mutex
	inputs, outputs map[string][]byte
}

// Hold makes some contents readable by name, and keeps what is written to any such name. release ends that, and returns what was written.
// It acts on the whole process, so it is for a worker that runs one call at a time.
func Hold(inputs map[string][]byte) (release func() map[string][]byte) {
	held.Lock()
	defer held.Unlock()
	held.inputs, held.outputs = inputs, map[string][]byte{}
	return func() map[string][]byte {
		held.Lock()
		defer held.Unlock()
		outputs := held.outputs
		held.inputs, held.outputs = nil, nil
		return outputs
	}
}

// Holds reports whether a path names a file in memory.
func Holds(path string) bool {
	held.Lock()
	defer held.Unlock()
	return held.outputs != nil && isHeldName(path)
}

func isHeldName(path string) bool { return strings.HasPrefix(path, "<") && strings.Contains(path, ">") }

// Keep stores an output whose path [Holds].
func Keep(path string, content []byte) {
	held.Lock()
	defer held.Unlock()
	if held.outputs != nil {
		held.outputs[path] = content
	}
}

// ErrWasHeld is why a name that a run recorded may not open.
var ErrWasHeld = errors.New("it was given from memory, and no file has it; give it again")

func explainHeld(path string, err error) error {
	if err != nil && isHeldName(path) {
		return &fs.PathError{Op: "open", Path: path, Err: ErrWasHeld}
	}
	return err
}

// Held is an open file in memory, and its own [fs.FileInfo].
type Held struct {
	*bytes.Reader
	name    string
	content []byte
}

func openHeld(path string) (*Held, error) {
	held.Lock()
	defer held.Unlock()
	content, ok := held.inputs[path]
	if !ok {
		return nil, explainHeld(path, fs.ErrNotExist)
	}
	return &Held{bytes.NewReader(content), path, content}, nil
}

// Take returns the whole content without a copy. The caller may change it, so the file cannot be opened again.
func (h *Held) Take() []byte {
	held.Lock()
	defer held.Unlock()
	delete(held.inputs, h.name)
	return h.content
}

// Stat implements [fs.File].
func (h *Held) Stat() (fs.FileInfo, error) { return h, nil }

// Close implements [fs.File].
func (*Held) Close() error { return nil }

// Name implements [fs.FileInfo].
func (h *Held) Name() string { return h.name }

// Mode implements [fs.FileInfo].
func (*Held) Mode() fs.FileMode { return 0o444 }

// ModTime implements [fs.FileInfo].
func (*Held) ModTime() time.Time { return time.Time{} }

// IsDir implements [fs.FileInfo].
func (*Held) IsDir() bool { return false }

// Sys implements [fs.FileInfo].
func (*Held) Sys() any { return nil }
