package structured

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/mote/mote/ssm/kalman"
)

// In continuous time a level and a slope are Brownian motions, of variances q and r in each unit of time. Over a time h,
// exactly (Harvey 1989, §9.2),
//
//	T = [1 h]    Q = [q·h + r·h³/3   r·h²/2]
//	    [0 1]        [r·h²/2         r·h   ]
//
// The level preset has no slope, and the velocity preset has q = 0 and one r for all the columns.

// Continuous is [kalman.Presets] for rows at any times. The data's one input is dt, of which unit is one unit of the model's time.
func Continuous(name string, data kalman.Data, unit float64, pool bool) ([]Model, error) {
	starts, _, err := kalman.Presets(name, kalman.Data{Series: data.Series}, pool)
	if err != nil {
		return nil, err
	}
	gaps := slices.DeleteFunc(slices.Clone(data.Inputs.Values), func(dt float64) bool { return !(dt > 0) })
	slices.Sort(gaps)
	usual, h := 1.0, "dt"
	if len(gaps) > 0 {
		usual = gaps[len(gaps)/2] / cmp.Or(unit, 1)
	}
	if cmp.Or(unit, 1) != 1 {
		h = fmt.Sprintf("(dt / %g)", unit)
	}
	models, known := make([]Model, len(starts)), new(sync.Map)
	for i, start := range starts {
		if models[i], err = continuous(name, start, h, usual).model(known); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// continuous takes its variances from a preset whose step is the usual time between rows.
func continuous(name string, start kalman.Model, h string, usual float64) file {
	n, d, _ := start.Dims()
	f := file{States: start.States, Diffuse: true,
		Transition: zeros(n, n), Observation: zeros(d, n), ProcessNoise: zeros(n, n), ObservationNoise: zeros(d, d)}
	for i := range d {
		suffix := ""
		if d > 1 {
			suffix = fmt.Sprint("_", i+1)
		}
		f.Transition[i][i], f.Observation[i][i] = 1.0, 1.0
		f.ObservationNoise[i][i] = f.variance("noise"+suffix, start.ObservationNoise.At(i, i))
		level := ""
		if name != kalman.ConstantVelocity {
			level = f.variance("level"+suffix, start.ProcessNoise.At(i, i)/usual) + " * " + h
			f.ProcessNoise[i][i], level = level, level+" + "
		}
		if n == d {
			continue
		}
		j, rate := i+d, "slope"+suffix
		if name == kalman.ConstantVelocity {
			rate = "acceleration"
		}
		rate = f.variance(rate, start.ProcessNoise.At(j, j)/(usual*usual*usual)) + " * " + h
		f.Transition[i][j], f.Transition[j][j] = h, 1.0
		f.ProcessNoise[i][i], f.ProcessNoise[i][j] = level+rate+"^3 / 3", rate+"^2 / 2"
		f.ProcessNoise[j][i], f.ProcessNoise[j][j] = rate+"^2 / 2", rate
	}
	return f
}

// variance declares a parameter that cannot be negative, unless the file has it, and returns its name.
func (f *file) variance(of string, value float64) string {
	name := "variance_" + of
	if !slices.ContainsFunc(f.Parameters, func(p Parameter) bool { return p.Name == name }) {
		f.Parameters = append(f.Parameters, Parameter{Name: name, Value: value, Lower: new(0.0)})
	}
	return name
}
