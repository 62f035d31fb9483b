package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/qmc"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
	"github.com/mote/mote/ssm/particle"
)

// Each of these prepares its model and data, and returns the call to time, which allocates its results.
var batchWorkloads = map[string]struct {
	batch, length, size, largest int
	stores                       bool // its data and its result each hold at most batch × length × size numbers
	prepare                      func(*batchJob, context.Context) (func() error, error)
}{
	"hmm_smooth":         {1024, 1000, 16, hmm.MaxStates, true, (*batchJob).hmmSmooth},
	"hmm_viterbi":        {1024, 1000, 16, hmm.MaxStates, true, (*batchJob).hmmViterbi},
	"hmm_fit":            {1024, 1000, 16, hmm.MaxStates, true, (*batchJob).hmmFit},
	"kalman":             {1024, 1000, 4, kalman.MaxSize, true, (*batchJob).kalmanFilter},
	"kalman_dense":       {1024, 1000, 8, kalman.MaxSize, true, (*batchJob).kalmanDense},
	"stationary":         {1, 1, 1000, markov.MaxStates, false, (*batchJob).stationary},
	"kalman_arma":        {1, 1000, 26, kalman.MaxSize, true, (*batchJob).kalmanARMA},
	"draw":               {1, 10_000_000, 1, 1, true, (*batchJob).draw},
	"metropolis":         {1024, 2000, 10, math.MaxInt, false, (*batchJob).metropolis},
	"nuts":               {4, 1000, 0, 0, false, (*batchJob).nuts},
	"nuts_eight_schools": {4, 1000, 0, 0, false, (*batchJob).eightSchools},
	"nuts_kidiq":         {4, 1000, 0, 0, false, (*batchJob).kidiq},
	"diagnose":           {10_000, 1000, 10, math.MaxInt, true, (*batchJob).diagnose},
	"particle":           {16, 200, 8192, particle.MaxParticles, false, (*batchJob).particleFilter},
	"integrate_plain":    {1, 1 << 22, 8, qmc.MaxDim, false, integrating(integrate.Plain)},
	"integrate_sobol":    {1, 1 << 22, 8, qmc.MaxDim, false, integrating(integrate.Sobol)},
	"sobol":              {1, 1 << 20, 32, qmc.MaxDim, true, (*batchJob).sobol},
}

type batchJob struct {
	Options
	device    kernels.Device
	drawn     uint64        // the count of uniform draws so far
	effective []float64     // draws, of each call of NUTS
	least     time.Duration // see [timer]

	rows []*[]float64 // the data and results that Memory applies to

	// answer sums up the latest result. It runs after the timing, and may set errors.
	answer func() []float64
	errors []float64
}

// uniform returns the next draw of SplitMix64 (Steele, Lea and Flood 2014), which is short enough
// for the peers to repeat, so that both sides get the same data.
func (j *batchJob) uniform() float64 {
	j.drawn++
	x := (j.Seed<<40 + j.drawn) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return (float64((x^x>>31)>>12) + 0.5) / (1 << 52)
}

func (j *batchJob) normal() float64 { return distuv.UnitNormal.Quantile(j.uniform()) }

// digest returns the mean of each array, and then its elements at eight even distances.
func digest(arrays ...[]float64) (numbers []float64) {
	for _, values := range arrays {
		numbers = append(numbers, stat.Mean(values, nil))
		for i := range 8 {
			numbers = append(numbers, values[i*(len(values)-1)/7])
		}
	}
	return numbers
}

// hold pins or keeps the rows, once a first call has given the results their memory.
func (j *batchJob) hold(call func() error) (release func(), err error) {
	var releases []func()
	release = func() {
		for _, one := range releases {
			one()
		}
	}
	if err := advice.CheckChoice("the memory", j.Memory, Pageable, Pinned, Kept, ""); err != nil {
		return release, err
	}
	hold := map[Memory]func(lanes.Runner, []float64) (func(), error){Pinned: lanes.Pin, Kept: lanes.Keep}[j.Memory]
	if hold == nil || j.rows == nil {
		return release, nil
	}
	if err := call(); err != nil {
		return release, err
	}
	for _, values := range j.rows {
		one, err := hold(j.device, *values)
		if err != nil {
			return release, err
		}
		releases = append(releases, one)
	}
	return release, nil
}

func runBatch(ctx context.Context, device kernels.Device, name string, o Options) (Result, error) {
	workload := batchWorkloads[name]
	o.Batch, o.Length, o.Size = cmp.Or(o.Batch, workload.batch), cmp.Or(o.Length, workload.length), cmp.Or(o.Size, workload.size)
	j := &batchJob{Options: o, device: device}
	if workload.largest > 0 && o.Size > workload.largest {
		return Result{}, fmt.Errorf("%s takes a size of at most %d, not %d", name, workload.largest, o.Size)
	}
	bytes := min(16*float64(o.Batch)*float64(o.Length)*float64(o.Size), 1<<62)
	if err := memory.Check("the workload "+name, int64(bytes)); err != nil && workload.stores {
		return Result{}, err
	}
	call, err := workload.prepare(j, ctx)
	if err != nil {
		return Result{}, err
	}
	release, err := j.hold(call)
	defer release()
	if err != nil {
		return Result{}, err
	}
	t := timer{least: j.least}
	for t.lap(1) == nil {
		j.answer = nil // so that the last result can be collected
		if err := call(); err != nil {
			return Result{}, err
		}
	}
	for _, values := range j.rows {
		if err := lanes.Fetch(device, *values); err != nil {
			return Result{}, err
		}
	}
	r := Result{Workload: name, Device: device.String(), Seconds: t.median(), Batch: j.Batch, Length: j.Length, Size: j.Size}
	r.Answer = j.answer()
	r.Errors = j.errors
	if j.effective != nil {
		r.ESSPerSecond = median(j.effective) / r.Seconds
	}
	return r, nil
}
