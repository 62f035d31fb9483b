package cpu

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// A panel of a product's right side has this many columns. With panelDepth rows it stays in the L1 cache, and with deepest in the L2.
const panelWidth, panelDepth, deepest = 64, 128, 1280

// matrix is the start of a row-major matrix, and the distance between its rows.
type matrix struct {
	simd.Addr
	stride int
}

func (m matrix) from(row, col int) matrix { return matrix{m.Plus(row*m.stride + col), m.stride} }

// product is y = addend + a·b + bias, where y is rows by cols.
type product struct {
	rows, cols, depth int
	a, b, y           matrix
	transposeA        bool
	paired            bool // the words of a and b are pairs of bf16, and depth counts words
	addend, bias      simd.Addr
	// ahead is fetched from memory meanwhile: a product has bandwidth to spare.
	ahead [2]region
}

// region is memory that will be needed soon.
type region struct {
	start simd.Addr
	words int
}

// region returns some whole rows of m.
func (m matrix) region(rows span) region {
	if m.Addr == 0 {
		return region{}
	}
	return region{m.from(rows.first, 0).Addr, rows.len * m.stride}
}

// piece returns the i-th of n equal parts of r.
func (r region) piece(i, n int) region {
	s := share(r.words, 1, n, i)
	return region{r.start.Plus(s.first), s.len}
}

// pace returns the bytes to prefetch in each step so as to cover r, but at most a cache line.
func (r region) pace(steps int) int { return min(numeric.CeilDiv(4*r.words, steps), 4*simd.Slack) }

// steps returns about how often the inner loop of one product runs.
func (c *compiler) steps(g *simd.Gemm) int {
	vectors := numeric.CeilDiv(g.Cols, c.Lanes)
	widest := min(vectors, len(c.BlockRows))
	return numeric.CeilDiv(vectors, widest) * numeric.CeilDiv(g.Rows, c.BlockRows[widest-1]) * g.Depth
}

// gemm returns the primitive's arguments, with nothing to prefetch.
func (p product) gemm() simd.Gemm {
	g := simd.Gemm{
		Rows: p.rows, Cols: p.cols, Depth: p.depth, Count: 1,
		A: p.a.Addr, ARow: p.a.stride, ACol: 1, B: p.b.Addr, BRow: p.b.stride, C: p.y.Addr, CRow: p.y.stride,
		Addend: p.addend, Bias: p.bias, Soon: p.b.Addr, Later: p.b.Addr,
	}
	if p.transposeA {
		g.ARow, g.ACol = g.ACol, g.ARow
	}
	return g
}

func (c *compiler) multiply(p product) {
	g, gemm := p.gemm(), c.Gemm
	if p.paired {
		gemm = c.PairGemm
	}
	for i, depth := range (span{0, p.depth}).pieces(deepest) {
		piece := g
		piece.Depth, piece.A, piece.B = depth.len, g.A.Plus(depth.first*g.ACol), g.B.Plus(depth.first*g.BRow)
		if depth.end() < p.depth {
			piece.Bias = 0
		}
		if r := p.ahead[0].piece(i, numeric.CeilDiv(p.depth, deepest)); r.words > 0 {
			piece.Soon, piece.SoonBytes = r.start, r.pace(c.steps(&piece))
		}
		if r := p.ahead[1].piece(i, numeric.CeilDiv(p.depth, deepest)); r.words > 0 {
			piece.Later, piece.LaterBytes = r.start, r.pace(c.steps(&piece))
		}
		gemm(piece)
		g.Addend = g.C
	}
}

// transpose copies src, which is rows by cols, to dst.
func (c *compiler) transpose(dst, src matrix, rows, cols int) {
	c.Transpose(simd.Transpose{Rows: rows, Cols: cols, X: src.Addr, XBytes: 4 * src.stride, Y: dst.Addr, YRow: dst.stride})
}

// assign copies src to dst, or zeros if src is absent.
func assign(dst, src matrix, rows, cols int) {
	if dst.stride == cols && src.stride == cols {
		rows, cols = 1, rows*cols
	}
	for row := 0; row < rows && dst != src; row++ {
		to := dst.from(row, 0).Floats(cols)
		if src.Addr == 0 {
			clear(to)
		} else {
			copy(to, src.from(row, 0).Floats(cols))
		}
	}
}

// addendUnless returns a product's own result as its addend, except at the first term of a sum.
func addendUnless(first bool, result simd.Addr) simd.Addr {
	if first {
		return 0
	}
	return result
}
