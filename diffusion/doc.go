// Package diffusion trains denoising diffusion models (Ho et al., 2020) and samples from them.
//
// A [Trainer] fits a [Model] to images in memory, by a [Recipe]. A [Run] does the same
// in a folder, with checkpoints, metrics and previews, and can be resumed. [Model.Save]
// and [Load] use the folder format of diffusers' DDPMPipeline. A [Sampler] draws images
// by a [Solver], from noise, from the pictures of an [Edit], or along a [Walk].
//
// Images cross the API as float32 tensors [N,C,H,W] in [-1, 1].
package diffusion
