//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"gorgonia.org/cu"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// Built says whether this program was built with CUDA support.
const Built = true

const (
	oldestDriver       = 12000
	oldestArchitecture = 75
	ampere             = 80                     // the first with TF32 and bf16
	mostSharedOptIn    = cu.DeviceAttribute(97) // newer than gorgonia.org/cu's list
)

type device struct {
	verifier
	name     string
	card     cu.Device
	driver   int // the CUDA version, as 1000·major + 10·minor
	context  cu.CUContext
	stream   cu.Stream
	target   source.Target
	compiler compiler

	functions   map[string]cu.Function // by source
	modules     []cu.Module
	frozen      map[frozenKey]*frozen
	staging     []float32 // pinned
	staged      int       // words of it that copies may still be reading
	edited      []float32 // pinned too, and as long as the longest edit
	freeAtFirst int64     // bytes
	allocated   int64     // bytes
	failure     error     // of a call that has no error to return
	closed      bool

	// Lane programs have these from their first job on.
	arena *buffer
	link  *link
	held  []*held
}

// New opens a GPU, or says in one line why it cannot.
func New(options Options) (kernels.Device, error) {
	version, err := driver.Init()
	if err != nil {
		return nil, err
	}
	if version < oldestDriver {
		return nil, fmt.Errorf("the NVIDIA driver is too old: it has CUDA %d.%d, and mote needs 12.0 (driver 525)",
			version/1000, version%1000/10)
	}
	d := &device{driver: version, functions: map[string]cu.Function{}, frozen: map[frozenKey]*frozen{}}
	d.verifier = verifier{options: options, verdicts: map[string]error{}}
	architecture, err := d.identify(options)
	if err != nil {
		return nil, driver.Explain(err)
	}
	if d.compiler, err = findCompiler(version/1000, architecture); err != nil {
		return nil, err
	}
	if d.context, err = d.card.RetainPrimaryCtx(); err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", d.name, driver.Explain(err))
	}
	if err := d.do(func() (err error) {
		if d.freeAtFirst, _, err = cu.MemInfo(); err != nil {
			return err
		}
		if d.stream, err = cu.MakeStream(cu.NonBlocking); err == nil {
			d.staging, err = driver.Pinned(stagingWords)
		}
		return err
	}); err != nil {
		return nil, errors.Join(err, d.card.ReleasePrimaryCtx())
	}
	return d, nil
}

func (d *device) identify(options Options) (architecture int, err error) {
	count, err := cu.NumDevices()
	if err != nil || count == 0 {
		return 0, cmp.Or(err, driver.ErrNoDevice)
	}
	if d.card, err = cu.GetDevice(options.Card % count); err != nil {
		return 0, err
	}
	if d.name, err = d.card.Name(); err != nil {
		return 0, err
	}
	var values [4]int
	attributes := []cu.DeviceAttribute{cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor, cu.MultiprocessorCount, mostSharedOptIn}
	for i, attribute := range attributes {
		if values[i], err = d.card.Attribute(attribute); err != nil {
			return 0, err
		}
	}
	architecture = 10*values[0] + values[1]
	if architecture < oldestArchitecture {
		return 0, fmt.Errorf("the %s has compute capability %d.%d, and mote needs 7.5", d.name, values[0], values[1])
	}
	d.target = source.Target{Architecture: architecture, Processors: values[2], SharedBytes: values[3]}
	d.target.Precision, err = options.precision(d.name, architecture)
	return architecture, err
}

func (o Options) precision(card string, architecture int) (kernels.Precision, error) {
	switch {
	case o.BF16 && o.Float32:
		return 0, errors.New("products cannot be in both bf16 and strict float32")
	case o.BF16 && architecture < ampere:
		return 0, fmt.Errorf("the %s has no bf16, which needs compute capability 8.0", card)
	case o.BF16:
		return kernels.BF16, nil
	case o.Float32 || architecture < ampere:
		return kernels.Float32, nil
	}
	return kernels.TF32, nil
}

var errClosed = errors.New("the GPU device was closed")

// do calls the driver. A context is current on a thread, and a goroutine would
// otherwise move between threads.
func (d *device) do(calls func() error) error {
	if d.closed || d.failure != nil {
		return cmp.Or(d.failure, errClosed)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cu.SetCurrentContext(d.context)
	if err == nil {
		err = calls()
	}
	if code, ok := errors.AsType[driver.Error](driver.Explain(err)); ok {
		return fmt.Errorf("the GPU failed: %w", code)
	}
	return err
}

// release frees something once the GPU is done with it. The next call reports a failure.
func (d *device) release(free func() error) {
	err := d.do(func() error {
		if err := d.wait(); err != nil {
			return err
		}
		return free()
	})
	if !d.closed {
		d.failure = err
	}
}

func (d *device) wait() error {
	d.staged = 0
	return d.stream.Synchronize()
}

func (d *device) String() string {
	return fmt.Sprintf("cuda (%s, %v)", d.name, d.target.Precision)
}

func (d *device) describe() Card {
	card := Card{Precisions: []kernels.Precision{kernels.Float32}}
	if d.target.Architecture >= ampere {
		card.Precisions = append(card.Precisions, kernels.TF32, kernels.BF16)
	}
	card.Details = fmt.Sprintf("%s, sm_%d, %d processors, driver for CUDA %d.%d, NVRTC %d.%d",
		d.name, d.target.Architecture, d.target.Processors, d.driver/1000, d.driver%1000/10, d.compiler.Major, d.compiler.Minor)
	return card
}

// float64Rate is the card's most multiply-adds a second. It is zero if the driver will not say, which leaves a job on the CPU.
func (d *device) float64Rate() float64 {
	kilohertz, _ := d.card.Attribute(cu.ClockRate)
	ratio, _ := d.card.Attribute(cu.SingleToDoublePrecisionPerfRatio)
	perCycle := 128 // in float32, on each processor
	if d.target.Architecture <= ampere {
		perCycle = 64
	}
	return 1e3 * float64(kilohertz*d.target.Processors*perCycle) / float64(max(ratio, 1))
}

func (d *device) Traits() kernels.Traits {
	return kernels.Traits{Queue: 64, Width: d.target.Processors << 16, Overlap: source.Overlap, Precision: d.target.Precision}
}

func (d *device) Close() error {
	if d.closed {
		return nil
	}
	d.closeLanes()
	d.release(func() error {
		errs := []error{freePinned(&d.staging), freePinned(&d.edited), d.stream.Destroy()}
		for _, module := range d.modules {
			errs = append(errs, module.Unload())
		}
		return errors.Join(errs...)
	})
	d.closed = true
	return errors.Join(d.failure, driver.Explain(d.card.ReleasePrimaryCtx()))
}
