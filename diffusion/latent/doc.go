// Package latent draws pictures from Stable Diffusion's pipelines (Rombach et al., 2022), as diffusers stores them:
// versions 1, 2 and XL, with their Turbo, inpainting, latent consistency and distilled variants.
//
// [Open] reads a pipeline's configs. [Pipeline.Stream] then runs its components in turn, and frees each before the next:
//
//  1. The text encoders turn the prompts into features.
//  2. The autoencoder turns any pictures to edit into latents.
//  3. A [diffusion.Sampler] denoises the latents of all the images, by the U-Net.
//  4. The autoencoder decodes them.
//
// Weights stay in their files, as they are stored, apart from the layers that a [LoRA] changes.
// From the same noise, a pipeline draws what it does in diffusers. Its safety checker is not run.
package latent
