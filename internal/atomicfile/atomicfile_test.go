package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oldFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weights")
	must(t, os.WriteFile(path, []byte("old"), 0o666))
	return path
}

// wantOnly checks that path holds content and is alone in its folder.
func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(got) != content || len(entries) != 1 {
		t.Errorf("got %q among %v, want only %q", got, entries, content)
	}
}

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func TestWriteReplacesWithUsualPermissions(t *testing.T) {
	path := oldFile(t)
	before, err := os.Stat(path)
	must(t, err)
	must(t, Write(path, writeNew))
	wantOnly(t, path, "new")
	after, err := os.Stat(path)
	must(t, err)
	if after.Mode() != before.Mode() {
		t.Errorf("mode %v, want %v", after.Mode(), before.Mode())
	}
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	cause := errors.New("no more weights")
	for name, test := range map[string]struct {
		write func(*File) error
		cause error
	}{
		"the caller fails": {func(*File) error { return cause }, cause},
		"the disk fails at once": {func(f *File) error {
			must(t, f.temp.Close())
			_, err := f.Write(make([]byte, 1<<20))
			return err
		}, fs.ErrClosed},
		"the disk fails on commit": {func(f *File) error {
			must(t, f.temp.Close())
			return writeNew(f)
		}, fs.ErrClosed},
	} {
		path := oldFile(t)
		err := Write(path, func(w io.Writer) error { return test.write(w.(*File)) })
		if want := "cannot write " + path + ": " + test.cause.Error(); !errors.Is(err, test.cause) || err.Error() != want {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
		wantOnly(t, path, "old")
	}
}

func TestCreateNamesAnImpossibleTarget(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing", "weights")} {
		if _, err := Create(path); err == nil || !strings.Contains(err.Error(), path+":") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestSweepRemovesWhatAKillLeaves(t *testing.T) {
	path := oldFile(t)
	f, err := Create(path)
	must(t, err)
	must(t, f.temp.Close())
	must(t, Sweep(filepath.Dir(path)))
	wantOnly(t, path, "old")
	must(t, Sweep(filepath.Join(t.TempDir(), "missing")))
}
