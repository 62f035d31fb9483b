package diffusion

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// UnlockedError is the warning that a run's file system has no locks, as some mounts of Lustre and NFS have none.
type UnlockedError struct {
	Dir   string
	Cause error
}

func (e *UnlockedError) Error() string {
	return fmt.Sprintf("%s is unlocked, since its file system refuses locks (%v): do not resume it while it trains", e.Dir, e.Cause)
}

func (e *UnlockedError) Unwrap() error { return e.Cause }

// tryLock is a variable so that a test can refuse.
var tryLock = (*flock.Flock).TryLock

// acquire locks the run's folder, or else notes in r.unlocked that the file system cannot.
func (r *Run) acquire() error {
	// NFS gives an exclusive lock only on a file that is open for writing.
	r.lock = flock.New(r.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	locked, err := tryLock(r.lock)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return err
	}
	if err != nil {
		r.unlocked = &UnlockedError{Dir: r.dir, Cause: err}
	} else if !locked {
		return fmt.Errorf("another run is training in %s: wait for it, or train in another folder", r.dir)
	}
	return nil
}

// claim reports whether this is the first run to begin in its folder. Without a lock,
// the first is the one that creates the plan's file.
func (r *Run) claim() (first bool, err error) {
	if r.unlocked == nil {
		return !HasRun(r.dir), nil
	}
	file, err := os.OpenFile(r.path(planFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, file.Close()
}
