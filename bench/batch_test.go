package bench

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/cpu"
)

func TestEachWorkloadRunsAtOtherSizes(t *testing.T) {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Close() }()
	for name, workload := range batchWorkloads {
		if name == "nuts_kidiq" { // its data is not in the project
			continue
		}
		o := Options{Batch: 3, Length: 300, Size: 5, Model: "../examples/regression.mote", Data: "../examples/regression.csv"}
		if name == "particle" { // five particles would collapse
			o.Size = 500
		}
		job := &batchJob{Options: o, device: device}
		call, err := workload.prepare(job, t.Context())
		if err == nil {
			err = call()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if answer := job.answer(); len(answer) == 0 || slices.ContainsFunc(answer, math.IsNaN) {
			t.Errorf("%s answers %v", name, answer)
		}
	}
}
