//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info
}

func TestAFileKeepsItsMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	for _, mode := range []fs.FileMode{0o600, 0o666, 0o754} {
		path := oldFile(t)
		must(t, os.Chmod(path, mode))
		must(t, Write(path, func(w io.Writer) error {
			if hidden := stat(t, w.(*File).temp.Name()).Mode(); hidden&^mode != 0 {
				t.Errorf("the content of a %v file waits in a %v one", mode, hidden)
			}
			return writeNew(w)
		}))
		wantOnly(t, path, "new")
		if got := stat(t, path).Mode(); got != mode {
			t.Errorf("%v became %v", mode, got)
		}
	}
	path := filepath.Join(t.TempDir(), "fresh")
	must(t, Write(path, writeNew))
	if got := stat(t, path).Mode(); got != 0o640 {
		t.Errorf("a new file has mode %v under umask 027", got)
	}
}

func TestAFileKeepsItsOwner(t *testing.T) {
	path := oldFile(t)
	if os.Chown(path, 4321, 8765) != nil {
		t.Skip("it takes the superuser to give a file away")
	}
	must(t, Write(path, writeNew))
	if got := stat(t, path).Sys().(*syscall.Stat_t); got.Uid != 4321 || got.Gid != 8765 {
		t.Errorf("the owner is now %d:%d", got.Uid, got.Gid)
	}
}

func TestAReadOnlyFileIsRefused(t *testing.T) {
	path, link := oldFile(t), filepath.Join(t.TempDir(), "link")
	must(t, os.Chmod(path, 0o444))
	must(t, os.Symlink(path, link))
	for _, err := range []error{Probe(path), Probe(link), Write(path, writeNew), Replace(link, writeNew)} {
		if !errors.Is(err, errReadOnly) {
			t.Errorf("got %v", err)
		}
	}
	wantOnly(t, path, "old")
}

func TestSymbolicLinksAreWrittenThrough(t *testing.T) {
	for _, dangling := range []bool{false, true} {
		// The second link climbs out of a folder that is itself reached by a link.
		root := t.TempDir()
		path := filepath.Join(root, "disk", "results", "table")
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.Mkdir(filepath.Join(root, "disk", "links"), 0o777))
		must(t, os.Symlink("disk/links", filepath.Join(root, "here")))
		must(t, os.Symlink("../results/table", filepath.Join(root, "here", "second")))
		link := filepath.Join(root, "first")
		must(t, os.Symlink("here/second", link))
		if !dangling {
			must(t, os.WriteFile(path, []byte("old"), 0o666))
		}
		must(t, Probe(link))
		must(t, Write(link, writeNew))
		wantOnly(t, path, "new")
		if stat(t, link).Mode().Type() != fs.ModeSymlink {
			t.Error("the link was replaced")
		}
	}
	loop := filepath.Join(t.TempDir(), "loop")
	must(t, os.Symlink(loop, loop))
	if err := Probe(loop); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v", err)
	}
}

func TestHardLinksFollowAnOutputAndNotACheckpoint(t *testing.T) {
	path, twin := oldFile(t), filepath.Join(t.TempDir(), "twin")
	must(t, os.Link(path, twin))
	must(t, Write(path, writeNew))
	wantOnly(t, twin, "new")
	must(t, Replace(path, func(io.Writer) error { return nil }))
	wantOnly(t, path, "")
	wantOnly(t, twin, "new")
}

func TestAPipeGetsTheContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, unix.Mkfifo(path, 0o666))
	must(t, Probe(path)) // with no reader yet
	written := make(chan error)
	go func() { written <- Write(path, writeNew) }()
	wantOnly(t, path, "new")
	must(t, <-written)
}

func TestAFailedRenameIsRetried(t *testing.T) {
	pause := firstPause
	defer func() { rename, firstPause = os.Rename, pause }()
	firstPause = 0
	for _, c := range []struct {
		cause    error
		failures int
		want     string
	}{{syscall.EACCES, 3, "new"}, {syscall.EACCES, 99, "old"}, {syscall.EBUSY, 99, "new"}} {
		rename = func(from, to string) error {
			if c.failures--; c.failures >= 0 {
				return &os.LinkError{Op: "rename", Old: from, New: to, Err: c.cause}
			}
			return os.Rename(from, to)
		}
		path := oldFile(t)
		if err := Write(path, writeNew); (err == nil) != (c.want == "new") {
			t.Errorf("%v: got %v", c.cause, err)
		}
		wantOnly(t, path, c.want)
	}
}
