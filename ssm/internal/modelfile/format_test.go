package modelfile

import (
	"encoding/json"
	"testing"
)

type sample struct {
	Names  []string    `json:"names"`
	Vector []float64   `json:"vector"`
	Matrix [][]float64 `json:"matrix"`
	Flags  []bool      `json:"flags"`
}

func TestFormatPutsARowOnEachLine(t *testing.T) {
	got, err := Format(sample{[]string{"[1,2]"}, []float64{-1, 1e-30}, [][]float64{{1, 2}, {}}, []bool{true, false}})
	want := "{\n  \"names\": [\n    \"[1,2]\"\n  ],\n  \"vector\": [-1, 1e-30],\n  \"matrix\": [\n    [1, 2],\n    []\n  ],\n  \"flags\": [true, false]\n}\n"
	if err != nil || string(got) != want || !json.Valid(got) {
		t.Errorf("got %s and %v", got, err)
	}
}
