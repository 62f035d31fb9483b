package diffusion

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestARunTrainsWhereThereAreNoLocks(t *testing.T) {
	defer func() { tryLock = (*flock.Flock).TryLock }()
	for _, cause := range []error{syscall.ENOSYS, syscall.ENOLCK} {
		tryLock = func(*flock.Flock) (bool, error) { return false, cause }
		dir := t.TempDir()
		run := must(CreateRun(dir, Source{}, tinyRecipe(2)))
		if _, err := CreateRun(dir, Source{}, tinyRecipe(2)); !errors.Is(err, ErrRunExists) || !HasRun(dir) {
			t.Errorf("a rival got %v", err)
		}
		var warnings []error
		summary, err := train(t, run, -1, TrainOptions{Warn: func(w error) { warnings = append(warnings, w) }})
		if check(t, err); summary.Steps != 2 || len(warnings) != 1 || !errors.Is(warnings[0], cause) {
			t.Errorf("it took %d steps, with the warnings %v", summary.Steps, warnings)
		}
		check(t, must(OpenRun(dir)).Close())
	}
}

// NFS refuses an exclusive lock on a file that is open only for reading.
func TestTheLockIsOpenForWriting(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	run := must(CreateRun(dir, Source{}, tinyRecipe(1)))
	defer func() { check(t, run.Close()) }()
	for _, descriptor := range must(filepath.Glob("/proc/self/fd/*")) {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, dir) {
			if mode := must(os.Lstat(descriptor)).Mode(); mode&0o200 == 0 {
				t.Errorf("%s is open as %v", path, mode)
			}
			return
		}
	}
	t.Skip("this system does not list open files")
}

func TestAPictureNeverEndsARun(t *testing.T) {
	dir := t.TempDir()
	run := must(CreateRun(dir, Source{}, tinyRecipe(2)))
	for _, name := range []string{lossFile, samplesFile} {
		check(t, os.Mkdir(filepath.Join(dir, name), 0o777))
	}
	pictures := 0
	summary, err := train(t, run, -1, TrainOptions{SaveEvery: 1, Warn: func(w error) {
		if _, ok := errors.AsType[*PictureError](w); ok {
			pictures++
		}
	}})
	if check(t, err); summary.Steps != 2 || pictures < 2 {
		t.Errorf("it took %d steps, and warned of %d pictures", summary.Steps, pictures)
	}
}
