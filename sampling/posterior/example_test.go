package posterior_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/posterior"
)

// The mean of four readings with unit variance.
func ExampleJob_Sample() {
	folder, err := os.MkdirTemp("", "posterior")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			panic(err)
		}
		return filepath.Join(folder, name)
	}
	fit, err := posterior.Job{
		Output: posterior.Output{Model: write("mean.mote", "param mu\ny ~ normal(mu, 1)"), Out: filepath.Join(folder, "draws.npy")},
		Data:   posterior.Data{Files: []string{write("y.json", `{"y": [1.5, 2.5, 3.5, 4.5]}`)}},
		Device: func(float64) (kernels.Device, error) { return cpu.New(cpu.Options{}) },
	}.Sample(context.Background())
	if err != nil {
		panic(err)
	}
	mu := fit.Parameters[0]
	fmt.Printf("%s = %.1f ± %.1f from %d chains\n", mu.Name, mu.Mean, mu.SD, fit.Options.Chains)
	// Output: mu = 3.0 ± 0.5 from 4 chains
}
