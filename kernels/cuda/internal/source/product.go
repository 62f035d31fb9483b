package source

import "github.com/mote/mote/kernels"

// layout is how an operand of a product lies in memory.
type layout struct {
	alongK bool
	width  int // words that can be moved at once
}

// product is some matrix products of one size; see gemm.cuh.
type product struct {
	m, n, k    int
	count      int // of products; 0 for one whose depth may be cut into parts
	a, b       layout
	cWidth     int
	sumColumns bool
}

const (
	depth         = 32
	leastPartWork = 4 * depth
)

// tiling is the size of a block's tile.
type tiling struct {
	product
	tileM, tileN int
}

func (t tiling) tiles() int { return ceilDiv(t.m, t.tileM) * ceilDiv(t.n, t.tileN) }

func (t tiling) stageWords() int {
	words := func(l layout, lines int) int {
		if l.alongK {
			return lines * (depth + 4)
		}
		return depth*(lines+16) + 32
	}
	return words(t.a, t.tileM) + words(t.b, t.tileN)
}

// tile returns the largest tiles that waste little and leave no processor idle.
func (t Target) tile(p product) tiling {
	fit := func(n, least int) int {
		size := 128
		for size > least && 8*roundUp(n, size) > 9*roundUp(n, size/2) {
			size /= 2
		}
		return size
	}
	count := p.count
	if count == 0 {
		count = ceilDiv(p.k, leastPartWork)
	}
	best := tiling{p, fit(p.m, 32), fit(p.n, 16)}
	for best.tiles()*count < t.Processors || 2*4*best.stageWords() > t.SharedBytes {
		switch {
		case best.tileM > 32 && best.tileM >= best.tileN:
			best.tileM /= 2
		case best.tileN > 32:
			best.tileN /= 2
		default:
			return best
		}
	}
	return best
}

// stretch returns the depth of each part, so that there are up to two blocks for each processor.
func (t Target) stretch(tiled tiling) int {
	return max(roundUp(ceilDiv(tiled.k, max(2*t.Processors/tiled.tiles(), 1)), depth), leastPartWork)
}

func (t Target) productKernel(function, header string, tiled tiling, parts int, s sizes) kernel {
	const threads = 128
	warpsM, resident := 2, 3
	switch {
	case tiled.tileM*tiled.tileN > 128*64:
		resident = 2
	case tiled.tileM >= 4*tiled.tileN:
		warpsM = 4
	}
	// Enough stages to hide the latency of memory, with room for the processor's other blocks.
	stages := min(max(t.SharedBytes/resident/(4*tiled.stageWords()), 2), 4)
	// Asking for more blocks than shared memory holds would only cost registers.
	resident = min(resident, max(t.SharedBytes/(4*stages*tiled.stageWords()), 1))
	s = s.with(sizes{
		"M": tiled.m, "N": tiled.n, "K": tiled.k, "TileM": tiled.tileM, "TileN": tiled.tileN, "Depth": depth,
		"WarpsM": warpsM, "Stages": stages, "StageWords": tiled.stageWords(), "TF32": t.Precision != kernels.Float32, "SumColumns": tiled.sumColumns,
		"AAlongK": tiled.a.alongK, "AWidth": tiled.a.width, "BAlongK": tiled.b.alongK, "BWidth": tiled.b.width, "CWidth": tiled.cWidth,
	})
	return kernel{
		function: function, headers: []string{"hardware", "gemm", header}, sizes: s,
		blocks: tiled.tiles() * parts, threads: threads, sharedWords: stages * tiled.stageWords(), resident: resident,
	}
}
