package source

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

func (l *lowering) layerNorm(k kernels.LayerNorm) {
	const warps = lineThreads / warpSize
	l.launch(layerNormKernel("layerNorm", k, numeric.CeilDiv(k.Rows, warps), warps, 1), l.in, l.out...)
}

func (l *lowering) layerNormBackward(k kernels.LayerNorm) {
	const leastRows = 4 // of a warp, which then spends little on its sums
	items, sumWords := k.ItemCount(), 2*k.Cols
	warps := min(max(l.SharedBytes/2/(4*sumWords), 1), 4)
	count := min(numeric.CeilDiv(k.Rows/items, leastRows*warps), numeric.CeilDiv(8*l.Processors, items))
	parts := l.reserve(count * items * sumWords)
	launched := layerNormKernel("layerNormGrad", k, count*items, warps, count)
	launched.sharedWords = warps * sumWords
	dx := alike(l.out[0], l.addend[0])
	l.launch(launched, append(l.in[:3:3], dx[1]), dx[0], parts)
	if wanted(l.out[1:]...) {
		l.sumParts(parts, count, items*k.Cols, items*k.Cols, l.out[1:]...)
	}
}

func layerNormKernel(function string, k kernels.LayerNorm, blocks, warps, parts int) kernel {
	const mostHeld = 40 // elements of a row, in the registers of one thread
	width := widest(4, k.Cols)
	turns := numeric.CeilDiv(k.Cols, width*warpSize)
	return kernel{
		function: function, headers: []string{"layernorm"}, blocks: blocks, threads: warps * warpSize,
		sizes: sizes{
			"Rows": k.Rows, "Cols": k.Cols, "Items": k.ItemCount(), "Epsilon": k.Epsilon, "Parts": parts,
			"Width": width, "Turns": turns, "Holds": turns*width <= mostHeld,
		},
	}
}
