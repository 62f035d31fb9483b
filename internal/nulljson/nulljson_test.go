package nulljson

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
)

type inner struct{ Mean, Hidden float64 }

type summary struct {
	inner
	Hidden  string
	Error   float32         `json:"error"`
	Bounds  [2]float64      `json:"bounds"`
	ByChain map[int]float64 `json:"by_chain"`
	Notes   []string        `json:"notes,omitempty"`
	Steps   int             `json:",omitzero"`
	Skipped int             `json:"-"`
	Next    *summary
	When    time.Time
	Any     any
	private int
}

func TestFiniteValuesAreAsEncodingJSONWritesThem(t *testing.T) {
	value := summary{inner{1.5, 2}, "<a>", 0.1, [2]float64{-1, 1e30}, map[int]float64{2: 1, 1: 3}, []string{}, 0, 4,
		&summary{Notes: []string{"b"}, Steps: 2}, time.Unix(86400, 0).UTC(), []any{1, nil, []byte("c")}, 5}
	want, _ := json.Marshal(value)
	if got, err := Marshal(value); err != nil || string(got) != string(want) {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

type estimate struct {
	Value      float64
	Parts      map[string][]float32
	Covariance *mat.Dense
}

func (e estimate) MarshalJSON() ([]byte, error) { return Struct(e) }

func TestOtherNumbersAreNull(t *testing.T) {
	value := estimate{math.NaN(), map[string][]float32{"x": {1, float32(math.Inf(-1))}}, mat.NewDense(2, 2, []float64{1, 2, math.Inf(1), 4})}
	const want = `[{"Value":null,"Parts":{"x":[1,null]},"Covariance":[[1,2],[null,4]]}]`
	if got, err := json.Marshal([]estimate{value}); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

type fit struct {
	estimate
	*inner
	Value  string
	Absent *mat.Dense
	Steps  int `json:"steps,omitzero"`
}

func (f fit) MarshalJSON() ([]byte, error) { return Struct(f) }

func TestEmbeddedResultsAreFlattened(t *testing.T) {
	const want = `{"Parts":null,"Covariance":[[1]],"Value":"own","Absent":null}`
	got, err := json.Marshal(fit{estimate: estimate{Covariance: mat.NewDense(1, 1, []float64{1})}, Value: "own"})
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
