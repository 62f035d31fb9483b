package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Batch holds numbered files in a hidden folder, and moves them out on Commit.
type Batch struct {
	hidden string

	Folder string
	Count          int
	Name           func(i int) string
	Noun           string         // what the files hold
	Earlier        *regexp.Regexp // the names of such files, from a run of any size
}

// Start makes the hidden folder, unless an earlier run is in the way.
func (s *Batch) Start() error {
	if err := s.refuseEarlierRun(); err != nil {
		return err
	}
	var err error
	s.hidden, err = TempFolder(s.Folder)
	return s.Failure(err)
}

// Path returns where to write file i.
func (s *Batch) Path(i int) string { return filepath.Join(s.hidden, s.Name(i)) }

func (s *Batch) refuseEarlierRun() error {
	entries, err := os.ReadDir(s.Folder)
	for _, entry := range entries {
		if s.Earlier.MatchString(entry.Name()) {
			return fmt.Errorf("%s: the folder holds %s from an earlier run, such as %s; remove them or choose another folder", s.Folder, s.Noun, entry.Name())
		}
	}
	return s.Failure(err)
}

// Commit moves all the files into the folder, or none.
func (s *Batch) Commit() error {
	if err := s.refuseEarlierRun(); err != nil { // one may have ended since the start
		return err
	}
	defer Remove(s.hidden)
	return s.Failure(Publish(s.moveOut))
}

// moveOut moves all the files, or none.
func (s *Batch) moveOut() error {
	final := func(i int) string { return filepath.Join(s.Folder, s.Name(i)) }
	for i := range s.Count {
		if err := Rename(s.Path(i), final(i)); err != nil {
			for moved := range i {
				_ = os.Remove(final(moved))
			}
			return err
		}
	}
	return nil
}

// Close removes what has not been committed.
func (s *Batch) Close() error {
	Remove(s.hidden)
	return nil
}

// Failure names the folder in an error, in place of the hidden one.
func (s *Batch) Failure(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write to %s: %w", s.Folder, err)
}

// NamesFolder reports whether a path ends with a slash, or leads to a folder.
func NamesFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir()
}
