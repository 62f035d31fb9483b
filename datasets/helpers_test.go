package datasets

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func wantPrinted(t rapid.TB, want string, got ...any) {
	t.Helper()
	if printed := strings.TrimSpace(fmt.Sprintln(got...)); printed != want {
		t.Errorf("got %s, want %s", printed, want)
	}
}

var tiny = Images{Count: 3, Height: 1, Width: 2, Channels: 1, Pixels: []byte{1, 2, 3, 4, 5, 6}, Labels: []int{3, 0, 1}, Classes: 4}
