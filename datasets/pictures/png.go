package pictures

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/mote/mote/internal/parallel"
)

// image/png tries five filters on each row, on one core, which can take longer than many
// cores take to draw the picture. This takes Paeth's, and compresses strips side by side.

// Making a compressor costs far more than encoding a small image.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, 4) // it fails only for a level that does not exist
	return w
}}

// png returns the canvas as a file.
func (c *canvas) png() []byte {
	const stripBytes, zlibHeader = 1 << 18, "\x78\x01"
	size, line := c.bounds().Size(), 1+c.stride
	rows := max(stripBytes/line, 1)
	filtered, strips := make([]byte, size.Y*line), make([]bytes.Buffer, (size.Y+rows-1)/rows)
	strips[0].WriteString(zlibHeader)
	parallel.Each(len(strips), func(i int) {
		first, end := i*rows, min((i+1)*rows, size.Y)
		for y := first; y < end; y++ {
			c.filter(filtered[y*line:][:line], y)
		}
		deflate(&strips[i], filtered[first*line:end*line], end == size.Y)
	})
	strips[len(strips)-1].Write(binary.BigEndian.AppendUint32(nil, adler32.Checksum(filtered)))

	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size.X)), uint32(size.Y))
	colourType := [...]byte{1: 0, 3: 2, 4: 6}[c.Channels]
	chunks := [][]byte{[]byte("\x89PNG\r\n\x1a\n")}
	add := func(kind string, data []byte) {
		checksum := crc32.Update(crc32.ChecksumIEEE([]byte(kind)), crc32.IEEETable, data)
		chunks = append(chunks, binary.BigEndian.AppendUint32(nil, uint32(len(data))), []byte(kind), data, binary.BigEndian.AppendUint32(nil, checksum))
	}
	add("IHDR", append(header, 8, colourType, 0, 0, 0))
	for i := range strips {
		add("IDAT", strips[i].Bytes())
	}
	add("IEND", nil)
	return slices.Concat(chunks...)
}

// deflate ends on a whole byte, so that the next strip can follow.
func deflate(dst *bytes.Buffer, data []byte, last bool) {
	w := compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(dst)
	end := w.Flush
	if last {
		end = w.Close
	}
	_, _ = w.Write(data) // a buffer takes all
	_ = end()
}

// filter writes the number of a filter, and how each byte of a row differs from its prediction.
func (c *canvas) filter(dst []byte, y int) {
	const paethFilter = 4
	row, above, n := c.pix[y*c.stride:][:c.stride], []byte(nil), c.Channels
	if y == 0 {
		above = make([]byte, c.stride)
	} else {
		above = c.pix[(y-1)*c.stride:]
	}
	dst[0], dst, above = paethFilter, dst[1:][:len(row)], above[:len(row)]
	for i := range n {
		dst[i] = row[i] - above[i]
	}
	for i := n; i < len(row); i++ {
		dst[i] = row[i] - paeth(int(row[i-n]), int(above[i]), int(above[i-n]))
	}
}

// paeth returns the neighbour that is nearest to left + above - corner, and the first of any tie.
// It has no branch, since those could not be predicted.
func paeth(left, above, corner int) byte {
	rank := func(distance, order, value int) int { return max(distance, -distance)<<10 | order<<8 | value }
	return byte(min(rank(above-corner, 0, left), rank(left-corner, 1, above), rank(left+above-2*corner, 2, corner)))
}
