// Package workflow does each of mote's diffusion commands in one call, from files to files: a [TrainJob], a
// [SampleJob] or an [EvaluateJob]. For images and models in memory, use the packages diffusion and evaluate.
//
// Package session has the conventions of these calls.
// An option that is a pointer takes its default if it is nil, so that a zero can be told from no choice.
package workflow

import (
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
)

// option names a field of a call's options in a message.
type option = advice.Option

// describe names the devices of the job.
func describe(group *ranks.Group, device kernels.Device) string {
	if group.Size() == 1 {
		return device.String()
	}
	return fmt.Sprintf("%d ranks of %v", group.Size(), device)
}
