// Package examples gives the benchmarks the formulas in this folder that they time.
package examples

import _ "embed" // for the files below

// Two of posteriordb's models, and one for a particle filter.
var (
	//go:embed eight_schools.mote
	EightSchools string
	//go:embed kidiq.mote
	Kidiq string
	//go:embed volatility.mote
	Volatility string
)
