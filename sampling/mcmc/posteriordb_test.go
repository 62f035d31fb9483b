package mcmc

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/sampling/formula"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestPosteriordbWithDefaultSettings(t *testing.T) {
	if os.Getenv("MOTE_DATA") == "" {
		t.Skip("MOTE_DATA names no folder")
	}
	folder := filepath.Join(os.Getenv("MOTE_DATA"), "posteriordb")
	for _, name := range []string{"eight_schools", "kidiq", "sblrc", "arK", "low_dim_gauss_mix"} {
		f := must(formula.Load("../../examples/" + name + ".mote"))
		model := must(f.Bind(must(tables.ReadVariables(t.Context(), filepath.Join(folder, name+".data.json"), f.Needs()))))
		var reference struct {
			Params []struct {
				Name     string
				Mean, SD float64
			}
		}
		text := must(os.ReadFile(must(filepath.Glob(filepath.Join(folder, name+"-*.reference.json")))[0]))
		if err := json.Unmarshal(text, &reference); err != nil || len(reference.Params) < 3 {
			t.Fatal(name, err)
		}
		for seed, chains := range []int{4, 4, 32} {
			r := sample(t, model, Options{Seed: uint64(seed), Chains: chains})
			for _, want := range reference.Params {
				got := r.Parameters[slices.Index(r.Names, want.Name)]
				meanError := math.Hypot(got.MCSE, want.SD/100) // the reference has one too
				if !(math.Abs(got.Mean-want.Mean) < 4*meanError && math.Abs(got.SD/want.SD-1) < 0.1 && got.Rhat < 1.01 && got.ESSBulk > 250*float64(chains)) {
					t.Errorf("%s, seed %d: got %+v, want %+v", name, seed, got, want)
				}
			}
		}
	}
}
