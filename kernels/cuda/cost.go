package cuda

import (
	"errors"
	"math"

	"github.com/mote/mote/kernels"
)

// A job takes a card
//
//	start + compiling + numbers/bus + seconds/cores
//
// where seconds is its time on one core of a CPU, and cores is how many of those the card is worth. For lane programs that is
// bounded by the card's float64 rate, and by the lanes, since one thread of a GPU is much slower than a core with its vectors.
// Any card runs networks far faster than a CPU.
// Compiling counts even if the cache would spare it, so that a command picks the same device, and gives the same bits, each time.

// The rates are cautious estimates, and not measurements.
const (
	startSeconds          = 0.5
	laneCompileSeconds    = 2.0
	networkCompileSeconds = 16   // on one core
	busNumbers            = 5e8  // a second, from memory that is not pinned
	laneCores             = 1e-3 // that a lane is worth
	coreFloat64           = 1e11 // the card's multiply-adds a second, at its peak, that are worth a core
	// doubt is the factor by which a card must seem faster, since a job's size is a guess.
	doubt = 1.5
)

var errNoGain = errors.New("the job is too small to gain from a GPU")

// gains reports whether a card with a peak rate in float64 should end some work sooner than that many threads of a CPU.
func gains(work kernels.Work, threads int, peak float64) bool {
	compiling, cores := laneCompileSeconds, min(peak/coreFloat64, work.Lanes*laneCores)
	if work.Lanes == 0 {
		compiling, cores = networkCompileSeconds/float64(threads), math.Inf(1)
	}
	saved := work.Seconds * (1/float64(threads) - doubt/cores) // This form holds for endless work too.
	return saved > doubt*(startSeconds+compiling+work.Numbers/busNumbers)
}
