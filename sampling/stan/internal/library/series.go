package library

// The likelihoods of hidden Markov models and of dynamic linear ones are those of package marginal.

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/marginal"
	"github.com/mote/mote/sampling/special"
)

// atEachStep gives the elements of a matrix that does not change with time.
func atEachStep(a array) func(_, i, j lanes.Index) number {
	return func(_, i, j lanes.Index) number { return a.At(i, j) }
}

// hmmArguments checks the log-likelihoods, the transitions and the first chances, and gives the first a row for each step.
func (c *Context) hmmArguments(x []Value) []matrix {
	logs, transitions := x[0].Matrix(), x[1].Matrix()
	c.solvable(transitions, logs)
	c.solvable(transitions, x[2].Matrix())
	for i := range transitions.Rows {
		c.requireSimplex("each row of the transition matrix", transitions.Row(i))
	}
	c.requireSimplex("the chances of the first state", x[2].X)
	return []matrix{logs.T(), transitions, inRows(x[2])}
}

func hmmOf(x []array) marginal.HMM {
	return marginal.HMM{Steps: x[0].Rows, States: x[0].Cols, LogEmission: x[0].At, Transition: atEachStep(x[1]), Start: x[2].Get}
}

func init() {
	define("real hmm_marginal(matrix, matrix, vector)", func(c *Context, x []Value) Value {
		return Number(c.scalarKernel("hmm_marginal", func(b *builder, x []array) number { return hmmOf(x).LogLikelihood(b) }, c.hmmArguments(x)...))
	})
	define("matrix hmm_hidden_state_prob(matrix, matrix, vector)", func(c *Context, x []Value) Value {
		return MatrixOf(c.kernel("hmm_hidden_state_prob", x[0].Dims[0], x[0].Dims[1], func(b *builder, x []array) array {
			return hmmOf(x).Smoothed(b).T()
		}, c.hmmArguments(x)...))
	})
	define("int[] hmm_latent_rng(matrix, matrix, vector)", func(c *Context, x []Value) Value {
		return Sequence(Int, c.randomKernel("hmm_latent", 1, x[0].Dims[1], func(b *builder, r *lanes.Random, x []array) array {
			return hmmOf(x).Draw(b, r)
		}, c.hmmArguments(x)...).X)
	})
	density("gaussian_dlm_obs", false, "matrix, matrix, matrix, vector|matrix, matrix, vector, matrix", (*Context).dynamicLinear)
}

// dynamicLinear takes y, F, G, V, W, m0 and C0. The last two are of the state a step before the first.
func (c *Context) dynamicLinear(x []Value, normalised bool) Scalar {
	y, design, transition, noise, process := x[0].Matrix(), x[1].Matrix().T(), x[2].Matrix(), x[3].Matrix(), x[4].Matrix()
	if x[3].Base == Vector {
		noise = c.scaled(&x[3], c.identity(noise.Rows), nil)
	}
	c.solvable(noise, y)
	c.solvable(noise, design)
	c.solvable(transition, design.T())
	for _, covariance := range []matrix{noise, process, x[6].Matrix()} {
		c.requireSymmetric(covariance)
		for _, variance := range c.diagonal(covariance) {
			c.Require(c.AtMost(trace.Zero, variance), "a variance must not be negative, and is %v", variance)
		}
	}
	for _, s := range y.X {
		c.Require(c.Equal(s, s), "an observation of gaussian_dlm_obs is NaN")
	}
	mean, spread := c.product(transition, x[5].Matrix()), MatrixOf(c.quadraticForm(x[6].Matrix(), transition.T()))
	covariance := c.Each([]Value{spread, x[4]}, func(x []Scalar) Scalar { return c.Add(x[0], x[1]) }).Matrix()

	log := c.scalarKernel("gaussian_dlm_obs", func(b *builder, x []array) number {
		return marginal.Kalman{
			Steps: x[0].Rows, Observed: x[0].Cols, States: x[2].Rows, Observation: x[0].At, Mean: x[5].Get, Covariance: x[6].At,
			Design: atEachStep(x[1]), Transition: atEachStep(x[2]), Noise: atEachStep(x[3]), Process: atEachStep(x[4]),
		}.LogLikelihood(b)
	}, y.T(), design, transition, noise, process, mean.T(), covariance)
	if !normalised {
		log = c.Add(log, trace.Const(float64(len(y.X))*special.LogSqrt2Pi))
	}
	return ifKept(kept(normalised, x...), log)
}
