package simd

// The generator reads the structs of this file. A field named XRow is the distance
// between the rows of X, and XAhead that from each element to one to prefetch.

// Gemm is Count matrix products: C = Addend + A·B + Bias, summed in that order.
// Addend and Bias may be absent, and Addend may be C.
// For PairGemm each word of A and B is a [Pair], and a product of words is the dot product of their halves.
type Gemm struct {
	Rows, Cols, Depth int
	A, B, C           Addr
	Addend, Bias      Addr
	ARow, ACol        Stride // one of them is 1, so that A may be transposed
	BRow, CRow        Stride // Addend is laid out as C is

	Count               int
	ANext, BNext, CNext Stride // from one product's matrix to the next's

	// Each step of the inner loop prefetches two addresses and moves them on by some
	// bytes. Soon starts each product SoonNext after it started the last; Later runs on.
	Soon, Later           Addr
	SoonBytes, LaterBytes int
	SoonNext              Stride
}

// Pair rounds X and Z to bf16, and stores them as the low and high halves of Y's words.
// Z is laid out as X is. If it is absent, the high halves are zero.
type Pair struct {
	Rows, Cols int
	X, Z, Y    Addr
	XRow, YRow Stride
}

// Transpose copies X, which is Rows by Cols, to Y, which is Cols by Rows. X may be of 16-bit floats, and at any address.
type Transpose struct {
	Rows, Cols int
	X, Y       Addr
	XBytes     int // between its rows
	AheadBytes int // from each element to one to prefetch
	YRow       Stride
}

// Transform applies one transform of a [Scheme] to each channel of each tile.
//
// Points and taps are at X + tile·XTile + point·XPoint, and likewise for Y. Points are
// written in whole vectors. Pixels are at byte offsets from X or Y, which Pixels lists
// for one tile after another as int32; a negative offset is in the border of zeros.
type Transform struct {
	Tiles, Channels int
	X, Y            Addr
	Addend, Bias    Addr // Addend is laid out as Y is
	Pixels          Addr
	XTile, XPoint   Stride
	YTile, YPoint   Stride
	XAhead          Stride // of taps
}

// Sums adds each column of X to Sums.
type Sums struct {
	Rows, Cols int
	X, Sums    Addr
	XRow       Stride
}

// Moments adds each column's x - Center to Sums, and its square to Squares.
type Moments struct {
	Rows, Cols               int
	X, Center, Sums, Squares Addr
	XRow                     Stride
}

// Scale is y = f(A·x + B), with A and B for each column; f is SiLU or nothing.
type Scale struct {
	Rows, Cols     int
	X, Y, A, B     Addr
	XRow, YRow     Stride
	XAhead, YAhead Stride
}

// ScaleGrad stores dz = dy·f'(A·x + B), and adds each column's dz to Sums and its
// dz·(x - Center) to Products.
type ScaleGrad struct {
	Rows, Cols                   int
	X, Dy, Dz                    Addr
	A, B, Center, Sums, Products Addr
	XRow, DyRow, DzRow           Stride
	XAhead, DyAhead              Stride
}

// Blend is y = A·x + B·z + C + any Addend, with A, B and C for each column.
// Y and Addend are laid out as X is.
type Blend struct {
	Rows, Cols      int
	X, Z, Y, Addend Addr
	A, B, C         Addr
	XRow, ZRow      Stride
	YAhead          Stride
}

// Softmax takes some more rows into each column's online softmax. It brings the column's Largest and Sum
// up to date, and replaces x by exp(Scale·(x - Largest)). Scale is positive. Y holds YRows rows of sums that the earlier
// rows have weighted; they shrink as Sum does. Y is laid out as X is, and YRows may be 0.
type Softmax struct {
	Rows, Cols, YRows  int
	X, Y, Largest, Sum Addr
	XRow               Stride
	Scale              float32
}

// SoftmaxGrad turns D, the gradient of Softmax's result X, into that of its input.
// D is laid out as X is.
type SoftmaxGrad struct {
	Rows, Cols int
	X, D       Addr
	XRow       Stride
	Scale      float32
}

// LayerNorm is kernels.LayerNorm. PerColumn is 1/Cols.
type LayerNorm struct {
	Rows, Cols         int
	X, Y, Gain, Bias   Addr
	Row                Stride
	PerColumn, Epsilon float32
}

// LayerNormGrad stores any Addend plus the gradient of X in Dx, unless that is absent,
// and adds those of the gain and the bias to DGain and DBias.
type LayerNormGrad struct {
	Rows, Cols         int
	X, Dy, Dx, Addend  Addr
	Gain, DGain, DBias Addr
	Row                Stride
	PerColumn, Epsilon float32
}

// GEGLU is kernels.GEGLU. Half is the distance from a value to its gate, and between the rows of Y.
type GEGLU struct {
	Rows, Cols int
	X, Y       Addr
	Half       Stride
}

// GEGLUGrad is the backward pass of [GEGLU].
type GEGLUGrad struct {
	Rows, Cols int
	X, Dy, Dx  Addr
	Half       Stride
}

// Gate is y = x·Factors + any Addend, with a factor for each column.
type Gate struct {
	Rows, Cols            int
	X, Y, Addend, Factors Addr
	Row                   Stride
}

// GateGrad stores any Addend plus the gradient of X in Dx, and adds that of Factors to DFactors. Either may be absent.
type GateGrad struct {
	Rows, Cols        int
	X, Dy, Dx, Addend Addr
	Factors, DFactors Addr
	Row               Stride
}

// Dropout is one row of kernels.Dropout. Counters holds what the first vector hashes.
// The last four fields are the bits of integers: the key's mask, the hash's factors,
// and how many of its 2²⁴ values keep an element.
type Dropout struct {
	Len                       int
	X, Y, Counters            Addr
	Scale                     float32
	Mask, First, Second, Kept float32
}

// Unary is y = f(x), element by element.
type Unary struct {
	Len  int
	X, Y Addr
}

// Binary is y = f(x, z), element by element: x + z, or z times an activation's slope at x.
type Binary struct {
	Len     int
	X, Z, Y Addr
}

// AdamW is the update of kernels.AdamW. Rate1 and Rate2 are 1 less the betas.
type AdamW struct {
	Len                                       int
	Gradient, Weights, First, Second, Average Addr
	ClipFactor, Rate1, Rate2, Epsilon         float32
	StepSize, Correction, Shrink, AverageRate float32
}
