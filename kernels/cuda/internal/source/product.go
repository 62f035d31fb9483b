package source

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// The sizes of a tile's rows, and of the copies that fill them; see tile.cuh.
const rowBytes, chunkBytes = 128, 16

// product is some matrix products of one size; see gemm.cuh.
type product struct {
	m, n, k          int
	count            int // of products; 0 for one whose depth may be cut into parts
	aAlongK, bAlongK bool
	paired           bool // B has two lines in each word
	width            int  // of the results that a thread stores at once
}

// tiling is the size of a block's tile.
type tiling struct {
	product
	tileM, tileN int
}

func (t tiling) tiles() int { return numeric.CeilDiv(t.m, t.tileM) * numeric.CeilDiv(t.n, t.tileN) }

// linesOfB counts those of its tile in shared memory.
func (t tiling) linesOfB() int {
	if t.paired {
		return t.tileN / 2
	}
	return t.tileN
}

func (t Target) depth() int { return rowBytes / t.factorBytes() }

// leastStretch is the depth below which a part would spend most of its time on its results.
func (t Target) leastStretch() int { return 4 * t.depth() }

// tileBytes is the shared memory of some lines of a tile.
func (t Target) tileBytes(lines int, alongK bool) int {
	if !alongK {
		lines = numeric.RoundUp(lines, t.depth())
	}
	return lines * rowBytes
}

func (t Target) stageBytes(tiled tiling) int {
	return t.tileBytes(tiled.tileM, tiled.aAlongK) + t.tileBytes(tiled.linesOfB(), tiled.bAlongK)
}

// tile returns the largest tiles that waste little and leave few processors idle.
func (t Target) tile(p product) tiling {
	fit := func(n, least int) int {
		size := 128
		for size > least && 8*numeric.RoundUp(n, size) > 9*numeric.RoundUp(n, size/2) {
			size /= 2
		}
		return size
	}
	count := p.count
	if count == 0 {
		count = numeric.CeilDiv(p.k, t.leastStretch())
	}
	best := tiling{p, fit(p.m, 64), fit(p.n, 32)}
	for 8*best.tiles()*count < 7*t.Processors {
		switch {
		case best.tileM > 64 && best.tileM >= best.tileN:
			best.tileM /= 2
		case best.tileN > 32:
			best.tileN /= 2
		default:
			return best
		}
	}
	return best
}

// resident is how many blocks of a tiling a processor runs at once. Each needs two stages.
func (t Target) resident(tiled tiling) int {
	if 2*2*t.stageBytes(tiled) < t.SharedBytes {
		return 2
	}
	return 1
}

// stretch returns the depth of each part, so that the parts fill the card once.
func (t Target) stretch(tiled tiling) int {
	parts := max(t.resident(tiled)*t.Processors/tiled.tiles(), 1)
	return max(numeric.RoundUp(numeric.CeilDiv(tiled.k, parts), t.depth()), t.leastStretch())
}

// stages returns how many stages of a ring fit beside other bytes, with room for the processor's other blocks.
func (t Target) stages(stageBytes, otherBytes, resident int) int {
	const reserved = 1024 // by the driver, for each block
	return min(max(((t.SharedBytes+reserved)/resident-reserved-otherBytes)/stageBytes, 2), 6)
}

func (t Target) productKernel(function string, tiled tiling, parts int, s sizes) kernel {
	threads, resident, stageBytes := 128, t.resident(tiled), t.stageBytes(tiled)
	if resident == 1 {
		// More warps hide the waits that another block would, so long as each thread has a chunk of B to copy.
		threads = min(2*tiled.tileM, tiled.linesOfB()*rowBytes/chunkBytes)
	}
	stages := t.stages(stageBytes, 0, resident)
	return kernel{
		function: function, headers: []string{"hardware", "tile", "gemm", "conv"},
		blocks: tiled.tiles() * parts, threads: threads, sharedWords: stages * stageBytes / 4, resident: resident,
		sizes: s.with(sizes{
			"M": tiled.m, "N": tiled.n, "K": tiled.k, "TileM": tiled.tileM, "TileN": tiled.tileN, "AAlongK": tiled.aAlongK, "BAlongK": tiled.bAlongK,
			"Width": tiled.width, "Stages": stages, "StageBytes": stageBytes, "TensorCores": t.Precision != kernels.Float32, "RoundsB": false,
		}),
	}
}
