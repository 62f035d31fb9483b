package atomicfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const tempPrefix = ".mote-partial-"

// unfinished lists what this process has made on the way to its outputs: hidden files and
// folders, claimed names, and new folders.
var unfinished = struct {
	sync.Mutex
	paths     map[string]bool
	abandoned bool
}{paths: map[string]bool{}}

// Abandon is for a process that is about to exit, whatever its other goroutines are doing. It
// removes all that is unfinished, and from then on every output fails with [context.Canceled].
func Abandon() {
	unfinished.Lock()
	defer unfinished.Unlock()
	unfinished.abandoned = true
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(unfinished.paths))) { // a folder follows its files
		remove(path)
	}
}

// Publish runs a step that users will see, such as moving files into place. [Abandon] comes
// wholly after the step, or else prevents it.
func Publish(step func() error) error {
	unfinished.Lock()
	defer unfinished.Unlock()
	if unfinished.abandoned {
		return context.Canceled
	}
	return step()
}

// Remove removes paths that this package made, unless they have become outputs.
func Remove(paths ...string) {
	for _, path := range paths {
		remove(path)
		unfinished.Lock()
		delete(unfinished.paths, path)
		unfinished.Unlock()
	}
}

func remove(path string) {
	if strings.HasPrefix(filepath.Base(path), tempPrefix) {
		// Other goroutines may add files to a folder until it is gone.
		for range 10 {
			if os.RemoveAll(path) == nil {
				return
			}
		}
	} else if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Size() == 0) {
		_ = os.Remove(path) // a folder that holds anything stays
	}
}

// begin calls create, and lists the path that it made.
func begin(path string, create func() error) error {
	return Publish(func() error {
		err := create()
		if err == nil {
			unfinished.paths[path] = true
		}
		return err
	})
}

func createNew(path string, mode fs.FileMode) (file *os.File, err error) {
	err = begin(path, func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	return file, err
}

func tempName(dir string) string { return filepath.Join(dir, tempPrefix+rand.Text()) }

// makeFolder makes a folder and its parents. It returns those that were missing, the deepest first.
func makeFolder(folder string) (made []string, err error) {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, dir)
	}
	err = Publish(func() error {
		for _, dir := range made {
			unfinished.paths[dir] = true
		}
		return os.MkdirAll(folder, 0o777)
	})
	if err != nil {
		Remove(made...)
		return nil, fmt.Errorf("cannot make the folder %s: %w", folder, cmp.Or(errors.Unwrap(err), err))
	}
	return made, nil
}

// Sweep removes the unfinished files that a killed process left in dir, which
// need not exist. Nobody else may be writing there.
func Sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix) {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
