package structured

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// The states that are not diffuse may start from their stationary distribution (Durbin and Koopman 2012, §5.6.2):
//
//	a = T·a + c,    P = T·P·Tᵀ + Q.
//
// If a function has the derivatives g by a and G by P, then with λ = Tᵀ·λ + g and Λ = Tᵀ·Λ·T + G, it has the further
// derivatives λ by c, Λ by Q, and λ·aᵀ + 2·Λ·T·P by T.

var errNotStationary = errors.New("the states that are not diffuse are not stationary: mark them as diffuse, or give an initial_covariance")

func (s *structure) findSettling() error {
	if !s.file.Stationary {
		return nil
	}
	n, _, _ := s.Dims()
	isDiffuse := func(i int) bool { return s.base.Diffuse != nil && s.base.Diffuse[i] }
	s.settling = slices.DeleteFunc(lists.Range(n), isDiffuse)
	for _, i := range s.settling {
		for j, cell := range s.file.Transition[i] {
			if isDiffuse(j) && cell != 0.0 {
				return errors.New("a stationary state cannot depend on a diffuse one")
			}
		}
	}
	for _, p := range s.varying {
		cols := len(flat(s.base, p.name)) / n
		if p.moves() && p.name != kalman.Control && slices.ContainsFunc(p.changing, func(at int) bool { return !isDiffuse(at / cols) }) {
			return errors.New("a stationary state's move cannot vary with time: give an initial_covariance")
		}
	}
	return nil
}

func square(values []float64) *mat.Dense {
	n := int(math.Sqrt(float64(len(values))))
	return mat.NewDense(n, n, values)
}

// block returns the rows and columns of the stationary states.
func (s *structure) block(values []float64) *mat.Dense {
	n, _, _ := s.Dims()
	var picked []float64
	for _, i := range s.settling {
		picked = append(picked, lists.Pick(values[i*n:], s.settling)...)
	}
	return square(picked)
}

func (s *structure) addBlock(dst []float64, block mat.Matrix) {
	n, _, _ := s.Dims()
	for a, i := range s.settling {
		for b, j := range s.settling {
			dst[i*n+j] += block.At(a, b)
		}
	}
}

// lyapunov returns Σ Tᵏ·Q·Tᵏᵀ by doubling, or nil if the powers of T do not fade.
func lyapunov(t, q mat.Matrix) *mat.Dense {
	const doublings, faded = 40, 1e-20
	power, sum := mat.DenseCopyOf(t), mat.DenseCopyOf(q)
	var half, term mat.Dense
	for range doublings {
		if size := mat.Norm(power, 1); size < faded {
			recur.Symmetrise(sum)
			return sum
		} else if numeric.NotFinite(size) {
			break
		}
		half.Mul(power, sum)
		term.Mul(&half, power.T())
		sum.Add(sum, &term)
		half.Mul(power, power)
		power.Copy(&half)
	}
	return nil
}

// fixedPoint returns the stationary states' x with x = T·x + c.
func (s *structure) fixedPoint(t mat.Matrix, c []float64) *mat.VecDense {
	var rest mat.Dense
	rest.Apply(func(i, j int, v float64) float64 { return float64(1-min(max(i-j, j-i), 1)) - v }, t)
	x := mat.NewVecDense(len(s.settling), nil)
	_ = x.SolveVec(&rest, mat.NewVecDense(len(s.settling), lists.Pick(c, s.settling))) // T has no eigenvalue of 1.
	return x
}

// settle gives a model its stationary start.
func (s *structure) settle(m kalman.Model) error {
	if len(s.settling) == 0 {
		return nil
	}
	t := s.block(flat(m, kalman.Transition))
	p := lyapunov(t, s.block(flat(m, kalman.ProcessNoise)))
	if p == nil {
		return errNotStationary
	}
	s.addBlock(flat(m, kalman.InitialCovariance), p)
	if m.StateOffset != nil {
		mean := s.fixedPoint(t, m.StateOffset)
		for a, i := range s.settling {
			m.InitialMean[i] = mean.AtVec(a)
		}
	}
	return nil
}

// unsettle adds the derivatives by the start to those by the parts that it comes from. Of a part that varies, the first step takes them.
func (s *structure) unsettle(m kalman.Model, by func(kalman.Part) []float64) {
	if len(s.settling) == 0 {
		return
	}
	t := s.block(flat(m, kalman.Transition))
	adjoint := lyapunov(t.T(), s.block(by(kalman.InitialCovariance)))
	if adjoint == nil { // The two sums judge a borderline case apart.
		by(kalman.Transition)[0] = math.NaN()
		return
	}
	var byT mat.Dense
	byT.Product(adjoint, t, s.block(flat(m, kalman.InitialCovariance)))
	byT.Scale(2, &byT)
	if m.StateOffset != nil {
		lambda := s.fixedPoint(t.T(), by(kalman.InitialMean))
		byT.RankOne(&byT, 1, lambda, mat.NewVecDense(len(s.settling), lists.Pick(m.InitialMean, s.settling)))
		for a, i := range s.settling {
			by(kalman.StateOffset)[i] += lambda.AtVec(a)
		}
	}
	s.addBlock(by(kalman.Transition), &byT)
	s.addBlock(by(kalman.ProcessNoise), adjoint)
}
