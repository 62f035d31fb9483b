package bench

import (
	"math/rand/v2"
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
		call, err := workload.prepare(&batchJob{Options: o, device: device, random: rand.New(rand.NewPCG(1, 2))}, t.Context())
		if err == nil {
			err = call()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
