package latent

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/config"
)

// A scheduler of diffusers is a schedule, a solver and a grid in one. This file takes them apart, and gives each solver
// the levels that its class there visits. σ is the ratio of noise to signal.

// scheduler is a pipeline's scheduler_config.json.
type scheduler struct {
	diffusion.Schedule `json:"-"`
	solverKeys
	class string
}

// solverKeys are those that a [diffusion.Schedule] ignores. One that is absent has the default of the class that is in use.
type solverKeys struct {
	Spacing       diffusion.Spacing `json:"timestep_spacing"`
	AlphaToOne    *bool             `json:"set_alpha_to_one"`
	Clips         bool              `json:"clip_sample"`
	Karras        bool              `json:"use_karras_sigmas"`
	Exponential   bool              `json:"use_exponential_sigmas"`
	LuLambdas     bool              `json:"use_lu_lambdas"`
	BetaSigmas    bool              `json:"use_beta_sigmas"`
	Order         int               `json:"solver_order"`
	Algorithm     string            `json:"algorithm_type"`
	SolverType    string            `json:"solver_type"`
	FinalSigmas   string            `json:"final_sigmas_type"`
	Interpolation string            `json:"interpolation_type"`
	SkipsPRK      bool              `json:"skip_prk_steps"`
	LowersOrder   bool              `json:"lower_order_final"`
	PredictsX0    bool              `json:"predict_x0"`
	Uncorrected   []int             `json:"disable_corrector"`
	LeastSigma    float64           `json:"sigma_min"`
	MostSigma     float64           `json:"sigma_max"`
	TeacherSteps  int               `json:"original_inference_steps"`
}

// methods has the solver of each class that mote implements.
var methods = map[string]diffusion.Method{
	"PNDMScheduler":                   diffusion.PNDM,
	"DDIMScheduler":                   diffusion.DDIM,
	"DDPMScheduler":                   diffusion.DDPM,
	"EulerDiscreteScheduler":          diffusion.Euler,
	"EulerAncestralDiscreteScheduler": diffusion.EulerAncestral,
	"HeunDiscreteScheduler":           diffusion.Heun,
	"DPMSolverMultistepScheduler":     diffusion.DPM,
	"UniPCMultistepScheduler":         diffusion.UniPC,
	"LCMScheduler":                    diffusion.LCM,
}

func (i index) parseScheduler(data []byte) (s scheduler, err error) {
	s.class, s.solverKeys = i.classes["scheduler"], solverKeys{LowersOrder: true, PredictsX0: true, TeacherSteps: 50}
	if s.Schedule, err = diffusion.ParseSchedule(data); err != nil {
		return s, err
	}
	if err := config.Peek(data, &s.solverKeys); err != nil {
		return s, err
	}
	if i.family() == plainFamily { // That class overrules these, since early configs had them wrong.
		s.StepsOffset, s.Clips = 1, false
	}
	if s.Variance == diffusion.LearntVariance {
		return s, fmt.Errorf("variance_type: mote does not implement %s in a latent pipeline", s.Variance)
	}
	if s.method() == diffusion.LCM {
		err = advice.CheckRange("original_inference_steps", s.TeacherSteps, 1, s.Timesteps)
	}
	s.TeacherSteps = min(max(s.TeacherSteps, 1), s.Timesteps)
	return s, cmp.Or(err, advice.CheckChoice("timestep_spacing", s.Spacing, diffusion.Leading, diffusion.Trailing, diffusion.Linspace, ""))
}

// method returns the scheduler's own, or DPM-Solver++ in place of one that mote lacks.
func (s scheduler) method() diffusion.Method { return cmp.Or(methods[s.class], diffusion.DPM) }

// lacking names what mote does not implement of the scheduler's solver, if anything. Any solver can sample the same model.
func (s scheduler) lacking() string {
	m := s.method()
	switch {
	case methods[s.class] == "":
		return fmt.Sprintf("%.60s", s.class)
	case m == diffusion.PNDM && !s.SkipsPRK:
		return "Runge-Kutta steps (skip_prk_steps: false)"
	case m == diffusion.DPM && !slices.Contains([]string{"", "deis", "dpmsolver++", "sde-dpmsolver++"}, s.Algorithm):
		return fmt.Sprintf("algorithm_type %.40q", s.Algorithm)
	case m == diffusion.DPM && s.SolverType == "heun" || m == diffusion.UniPC && s.SolverType == "bh1":
		return "solver_type " + s.SolverType
	case m == diffusion.UniPC && (!s.LowersOrder || !s.PredictsX0 || len(s.Uncorrected) > 0):
		return "choice of lower_order_final, predict_x0 or disable_corrector"
	case (s.LeastSigma != 0 || s.MostSigma != 0) && (s.Karras || s.Exponential) && heedsSigmaKeys(m):
		return "sigma_min and sigma_max"
	case s.BetaSigmas && heedsSigmaKeys(m):
		return "use_beta_sigmas"
	case s.FinalSigmas == "sigma_min" && heedsSigmaKeys(m):
		return "final_sigmas_type sigma_min"
	case s.Interpolation == "log_linear" && m == diffusion.Euler:
		return "interpolation_type log_linear"
	}
	return ""
}

// inSigmas reports whether a method's class scales x by 1/α, and takes timesteps that are not whole.
func inSigmas(m diffusion.Method) bool {
	return m == diffusion.Euler || m == diffusion.EulerAncestral || m == diffusion.Heun
}

func multistep(m diffusion.Method) bool { return m == diffusion.DPM || m == diffusion.UniPC }

// heedsSigmaKeys reports whether a method's class has use_karras_sigmas and its like.
func heedsSigmaKeys(m diffusion.Method) bool {
	return multistep(m) || m == diffusion.Euler || m == diffusion.Heun
}

// timestepSpacing returns the config's, or else that of a method's class.
func (s scheduler) timestepSpacing(m diffusion.Method) diffusion.Spacing {
	if inSigmas(m) || multistep(m) {
		return cmp.Or(s.Spacing, diffusion.Linspace)
	}
	return cmp.Or(s.Spacing, diffusion.Leading)
}

// resolve fills in a solver that has its method and its steps, as from_config would.
func (s scheduler) resolve(solver diffusion.Solver, named bool) (diffusion.Solver, error) {
	m := solver.Method
	if multistep(m) {
		solver.Order = cmp.Or(solver.Order, s.Order)
	}
	if m == diffusion.DPM && !named && s.Algorithm == "sde-dpmsolver++" {
		solver.Eta = cmp.Or(solver.Eta, 1)
	}
	switch {
	case m == diffusion.LCM && solver.Spacing != "" && solver.Spacing != diffusion.Trailing:
		return solver, fmt.Errorf("%s takes the timesteps that its model was distilled on: leave the spacing out", m)
	case m == diffusion.LCM && solver.Steps > s.TeacherSteps:
		return solver, fmt.Errorf("%s takes at most %d steps, the scheduler's original_inference_steps", m, s.TeacherSteps)
	case m == diffusion.LCM:
		solver.Spacing = diffusion.Trailing
	case solver.Spacing != "":
	case s.Karras && heedsSigmaKeys(m):
		solver.Spacing = diffusion.Karras
	case s.Exponential && heedsSigmaKeys(m) || s.LuLambdas && m == diffusion.DPM:
		solver.Spacing = diffusion.LogSNR
	default:
		solver.Spacing = s.timestepSpacing(m)
	}
	return solver.Resolve(s.Schedule)
}

// schedule returns the table as a method uses it.
func (s scheduler) schedule(m diffusion.Method) diffusion.Schedule {
	schedule := s.Schedule
	schedule.Clip = s.Clips && (m == diffusion.DDIM || m == diffusion.DDPM || m == diffusion.LCM)
	return schedule
}

// path returns the levels of a resolved solver. A picture joins it for the last share of its steps, which is the strength.
func (s scheduler) path(solver diffusion.Solver, strength float64, fromPicture bool) (*diffusion.Path, error) {
	m, alphaBars := solver.Method, s.AlphaBars()
	var levels []diffusion.Level
	switch {
	case strength == 0:
	case m == diffusion.LCM:
		levels = s.at(alphaBars, s.consistencyGrid(solver.Steps, strength))
	default:
		all, err := s.levels(solver, alphaBars)
		if err != nil {
			return nil, err
		}
		levels = all[len(all)-max(int(float64(len(all))*strength), 1):]
	}
	end := diffusion.Level{Signal: 1}
	if toOne := cmp.Or(s.AlphaToOne, new(m == diffusion.DDIM)); (m == diffusion.DDIM || m == diffusion.PNDM) && !*toOne && strength > 0 {
		end = s.LevelOf(0, alphaBars[0])
	}
	path := &diffusion.Path{Start: diffusion.Level{Noise: 1}, Levels: append(levels, end)}
	if fromPicture {
		path.Start = path.Levels[0]
	} else if inSigmas(m) && s.baseSpacing(solver) != diffusion.Leading { // These start from σ·noise, and not √(σ² + 1)·noise.
		path.Start.Noise = path.Levels[0].Noise
	}
	return path, nil
}

func ofSigmas(spacing diffusion.Spacing) bool {
	return spacing == diffusion.Karras || spacing == diffusion.LogSNR
}

// baseSpacing returns that of the timesteps, on which a grid of sigmas may build.
func (s scheduler) baseSpacing(solver diffusion.Solver) diffusion.Spacing {
	if ofSigmas(solver.Spacing) {
		return s.timestepSpacing(solver.Method)
	}
	return solver.Spacing
}

func (s scheduler) at(alphaBars []float64, timesteps []int) (levels []diffusion.Level) {
	for _, t := range timesteps {
		levels = append(levels, s.LevelOf(float64(t), alphaBars[t]))
	}
	return levels
}

// consistencyGrid picks evenly from the timesteps that the teacher took below a strength (Luo et al., 2023).
func (s scheduler) consistencyGrid(steps int, strength float64) []int {
	taught := max(int(float64(s.TeacherSteps)*strength), 1)
	grid := make([]int, min(steps, taught))
	for i := range grid {
		grid[i] = (taught-i*taught/len(grid))*(s.Timesteps/s.TeacherSteps) - 1
	}
	return grid
}

// levels returns the whole grid of a solver.
func (s scheduler) levels(solver diffusion.Solver, alphaBars []float64) ([]diffusion.Level, error) {
	if !inSigmas(solver.Method) && !multistep(solver.Method) {
		grid, err := solver.Grid(s.Schedule)
		return s.at(alphaBars, grid), err
	}
	table, base := sigmasOf(alphaBars), solver
	base.Spacing = s.baseSpacing(solver)
	grid, err := base.Grid(s.Schedule)
	if err != nil {
		return nil, err
	}
	n := len(grid)
	timesteps, sigmas := make([]float64, n), make([]float64, n)
	for i, t := range grid {
		timesteps[i] = float64(t)
		if inSigmas(solver.Method) && base.Spacing == diffusion.Linspace {
			timesteps[i] = float64((n-1-i)*(s.Timesteps-1)) / float64(max(n-1, 1))
		}
		sigmas[i] = table.at(timesteps[i])
	}
	from, to := sigmas[0], sigmas[n-1]
	if multistep(solver.Method) {
		from, to = table[len(table)-1], table[0]
	}
	levels := make([]diffusion.Level, n)
	for i := range levels {
		if ofSigmas(solver.Spacing) {
			sigmas[i] = solver.Spacing.Between(from, to, float64(i)/float64(max(n-1, 1)))
			timesteps[i] = s.rounded(solver, table.timestep(sigmas[i]))
		}
		levels[i] = s.LevelOf(timesteps[i], 1/(1+sigmas[i]*sigmas[i]))
	}
	return levels, nil
}

// rounded returns what a solver's class tells the network of a timestep.
func (s scheduler) rounded(solver diffusion.Solver, timestep float64) float64 {
	switch {
	case !multistep(solver.Method):
		return timestep
	case solver.Spacing == diffusion.LogSNR && s.Exponential:
		return math.Floor(timestep + 1e-9) // The ends are whole, but for rounding.
	}
	return math.RoundToEven(timestep)
}

// sigmas holds σ at each whole timestep.
type sigmas []float64

func sigmasOf(alphaBars []float64) (table sigmas) {
	for _, alphaBar := range alphaBars {
		alphaBar = cmp.Or(alphaBar, 0x1p-24) // A zero terminal SNR would make σ infinite.
		table = append(table, math.Sqrt((1-alphaBar)/alphaBar))
	}
	return table
}

// at interpolates linearly.
func (table sigmas) at(timestep float64) float64 {
	below := min(int(timestep), len(table)-2)
	return table[below] + (timestep-float64(below))*(table[below+1]-table[below])
}

// timestep interpolates in log σ.
func (table sigmas) timestep(sigma float64) float64 {
	below := min(max(sort.SearchFloat64s(table, sigma)-1, 0), len(table)-2)
	return float64(below) + min(max(math.Log(sigma/table[below])/math.Log(table[below+1]/table[below]), 0), 1)
}
