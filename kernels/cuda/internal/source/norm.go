package source

import (
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// An image has only a few slabs, so a large one would leave most of the card idle. Its pixels are cut into parts.
const leastPixelsInParts, leastNormStretch, mostNormParts = 2048, 256, 128

func (l *lowering) groupNorm(k kernels.GroupNorm) {
	x := alike(l.in[:2]...)
	launched := l.normKernel("groupNorm", k, k.Pixels, x[0])
	var moments kernels.Span
	if k.Pixels >= leastPixelsInParts && launched.sizes["Holds"] == false {
		stretch := max(numeric.CeilDiv(k.Pixels, mostNormParts), leastNormStretch)
		launched = l.normKernel("groupNorm", k, stretch, x[0])
		moments = l.reserve(2 * k.Batch * k.Channels.Total() * numeric.CeilDiv(k.Pixels, stretch))
		l.launch(l.normKernel("groupMoments", k, stretch, x[0]), x, moments)
	}
	l.launch(launched, slices.Concat(x, l.in[2:], spans(moments)), l.out[0])
}

func (l *lowering) groupNormBackward(k kernels.GroupNorm) {
	channels := k.Channels.Total()
	parts := l.reserve(k.Batch * 2 * channels)
	dy, x, dx := l.in[0], alike(l.in[1:3]...), alike(l.addend[0], l.addend[1], l.out[0], l.out[1])
	l.launch(l.normKernel("groupNormGrad", k, k.Pixels, x[0], dy), slices.Concat(spans(dy), x, l.in[3:], dx[:2]), dx[2], dx[3], parts, l.out[4])
	l.sumParts(parts, k.Batch, channels, channels, l.out[2], l.out[3])
}

// normKernel is for a GroupNorm that passes over some tensors, with a block for each stretch of pixels.
// Nothing in it depends on the batch size, so no image does.
func (t Target) normKernel(function string, k kernels.GroupNorm, stretch int, tensors ...kernels.Span) kernel {
	channels, narrowest, bytes := k.Channels.Total(), 4, 0
	for _, tensor := range tensors {
		narrowest, bytes = min(narrowest, elementBytes(tensor)), bytes+elementBytes(tensor)
	}
	width := widest(chunkBytes/narrowest, k.Channels[:]...)
	// A slab is the fewest groups that fill a sector of memory, or more of a small image.
	size, leastBytes := channels/k.Groups, min(max(8<<10/k.Pixels, 32), rowBytes)
	parts := numeric.CeilDiv(k.Pixels, stretch)
	if parts > 1 {
		leastBytes = rowBytes
	}
	slab := size
	for slab < channels && (slab%width != 0 || channels%slab != 0 || slab*narrowest < leastBytes) {
		slab += size
	}
	lanes, held := slab/width, k.Pixels*slab*bytes
	threads := min(numeric.RoundUp(numeric.CeilDiv(k.Pixels, 4)*lanes, warpSize), 256)
	if parts == 1 && held > t.SharedBytes/3 {
		threads *= 2 // A processor has room for few such blocks.
	}
	rows, team := max(threads/lanes, 1), 1
	for team < warpSize && 2*team <= rows && 2*team*2*slab <= threads {
		team *= 2
	}
	columns := 4 * (7 + 2*rows) * slab
	holds := parts == 1 && width > 1 && columns+held <= t.SharedBytes
	if !holds {
		held = 0
	}
	s := sizes{
		"Pixels": k.Pixels, "In0": k.Channels[0], "In1": k.Channels[1], "GroupSize": size, "Slab": slab, "Width": width, "Rows": rows, "Team": team,
		"Epsilon": k.Epsilon, "Modulation": int(k.Modulation), "SiLU": k.SiLU, "ColumnBytes": columns, "Holds": holds, "Few": 4,
		"Parts": parts, "Stretch": stretch,
	}
	return kernel{
		function: function, headers: []string{"hardware", "groupnorm"}, sizes: s,
		blocks: k.Batch * channels / slab * parts, threads: threads, sharedWords: (columns + held) / 4, resident: max(512/threads, 1),
	}
}
