package datasets

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/mote/mote/internal/atomicfile"
)

// staging holds numbered files in a hidden folder, and moves them out on Commit.
type staging struct {
	folder, hidden string
	count          int
	name           func(i int) string
	noun           string         // what the files hold
	earlier        *regexp.Regexp // the names of such files, from a run of any size
}

func (s *staging) start() error {
	if err := s.refuseEarlierRun(); err != nil {
		return err
	}
	var err error
	s.hidden, err = atomicfile.TempFolder(s.folder)
	return s.failure(err)
}

func (s *staging) path(i int) string { return filepath.Join(s.hidden, s.name(i)) }

func (s *staging) refuseEarlierRun() error {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		if s.earlier.MatchString(entry.Name()) {
			return fmt.Errorf("%s: the folder holds %s from an earlier run, such as %s; remove them or choose another folder", s.folder, s.noun, entry.Name())
		}
	}
	return s.failure(err)
}

func (s *staging) Commit() error {
	if err := s.refuseEarlierRun(); err != nil { // one may have ended since the start
		return err
	}
	defer s.Discard()
	return s.failure(atomicfile.Publish(s.moveOut))
}

// moveOut moves all the files, or none.
func (s *staging) moveOut() error {
	final := func(i int) string { return filepath.Join(s.folder, s.name(i)) }
	for i := range s.count {
		if err := atomicfile.Rename(s.path(i), final(i)); err != nil {
			for moved := range i {
				_ = os.Remove(final(moved))
			}
			return err
		}
	}
	return nil
}

func (s *staging) Discard() { atomicfile.Remove(s.hidden) }

func (s *staging) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w", s.folder, explain(err))
}
