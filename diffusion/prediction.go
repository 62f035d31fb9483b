package diffusion

import "github.com/mote/mote/datasets"

// A network that predicts the noise must carry each pixel's noise through to its output. Until it
// does so exactly, the rest stays in its samples as speckle. One that predicts the image errs towards
// smoothness, at the price of a loose likelihood bound. docs/training.md has the measurements.
const (
	// mostPixelsForNoise is MNIST's size as it is often padded. The recipe was tuned at that scale.
	mostPixelsForNoise = 32 * 32
	// With batches of 32 digits, over half the samples are speckled after 300 steps, and few after 900.
	leastStepsForNoise = 900
	leastBatchForNoise = 32
)

// suitedPrediction is for a recipe that names none: the noise where it is learnt well, and otherwise the image.
// Where nothing clips the predicted image, or the last timestep has no signal, it is v.
func (r Recipe) suitedPrediction(data *datasets.Examples) string {
	if !data.Pictures || r.Codec != nil || r.Schedule.ZeroTerminalSNR {
		return PredictVelocity
	}
	if data.Shape[0] == 1 && data.Size() <= mostPixelsForNoise && !r.tooShortForNoise() {
		return PredictNoise
	}
	return PredictImage
}

// tooShortForNoise counts a step of a small batch as part of one. A budget of time is never
// too short, since the model must not depend on the machine's speed.
func (r Recipe) tooShortForNoise() bool {
	steps := float64(r.Budget.Steps) * min(1, float64(r.Batch)/leastBatchForNoise)
	return r.Budget.Time == 0 && steps < leastStepsForNoise
}
