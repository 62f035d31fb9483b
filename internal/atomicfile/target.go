package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// target is where a file's content ends up.
type target struct {
	path string      // past any symbolic links, unless it is a stream
	old  fs.FileInfo // nil if nothing is there yet

	// Each of these is a reason to copy the content in, and not to rename a new file over it.
	stream  bool // it is a pipe, a device, or this process's standard output
	shared  bool // it has other hard links, or an owner that a new file could not be given
	crowded bool // its folder takes no new file
}

var errReadOnly = errors.New("it is read-only")

// examine finds the target that a path leads to, and refuses one that may not be written.
func examine(path string) (target, error) {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		path, err = followLinks(path)
		return target{path: path}, err
	case err != nil:
		return target{}, err
	case old.IsDir():
		return target{}, errors.New("it is a folder")
	case !old.Mode().IsRegular(), isStdout(old):
		return target{path: path, old: old, stream: true}, nil
	case old.Mode()&0o222 == 0: // the superuser could open it all the same
		return target{}, errReadOnly
	}
	// A rename would not ask for the right to write to the file.
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = file.Close()
	} else if errors.Is(err, fs.ErrPermission) {
		return target{}, errReadOnly
	}
	path, err = filepath.EvalSymlinks(path)
	return target{path: path, old: old, shared: hardLinks(old) > 1}, err
}

func isStdout(file fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(file, stdout)
}

// followLinks is [filepath.EvalSymlinks] for a path whose last file is still to be made.
func followLinks(path string) (string, error) {
	for {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", errors.Unwrap(err)
		}
		link, notLink := os.Readlink(path)
		if notLink != nil {
			return filepath.Join(dir, name), nil
		}
		path = link
		if !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link // Join would resolve ".." without looking at links
		}
	}
}

// stage creates the hidden file that holds the content until it is whole.
func (t *target) stage() (*os.File, error) {
	const private = 0o600
	if t.old == nil {
		return createNew(tempName(filepath.Dir(t.path)), 0o666) // less the umask
	}
	if t.stream {
		return createNew(tempName(os.TempDir()), private)
	}
	temp, err := createNew(tempName(filepath.Dir(t.path)), private)
	if errors.Is(err, fs.ErrPermission) {
		t.crowded = true
		return createNew(tempName(os.TempDir()), private)
	} else if err != nil {
		return nil, err
	}
	if copyOwner(temp, t.old) != nil {
		t.shared = true
	}
	_ = temp.Chmod(t.old.Mode().Perm()) // some file systems have no modes
	return temp, nil
}

// copyFrom writes the content of a file into the target itself.
func (t *target) copyFrom(path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if isStdout(t.old) { // opened anew, it would be written from its start
		_, err := io.Copy(os.Stdout, content)
		return err
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}

// rename is a variable so that a test can refuse.
var rename = os.Rename

// firstPause doubles with each of the retries, to 1.3 s in all. Go's own tools wait 2 s.
var firstPause = 10 * time.Millisecond

// Rename is [os.Rename], tried again for a while. On Windows and on network shares, a rename
// fails while a viewer or a virus scanner has either file open.
func Rename(from, to string) error {
	const retries = 7
	for try := 0; ; try++ {
		err := rename(from, to)
		if err == nil || try == retries || errors.Is(err, fs.ErrNotExist) {
			return err
		}
		time.Sleep(firstPause << try)
	}
}
