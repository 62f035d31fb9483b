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
	count, moved   int
	name           func(i int) string
	noun           string         // what the files hold
	earlier        *regexp.Regexp // the names of such files, from a run of any size
}

func (s *staging) start() error {
	if err := s.refuseEarlierRun(); err != nil {
		return err
	}
	s.hidden = atomicfile.TempName(s.folder)
	return s.failure(os.Mkdir(s.hidden, 0o777))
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
	for ; s.moved < s.count; s.moved++ {
		if err := os.Rename(s.path(s.moved), filepath.Join(s.folder, s.name(s.moved))); err != nil {
			return s.failure(err)
		}
	}
	_ = os.Remove(s.hidden)
	return nil
}

func (s *staging) Discard() {
	for i := range s.moved {
		_ = os.Remove(filepath.Join(s.folder, s.name(i)))
	}
	_ = os.RemoveAll(s.hidden)
}

func (s *staging) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w", s.folder, explain(err))
}
