package posterior

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/session"
)

func TestTheSessionSeesTheChainsToTheirEnd(t *testing.T) {
	model := filepath.Join(t.TempDir(), "normal.mote")
	if err := os.WriteFile(model, []byte("param x\nx ~ normal(0, 1)"), 0o600); err != nil {
		t.Fatal(err)
	}
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var last session.Progress
	job := Job{Session: session.On(device), Output: Output{Model: model}}
	job.Progress = func(p session.Progress) { last = p }
	if _, err := job.Run(t.Context()); err != nil || last.Fraction != 1 || last.Status != "sampling" {
		t.Errorf("got %v, and lastly %+v", err, last)
	}
}
