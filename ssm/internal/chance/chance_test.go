package chance

import (
	"math"
	"testing"

	"github.com/mote/mote/internal/philox"
)

func TestCategorical(t *testing.T) {
	const draws = 200_000
	p := []float64{0, 0.5, 0.001, 0, 0.3, 0.125, 0.074, 0}
	table, random := NewCategorical(p), philox.Stream{Purpose: philox.Testing}.Rand()
	counts := make([]float64, len(p))
	for range draws {
		counts[table.Draw(random)]++
	}
	for i, x := range p {
		if math.Abs(counts[i]-draws*x) > 5*math.Sqrt(draws*x*(1-x)) {
			t.Errorf("outcome %d of probability %v came %v times", i, x, counts[i])
		}
	}
}
