package posterior_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/session"
)

// The mean of four readings with unit variance.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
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
		Session: session.On(device),
		Output:  posterior.Output{Model: write("mean.mote", "param mu\ny ~ normal(mu, 1)"), Out: filepath.Join(folder, "draws.npy")},
		Data:    posterior.Data{Files: []string{write("y.json", `{"y": [1.5, 2.5, 3.5, 4.5]}`)}},
	}.Run(context.Background())
	if err != nil {
		panic(err)
	}
	mu := fit.Parameters[0]
	fmt.Printf("%s = %.1f ± %.1f from %d chains\n", mu.Name, mu.Mean, mu.SD, fit.Options.Chains)
	// Output: mu = 3.0 ± 0.5 from 4 chains
}
