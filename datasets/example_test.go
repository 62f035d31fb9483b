package datasets_test

import (
	"log"
	"math"
	"os"

	"github.com/mote/mote/datasets"
)

// Two series, of which one has a missing value. With no path, the table is CSV on the writer.
func ExampleWriteResults() {
	data := datasets.NewSeries(1, []float64{1.5, math.NaN()}, []float64{4})
	layout := datasets.Layout{Offsets: data.Offsets, SeriesNames: []string{"north", "south"}}
	if err := datasets.WriteResults("", os.Stdout, layout, datasets.Result{Columns: []string{"rain"}, Values: data.Values}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// series,step,rain
	// north,0,1.5
	// north,1,
	// south,0,4
}
