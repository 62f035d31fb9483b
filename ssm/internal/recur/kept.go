package recur

import (
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

// Keep leaves on the device the data of a fit, which all its jobs read, until release is called.
func Keep(device lanes.Runner, data datasets.Series) (release func()) {
	release, err := lanes.Keep(device, data.Values)
	if err != nil {
		return func() {} // The caller keeps it already, or there is no room and each job copies its part.
	}
	return release
}

// Mend lets plain Go change some series of results that the device may be keeping.
func Mend(device lanes.Runner, results []datasets.Series, series []int, change func() error) error {
	move := func(way func(lanes.Runner, []float64) error) error {
		for _, s := range results {
			for i := 0; i < len(series) && s.Values != nil; i++ {
				if err := way(device, s.At(series[i])); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := move(lanes.Fetch); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return move(lanes.Send)
}

// Failures returns the series that have failed.
func Failures(s ssm.Scores) (series []int) {
	for i, f := range s.Failures {
		if f != nil {
			series = append(series, i)
		}
	}
	return series
}
