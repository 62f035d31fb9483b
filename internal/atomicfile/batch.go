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
	Folder  string
	Count   int
	Name    func(i int) string
	Noun    string         // what the files hold
	Earlier *regexp.Regexp // the names of such files, from a run of any size

	hidden  string
	folders []string // made for it
}

// Start makes the folders, unless an earlier run is in the way. The caller ends it with Commit or Close.
func (b *Batch) Start() (err error) {
	if b.folders, err = makeFolder(b.Folder); err != nil {
		return err
	}
	b.hidden = tempName(b.Folder)
	if err = b.refuseEarlierRun(); err == nil {
		err = b.Failure(begin(b.hidden, func() error { return os.Mkdir(b.hidden, 0o777) }))
	}
	if err != nil {
		Remove(b.folders...)
	}
	return err
}

// Path returns where to write file i.
func (b *Batch) Path(i int) string { return filepath.Join(b.hidden, b.Name(i)) }

func (b *Batch) refuseEarlierRun() error {
	entries, err := os.ReadDir(b.Folder)
	for _, entry := range entries {
		if b.Earlier.MatchString(entry.Name()) {
			return fmt.Errorf("%s: the folder holds %s from an earlier run, such as %s; remove them or choose another folder",
				b.Folder, b.Noun, entry.Name())
		}
	}
	return b.Failure(err)
}

// Commit moves all the files into the folder, or none.
func (b *Batch) Commit() error {
	defer func() { _ = b.Close() }()
	if err := b.refuseEarlierRun(); err != nil { // One may have ended since the start.
		return err
	}
	return b.Failure(Publish(func() error {
		for i := range b.Count {
			if err := Rename(b.Path(i), filepath.Join(b.Folder, b.Name(i))); err != nil {
				for moved := range i {
					_ = os.Remove(filepath.Join(b.Folder, b.Name(moved)))
				}
				return err
			}
		}
		return nil
	}))
}

// Close removes what has not been committed.
func (b *Batch) Close() error {
	Remove(b.hidden)
	Remove(b.folders...)
	return nil
}

// Failure names the folder in an error, in place of the hidden one.
func (b *Batch) Failure(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write to %s: %w", b.Folder, err)
}

// NamesFolder reports whether a path ends with a slash, or leads to a folder.
func NamesFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir()
}
