package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/hmm"
)

// This is `mote hmm smooth`, on a model and a table in memory. Set Path in place of List or Table to read a file.
func Example() {
	model, err := hmm.Parse([]byte(`{"states": ["rain", "dry"], "start": [0.5, 0.5], "transition": [[0.7, 0.3], [0.3, 0.7]],
		"emission": {"kind": "categorical", "symbols": ["none", "umbrella"], "probabilities": [[0.1, 0.9], [0.8, 0.2]]}}`))
	if err != nil {
		log.Fatal(err)
	}
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// The table's only symbol is the model's second: the two are paired by name.
	twoDays := &datasets.Table{Series: datasets.NewSeries(1, []float64{0, 0}), Symbols: []string{"umbrella"}}
	weather := analysis.HMM{
		Session: session.On(device),
		Data:    analysis.Data{Table: twoDays},
		Model:   analysis.Models[hmm.Model]{List: []hmm.Model{model}},
	}
	r, err := weather.Smooth(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.3f\n", r.States, r.Array("probabilities"))
	fmt.Printf("%.4f, %v\n", r.Scores.Total(), r.Err())
	// Output:
	// [rain dry]: [0.883 0.117 0.883 0.117]
	// -1.0455, <nil>
}
