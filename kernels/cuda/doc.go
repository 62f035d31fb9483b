// Package cuda is the device that runs kernels on an NVIDIA GPU of compute capability
// 7.5 or more. It needs the build tag gpu, and at run time a driver and NVRTC for CUDA 12
// or 13; without them [New] says which is missing.
//
// Kernels are CUDA C++, specialised to their sizes, compiled at first use and cached on
// disk. A program is one CUDA graph. Writes and runs return at once, and reads wait.
// A training run sends a few numbers for each image, and waits about ten times a second to read the losses.
//
// Convolutions, linear layers and attention share one implicit matrix product, on mma.sync with a ring of cp.async
// stages. Upsampling, strides and joins are in its addressing; bias and residuals are in its stores. GroupNorm,
// AdaGN and SiLU are one kernel, and so are clipping, AdamW and the moving average. There are no atomics.
//
// A lane program is a kernel with a thread for each lane, and lanes go to the card about 1 GB at a time.
// A step of a team is a few kernels, with prefix sums between.
package cuda

// Options configures a device. The zero value is the fastest.
type Options struct {
	// Float32 keeps matrix products in strict float32. Otherwise they use TF32 on cards
	// that have it, as PyTorch's convolutions do.
	Float32 bool
	// BF16 rounds the factors of matrix products to bfloat16, which is faster than TF32. Weights and sums stay in float32.
	BF16 bool
	// Card picks one of the visible GPUs, counting from 0 and going round as often as it takes.
	Card int
	// Unchecked skips the comparison with the CPU that networks and each lane program get at their first use on a card.
	Unchecked bool
}
