package diagnose_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/mote/mote/sampling/diagnose"
)

func ExampleAssess() {
	const chains, draws = 4, 1000
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, chains*draws)
	for i := draws; i < len(values); i++ { // the first chain stays at zero
		values[i] = random.NormFloat64()
	}
	all := tensor.New(tensor.WithShape(chains, draws, 1), tensor.WithBacking(values))
	report, err := diagnose.Assess(context.Background(), []string{"x"}, all, diagnose.Transitions{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("R-hat %.1f, effective draws %v, stuck %v\n", report.Parameters[0].Rhat, report.Parameters[0].ESSBulk, report.Stuck)
	// Output: R-hat 1.5, effective draws NaN, stuck [0]
}
