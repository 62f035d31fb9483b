// Package evaluate says how good a diffusion model is.
//
//   - [VariationalBound] is its likelihood, in bits per dimension.
//   - A [Classifier] is trained on the real images, and a [Reference] measures how far other
//     images are from those in its features. That is not Inception FID.
//   - [Nearest] finds the training image that each sample is most like.
//
// No score means much alone. Compare it with that of as many real images that were held
// out of training, which [Matching] picks.
package evaluate

// Progress is told how much of a job is done. It may be nil.
type Progress func(done, total int)

func (p Progress) report(done, total int) {
	if p != nil {
		p(done, total)
	}
}
