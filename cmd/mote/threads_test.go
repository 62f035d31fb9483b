package main

import (
	"path/filepath"
	"runtime"
	"testing"
)

func TestThreadsLimitTheWholeProcess(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	// Whatever the command goes on to do, the limit is already set.
	if err := run(t.Context(), []string{"sample", filepath.Join(t.TempDir(), "none"), "--threads", "1"}); err == nil || runtime.GOMAXPROCS(0) != 1 {
		t.Errorf("the error is %v, and %d threads can run", err, runtime.GOMAXPROCS(0))
	}
}
