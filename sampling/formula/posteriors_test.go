package formula

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	datafiles "github.com/mote/mote/datasets/tables"
)

const examples = "../../examples"

// exampleDensities are the examples' models in plain Go.
var exampleDensities = map[string]func(d datasets.Variables, u []float64) float64{
	"eight_schools": func(d datasets.Variables, u []float64) float64 {
		mu, tau, z := u[0], math.Exp(u[1]), u[2:]
		return logNormal(mu, 0, 5) + logCauchy(tau, 5) + u[1] + total(len(z), func(j int) float64 {
			return logNormal(z[j], 0, 1) + logNormal(d["y"].Values[j], mu+tau*z[j], d["sigma"].Values[j])
		})
	},
	"regression": func(d datasets.Variables, u []float64) float64 {
		sigma, rain := math.Exp(u[4]), d["rain"].Values
		priors := total(3, func(j int) float64 { return logNormal(u[j], 0, 10) }) + logNormal(u[3], 0, 1) - sigma + u[4]
		return priors + total(len(rain), func(i int) float64 {
			return logNormal(d["yield"].Values[i], u[int(d["farm"].Values[i])-1]+u[3]*(rain[i]-stat.Mean(rain, nil)), sigma)
		})
	},
	"kidiq": func(d datasets.Variables, u []float64) float64 {
		sigma, y := math.Exp(u[2]), d["kid_score"].Values
		return logCauchy(sigma, 2.5) + u[2] + total(len(y), func(i int) float64 { return logNormal(y[i], u[0]+u[1]*d["mom_iq"].Values[i], sigma) })
	},
	"sblrc": func(d datasets.Variables, u []float64) float64 {
		sigma, y := math.Exp(u[5]), d["y"].Values
		priors := total(5, func(k int) float64 { return logNormal(u[k], 0, 10) }) + logNormal(sigma, 0, 10) + u[5]
		return priors + total(len(y), func(i int) float64 { return logNormal(y[i], floats.Dot(d["X"].Values[5*i:][:5], u[:5]), sigma) })
	},
	"arK": func(d datasets.Variables, u []float64) float64 {
		sigma, y := math.Exp(u[6]), d["y"].Values
		priors := total(6, func(k int) float64 { return logNormal(u[k], 0, 10) }) + logCauchy(sigma, 2.5) + u[6]
		return priors + total(len(y)-5, func(i int) float64 {
			return logNormal(y[i+5], u[0]+total(5, func(k int) float64 { return u[1+k] * y[i+4-k] }), sigma)
		})
	},
	"low_dim_gauss_mix": func(d datasets.Variables, u []float64) float64 {
		mu1, mu2, s1, s2, theta, y := u[0], u[0]+math.Exp(u[1]), math.Exp(u[2]), math.Exp(u[3]), invLogit(u[4]), d["y"].Values
		priors := logNormal(mu1, 0, 2) + logNormal(mu2, 0, 2) + logNormal(s1, 0, 2) + logNormal(s2, 0, 2) + distuv.Beta{Alpha: 5, Beta: 5}.LogProb(theta)
		return priors + floats.Sum(u[1:4]) + math.Log(theta*(1-theta)) + total(len(y), func(i int) float64 {
			return math.Log(theta*math.Exp(logNormal(y[i], mu1, s1)) + (1-theta)*math.Exp(logNormal(y[i], mu2, s2)))
		})
	},
}

func checkExample(t *testing.T, name string, data datasets.Variables) {
	t.Helper()
	m := must(must(Load(filepath.Join(examples, name+".mote"))).Bind(data))
	if warnings := m.Warnings(); len(warnings) > 0 {
		t.Errorf("%s: got the warnings %q", name, warnings)
	}
	checkDensity(t, m, func(u []float64) float64 { return exampleDensities[name](data, u) })
}

func checkExampleOnFile(t *testing.T, name, path string) {
	t.Helper()
	needs := must(Load(filepath.Join(examples, name+".mote"))).Needs()
	checkExample(t, name, must(datafiles.ReadVariables(t.Context(), path, needs)))
}

func TestExamples(t *testing.T) {
	checkExampleOnFile(t, "eight_schools", examples+"/eight_schools.json")
	checkExampleOnFile(t, "regression", examples+"/regression.csv")
	x, y := vector(normals(1, rowCount)...), vector(normals(2, rowCount)...)
	for _, name := range []string{"kidiq", "sblrc", "arK", "low_dim_gauss_mix"} {
		checkExample(t, name, datasets.Variables{"mom_iq": x, "kid_score": y, "y": y, "X": matrix(rowCount, normals(3, 5*rowCount)...), "T": scalar(rowCount)})
	}
}

func TestExamplesOnPosteriorDB(t *testing.T) {
	if os.Getenv("MOTE_DATA") == "" {
		t.Skip("MOTE_DATA names no folder of published data")
	}
	for _, name := range []string{"eight_schools", "kidiq", "sblrc", "arK", "low_dim_gauss_mix"} {
		checkExampleOnFile(t, name, filepath.Join(os.Getenv("MOTE_DATA"), "posteriordb", name+".data.json"))
	}
}
