// Package evaluate says how good a diffusion model is.
//
//   - [VariationalBound] is its likelihood, in bits per dimension.
//   - A [Classifier] is trained on the real images, and a [Reference] measures how far other
//     images are from those in its features. That is not Inception FID.
//   - [Nearest] finds the training image that each sample is most like.
//   - A [Cloud] does the last two for points, series and fields, by the energy distance.
//
// No score means much alone. Compare it with that of as many real images that were held
// out of training, which [Matching] picks.
package evaluate

// report calls a progress function that may be nil.
func report(progress func(done, total int), done, total int) {
	if progress != nil {
		progress(done, total)
	}
}
