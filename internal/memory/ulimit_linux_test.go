package memory

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A child takes all the memory that Check allows under a ulimit. It must be refused in time, and not much too soon.
func TestAllocationsStopShortOfAUlimit(t *testing.T) {
	const room, piece = 400 << 20, 24 << 20
	resources := map[string]int{"VmSize:": unix.RLIMIT_AS, "VmData:": unix.RLIMIT_DATA}
	field := os.Getenv("MOTE_TEST_ULIMIT")
	if field == "" {
		for field := range resources {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
			child.Env = append(os.Environ(), "MOTE_TEST_ULIMIT="+field)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%s %v: %s", field, err, output)
			}
		}
		return
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), field)
	var kilobytes uint64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		t.Fatal(err)
	}
	limit := kilobytes<<10 + room
	if err := unix.Setrlimit(resources[field], &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second time, the first's garbage must not count
		var held [][]float64
		var err error
		for err == nil {
			var values []float64
			values, err = Floats("a piece", piece/8)
			held = append(held, values)
		}
		e, ok := errors.AsType[*TooLargeError](err)
		if !ok || !strings.Contains(e.Error(), "needs 25 MB of memory beside the") || !e.Ulimit || len(held)*piece < room/2 {
			t.Errorf("after %d pieces: %v", len(held)-1, err)
		}
		runtime.KeepAlive(held)
	}
}
