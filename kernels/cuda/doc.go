// Package cuda is the device that runs kernels on an NVIDIA GPU of compute capability
// 7.5 or more. It needs the build tag gpu, and at run time a driver and NVRTC for CUDA 12
// or 13; without them [New] says which is missing.
//
// Kernels are CUDA C++, specialised to their sizes, compiled at first use and cached on
// disk. A program is one CUDA graph, in which kernels that touch no common memory run side by side. Writes and runs
// return at once, and reads wait. A training run sends a few numbers for each image, and waits about ten times a second
// to read the losses.
//
// Convolutions, linear layers and attention share one matrix product, on mma.sync with a ring of cp.async stages.
// One launch first packs all the weights into the precision and order that products read; stored weights are packed
// only once, and keep their 16 bits. Strides and joins are in a
// product's addressing, and its sums start from the bias and the residual. Attention never stores its scores. GroupNorm,
// AdaGN and SiLU are one kernel, and so are clipping, AdamW and the moving average. No sum uses atomics.
//
// A lane program is one kernel with the time loop inside. Its words lie in registers, or interleaved in a buffer,
// and a warp moves its rows through shared memory.
// A team is a block, or several that meet at a counter. A job goes to the card in chunks, whose copies overlap the computing.
package cuda

// Options configures a device. The zero value suits most work.
type Options struct {
	// Float32 keeps matrix products in strict float32. Otherwise they use TF32 on cards
	// that have it, as PyTorch's convolutions do.
	Float32 bool
	// BF16 rounds the factors of matrix products, and the tensors between layers, to bfloat16. Weights, their gradients
	// and sums stay in float32.
	BF16 bool
	// Card picks one of the visible GPUs, counting from 0 and going round as often as it takes.
	Card int
	// Unchecked skips the comparison with the CPU that networks and each lane program get at their first use on a card.
	Unchecked bool
}
