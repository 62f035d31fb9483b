package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
)

// mpiSettings keep Open MPI to shared memory and loopback, and let it run as root and on few cores.
var mpiSettings = []string{
	"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_btl_vader_single_copy_mechanism=none",
	"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_plm=isolated", "OMPI_MCA_odls_base_sigkill_timeout=0",
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
}

// alike runs `alike RUN RUN`.
func alike(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(compareRuns(ts.MkAbs(args[0]), ts.MkAbs(args[1])))
}

// compareRuns wants two runs to differ only by rounding, in every step's metrics and in their weights.
func compareRuns(a, b string) error {
	metricsA, weightsA, errA := readRun(a)
	metricsB, weightsB, errB := readRun(b)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	if len(metricsA) != len(metricsB) {
		return fmt.Errorf("the runs have %d and %d metrics", len(metricsA), len(metricsB))
	}
	for i, want := range metricsA {
		if !(math.Abs(metricsB[i]-want) <= 1e-4*want) {
			return fmt.Errorf("metric %d is %v and %v", i, want, metricsB[i])
		}
	}
	if e := conformance.Error(weightsB, weightsA); !(e < 1e-4) {
		return fmt.Errorf("the weights differ by %.2g", e)
	}
	return nil
}

func readRun(dir string) (metrics []float64, weights []float32, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "metrics.csv"))
	if err != nil {
		return nil, nil, err
	}
	for cell := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			metrics = append(metrics, value)
		}
	}
	m, err := diffusion.Load(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range m.Weights.Params() {
		weights = append(weights, m.Weights.Get(p.Name).Float32s()...)
	}
	return metrics, weights, nil
}
