package main

import (
	"runtime"
	"testing"
)

func TestThreadsLimitTheWholeProcess(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	if _, err := new(commandLine).parse(t.Context(), []string{"sample", "--threads", "1"}); err != nil || runtime.GOMAXPROCS(0) != 1 {
		t.Errorf("the error is %v, and %d threads can run", err, runtime.GOMAXPROCS(0))
	}
}
