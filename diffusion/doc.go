// Package diffusion trains diffusion and flow models, and samples from them.
//
// A [Trainer] fits a [Model] to images or other examples, by a [Recipe]. A [Run] does the same
// in a folder, with checkpoints, metrics and previews, and can be resumed. [Model.Save]
// and [Load] use the folder format of diffusers' DDPMPipeline. A [Sampler] draws examples
// by a [Solver], from noise, from the pictures of an [Edit], or along a [Walk].
//
// A model has three parts: a [Network], an [Objective] and a [Codec]. All the above serve any
// of them, and [Own] opens a model whose parts are the caller's.
//
// Examples cross the API as float32 tensors with their channels first: pictures as [N,C,H,W] in [-1, 1],
// and others in their own shape and units.
package diffusion
