package checkup

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

func openCPU() (kernels.Device, error) { return cpu.New(cpu.Options{Threads: 1}) }

// drifting is a device whose lane programs give results that are a little too large.
type drifting struct{ kernels.Device }

func (d drifting) RunLanes(ctx context.Context, job lanes.Job) error {
	err := d.Device.RunLanes(ctx, job)
	for i, s := range job.Streams {
		for j := 0; job.Slot(i).Written && j < len(s.Values); j++ {
			s.Values[j] *= 1 + 0x1p-50
		}
	}
	return err
}

func TestAWrongDeviceFailsAndARightOnePasses(t *testing.T) {
	openDrifting := func() (kernels.Device, error) {
		device, err := openCPU()
		return drifting{device}, err
	}
	right, wrong := drawFamily(), drawFamily()
	wrong.Name = "wrong"
	outcomes := Run(t.Context(), Suite{openCPU, []Family{right}}, Suite{openDrifting, []Family{wrong}}, Suite{openCPU, []Family{right}})
	if len(outcomes) != 2 || outcomes[0].String() != "draws: 6 passed, 0 failed" || len(outcomes[1].Failures) != len(wrong.Cases) {
		t.Errorf("got %v", outcomes)
	}
}

func TestCasesThatCannotRunDoNotPass(t *testing.T) {
	busy := func() (kernels.Device, error) { return nil, errors.New("it is busy") }
	if o := Run(t.Context(), Suite{busy, []Family{drawFamily()}})[0]; o.Passed != 0 || !strings.Contains(o.String(), "it is busy") {
		t.Errorf("with no device, got %v", o)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if o := Run(ctx, Suite{openCPU, []Family{drawFamily()}})[0]; o.String() != "draws: 0 passed, 0 failed, 3 not run" {
		t.Errorf("after an interruption, got %v", o)
	}
}
