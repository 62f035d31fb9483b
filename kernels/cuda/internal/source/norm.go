package source

import "github.com/mote/mote/kernels"

func (l *lowering) groupNorm(k kernels.GroupNorm) {
	l.launch(normKernel("groupNorm", k), l.in, l.out[0])
}

func (l *lowering) groupNormBackward(k kernels.GroupNorm) {
	channels := k.Channels.Total()
	parts := l.reserve(k.Batch * 2 * channels)
	l.launch(normKernel("groupNormGrad", k), l.in, l.out[0], l.out[1], l.addend[0], l.addend[1], parts, l.out[4])
	l.sumParts(parts, k.Batch, channels, channels, l.out[2], l.out[3])
}

func (l *lowering) layerNorm(k kernels.LayerNorm) {
	l.launch(layerNormKernel("layerNorm", k, k.Rows), l.in, l.out...)
}

func (l *lowering) layerNormBackward(k kernels.LayerNorm) {
	count := min(ceilDiv(k.Rows, 4), 32*l.Processors)
	parts := l.reserve(count * 2 * k.Cols)
	l.launch(layerNormKernel("layerNormGrad", k, count), l.in[:3], l.out[0], l.addend[0], parts)
	l.sumParts(parts, count, k.Cols, k.Cols, l.out[1:]...)
}

// layerNormKernel has a warp for each part of the rows.
func layerNormKernel(function string, k kernels.LayerNorm, parts int) kernel {
	return kernel{
		function: function, headers: []string{"layernorm"}, sizes: sizes{"Rows": k.Rows, "Cols": k.Cols, "Epsilon": k.Epsilon, "Parts": parts},
		blocks: ceilDiv(parts, lineThreads/warpSize), threads: lineThreads,
	}
}

func normKernel(function string, k kernels.GroupNorm) kernel {
	// A slab is the fewest groups that fill whole 32-byte sectors, or else all of them.
	channels := k.Channels.Total()
	size := channels / k.Groups
	slab := size
	for slab < channels && (slab%8 != 0 || channels%slab != 0) {
		slab += size
	}
	width := widest(4, slab, k.Channels[0], k.Channels[1])
	threads := min(roundUp(ceilDiv(k.Pixels, 4)*slab/width, warpSize), 256)
	rows := max(threads/(slab/width), 1)
	words := (7 + 2*rows) * slab
	s := sizes{
		"Pixels": k.Pixels, "In0": k.Channels[0], "In1": k.Channels[1], "GroupSize": size, "Slab": slab, "Width": width, "Rows": rows,
		"Epsilon": k.Epsilon, "Modulation": int(k.Modulation), "SiLU": k.SiLU, "SharedWords": words,
	}
	return kernel{function: function, headers: []string{"groupnorm"}, sizes: s, blocks: k.Batch * channels / slab, threads: threads, sharedWords: words}
}
