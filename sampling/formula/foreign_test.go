package formula

import "testing"

func TestOtherLanguagesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"for (n in 1:J) y[n] ~ normal(a, 1)": "no blocks or loops; a statement acts on whole vectors",
		"for n in range(3):":                 "no blocks or loops",
		"while (a < 1) a = 2":                "no blocks or loops",
		"if (a > 0) target += a":             "no if statement",
		"parameters {":                       "as Stan, BUGS and PyMC do",
		"transformed data {":                 "as Stan, BUGS and PyMC do",
		"def f(x): return x":                 "no functions of your own",
		"f = function(x) x + 1":              "no functions of your own",
		"import numpy as np":                 "no imports",
		"b = [a * v for v in y]":             "no comprehensions",
		"simplex[3] p":                       "param simplex x[K]",
		"param simplex[3] p":                 "param simplex x[K]",
		"param p[3] simplex":                 "param simplex x[K]",
		"param ordered[2] c":                 "param ordered x[K]",
		"real<lower=0> s":                    "param x > 0",
		"param s<lower=0>":                   "Stan's way to write a bound",
		"param q in (0, 1)":                  "param a < x < b",
		"param q[2] in [0, 1]":               "param a < x < b",
		"mu[1] <- a":                         "BUGS's assignment",
		"a ~ dnorm(0, 1) I(0, )":             "T[low, high]",
		"a ~ dnorm(0, 0.01)":                 "precision",
		"a ~ pm.Normal(0, 1)":                "did you mean normal?",
		"target += normal_lupdf(y | a, 1)":   "write normal_lpdf",
		"y ~ normal(normal_rng(a, 1), 1)":    "random draw",
		"b = frame$y":                        "its own name",
		"model = 2 a":                        "an operator or a comma is missing",
		"b = a<-1 1":                         "an operator or a comma is missing",
	} {
		_, err := bindText("param a\n"+text, smallData)
		wantError(t, text, err, want)
	}
	if _, err := bindText("param real, simplex; for = real; model = simplex; [for, model] ~ normal(0, 1)", nil); err != nil {
		t.Errorf("the words of other languages are not free as names: %v", err)
	}
}
