// Package atomicfile writes a file so that its readers see the old content or the
// new, and never a part, even if the process is killed or the disk fills.
//
// The content goes to a hidden file beside the target, which is synced and then
// renamed over it.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const tempPrefix = ".mote-partial-"

// Save is [Write] for content that is made whole first. It makes the file's folder.
func Save(path string, content func() ([]byte, error)) error {
	data, err := content()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces the file at path with what write produces. After an error the
// old file is as it was, and nothing else is left.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return cmp.Or(f.err, failure(path, err))
	}
	return f.Commit()
}

// File is a buffered file that appears under its name on Commit.
type File struct {
	path   string
	temp   *os.File
	buffer *bufio.Writer
	err    error // the first write that failed
}

// Create starts a file that will replace path, whose folder must exist.
// The caller ends it with Commit or Discard.
func Create(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, failure(path, errors.New("it exists and is not a regular file"))
	}
	// os.CreateTemp would ignore the umask and make the file private.
	temp, err := os.OpenFile(TempName(filepath.Dir(path)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, failure(path, err)
	}
	return &File{path: path, temp: temp, buffer: bufio.NewWriterSize(temp, 64<<10)}, nil
}

// Write implements [io.Writer]. After a failure, Commit fails too.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.buffer.Write(p)
	if err != nil {
		f.err = failure(f.path, err)
	}
	return n, f.err
}

// WriteAt implements [io.WriterAt], with no buffer. It is not to be mixed with Write, and after a failure the caller discards.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.temp.WriteAt(p, offset)
	if err != nil {
		return n, failure(f.path, err)
	}
	return n, nil
}

// Commit puts the file in place, or discards it and says why.
func (f *File) Commit() error {
	defer f.Discard()
	if err := cmp.Or(f.buffer.Flush(), f.temp.Sync(), f.temp.Close()); err != nil {
		return failure(f.path, err)
	}
	if err := os.Rename(f.temp.Name(), f.path); err != nil {
		return failure(f.path, err)
	}
	syncFolder(filepath.Dir(f.path))
	return nil
}

// Discard abandons the file. It does nothing after Commit, so it can be deferred.
func (f *File) Discard() {
	_ = f.temp.Close()
	_ = os.Remove(f.temp.Name())
}

// Probe says why path could not be written, once its folders are made, and leaves no trace.
// It lets a long job fail at its start and not at its end.
func Probe(path string) error {
	first := path // the first thing that would be made
	for dir := filepath.Dir(first); dir != first; dir = filepath.Dir(first) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		first = dir
	}
	f, err := Create(first)
	if err == nil {
		f.Discard()
	}
	return err
}

// TempName returns an unused hidden path in dir, of the kind that Sweep removes.
func TempName(dir string) string {
	return filepath.Join(dir, tempPrefix+rand.Text())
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

// syncFolder makes a rename survive a power cut, on the systems that can.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// failure names the target in place of the temporary file, which users never see.
func failure(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(e.Path, tempPrefix) {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
