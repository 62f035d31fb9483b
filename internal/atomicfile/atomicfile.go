// Package atomicfile writes a file so that its readers see the old content or the
// new, and never a part, even if the process is killed or the disk fills.
//
// The content goes to a hidden file beside the target, which is synced and then
// renamed over it. In all else the target fares as if it had been opened and written: it
// keeps its mode and owner, a symbolic link is followed, and a read-only file is refused.
// Where a rename could not do that, as for a pipe or a file with several hard links,
// the finished content is copied into the target.
package atomicfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mote/mote/internal/disk"
)

// Save is [Write] for content that is made whole first.
func Save(path string, content func() ([]byte, error)) error {
	data, err := content()
	if err != nil {
		return err
	}
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces the content of the file at path with what write produces, and makes its
// folders. After an error the old file is as it was, and nothing else is left.
func Write(path string, write func(io.Writer) error) error { return writeWhole(path, write, false) }

// Replace is [Write] for a checkpoint, which must be whole at every moment. So it is
// never copied over a file, and a hard link to it, as a backup makes, keeps the old content.
func Replace(path string, write func(io.Writer) error) error { return writeWhole(path, write, true) }

func writeWhole(path string, write func(io.Writer) error, alwaysRename bool) error {
	f, err := CreateAll(path)
	if err != nil {
		return err
	}
	defer f.remove()
	f.alwaysRename = alwaysRename
	if err := write(f); err != nil {
		return cmp.Or(f.err, failure(path, err))
	}
	return f.Commit()
}

// Output is a [File] or a [Batch].
type Output interface {
	Commit() error
	Close() error
}

// File is a buffered file that appears under its name on Commit.
type File struct {
	path         string // as the caller gave it
	target       target
	alwaysRename bool
	temp         *os.File      // nil if the file is to be held
	held         *bytes.Buffer // its content then
	buffer       *bufio.Writer
	folders      []string // made for it
	err          error    // the first write that failed
}

// Create starts a file that will replace path, whose folder must exist.
// The caller ends it with Commit or Close.
func Create(path string) (*File, error) {
	if disk.Holds(path) {
		content := new(bytes.Buffer)
		return &File{path: path, held: content, buffer: bufio.NewWriter(content)}, nil
	}
	t, err := examine(path)
	if err != nil {
		return nil, failure(path, err)
	}
	temp, err := t.stage()
	if err != nil {
		return nil, failure(path, err)
	}
	return &File{path: path, target: t, temp: temp, buffer: bufio.NewWriterSize(temp, 64<<10)}, nil
}

// CreateAll is [Create], but makes the missing folders. They stay only if the file does.
func CreateAll(path string) (*File, error) {
	folders, err := makeFolder(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	f, err := Create(path)
	if err != nil {
		Remove(folders...)
		return nil, err
	}
	f.folders = folders
	return f, nil
}

// Write implements [io.Writer]. After a failure, Commit fails too.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.buffer.Write(p)
	if err != nil {
		f.err = failure(f.path, err)
	}
	return n, f.err
}

// WriteAt implements [io.WriterAt], with no buffer. It is not to be mixed with Write.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.temp.WriteAt(p, offset)
	if err != nil {
		return n, failure(f.path, err)
	}
	return n, nil
}

// Commit puts the file in place, or discards it and says why.
func (f *File) Commit() error {
	if f.held != nil {
		err := f.buffer.Flush()
		disk.Keep(f.path, f.held.Bytes())
		return err
	}
	defer f.remove()
	if err := f.finish(); err != nil {
		return failure(f.path, err)
	}
	if err := f.place(); err != nil {
		return failure(f.path, err)
	}
	return nil
}

// finish puts the whole content on the disk.
func (f *File) finish() error {
	if err := f.buffer.Flush(); err != nil {
		return err
	}
	if err := f.temp.Sync(); err != nil {
		return err
	}
	return f.temp.Close()
}

func (f *File) place() error {
	t, temp := f.target, f.temp.Name()
	switch {
	case t.stream: // its reader may never come, so Abandon must not wait for it
		return t.copyFrom(temp)
	case t.crowded, t.shared && !f.alwaysRename:
		return Publish(func() error { return t.copyFrom(temp) })
	}
	err := Publish(func() error { return Rename(temp, t.path) })
	if errors.Is(err, syscall.EBUSY) && t.old != nil { // the file is a mount point, as a container's volume may be
		return Publish(func() error { return t.copyFrom(temp) })
	}
	if err == nil {
		syncFolder(filepath.Dir(t.path))
	}
	return err
}

// Close abandons the file. It does nothing after Commit, so it can be deferred.
func (f *File) Close() error {
	f.remove()
	return nil
}

func (f *File) remove() {
	if f.held != nil {
		return
	}
	_ = f.temp.Close()
	Remove(f.temp.Name())
	Remove(f.folders...)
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
		f.remove()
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
	if e, ok := errors.AsType[*fs.PathError](err); ok && (e.Path == path || strings.Contains(e.Path, tempPrefix)) {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Claim reserves the first free name among path and its numbered kin: samples.png,
// samples-2.png and so on. It creates the name as an empty file, which only one of
// several processes can do. The caller then replaces that file, and defers release,
// which removes the file if it is still empty.
func Claim(path string) (claimed string, release func(), err error) {
	ending := filepath.Ext(path)
	claimed = path
	for i := 2; ; i++ {
		file, err := createNew(claimed, 0o666)
		if err == nil {
			_ = file.Close() // nothing was written
			return claimed, func() { Remove(claimed) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", nil, failure(claimed, err)
		}
		claimed = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ending), i, ending)
	}
}
