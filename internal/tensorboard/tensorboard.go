// Package tensorboard writes scalars and pictures as the event files that TensorBoard reads.
//
// A file is a series of TFRecords: a length, its checksum, an Event of TensorFlow's event.proto, and its checksum.
package tensorboard

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image/png"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of event.proto and summary.proto.
const (
	eventTime, eventStep, eventVersion, eventSummary, eventSession = 1, 2, 3, 5, 7
	sessionStatus, statusStart                                     = 1, 1
	summaryValue                                                   = 1
	valueTag, valueScalar, valueImage                              = 1, 2, 4
	imageHeight, imageWidth, imageColours, imageEncoded            = 1, 2, 3, 4
)

var clock = time.Now

// Writer writes one file. It keeps the first error for Flush and Close.
type Writer struct {
	file   *os.File
	buffer *bufio.Writer
}

// Create starts a new file in a folder. TensorBoard then forgets what earlier files say of the step first and later ones.
func Create(dir string, first int) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	now := clock() // Files are read in the order of their names.
	name := fmt.Sprintf("events.out.tfevents.%010d.%09d.mote", now.Unix(), now.Nanosecond())
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	w := &Writer{file, bufio.NewWriter(file)}
	w.event(first, eventVersion, []byte("brain.Event:2"))
	w.event(first, eventSession, message{}.number(sessionStatus, statusStart))
	return w, nil
}

// Scalar adds a point to the curve of a tag.
func (w *Writer) Scalar(tag string, step int, value float64) {
	m := protowire.AppendTag(message{}.bytes(valueTag, []byte(tag)), valueScalar, protowire.Fixed32Type)
	w.event(step, eventSummary, message{}.bytes(summaryValue, protowire.AppendFixed32(m, math.Float32bits(float32(value)))))
}

// Picture adds a PNG file under a tag.
func (w *Writer) Picture(tag string, step int, file []byte) error {
	const rgba = 4
	size, err := png.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return err
	}
	picture := message{}.number(imageHeight, size.Height).number(imageWidth, size.Width).number(imageColours, rgba).bytes(imageEncoded, file)
	w.event(step, eventSummary, message{}.bytes(summaryValue, message{}.bytes(valueTag, []byte(tag)).bytes(valueImage, picture)))
	return nil
}

// Flush lets TensorBoard see all that was added.
func (w *Writer) Flush() error { return w.buffer.Flush() }

// Close ends the file.
func (w *Writer) Close() error { return errors.Join(w.Flush(), w.file.Close()) }

func (w *Writer) event(step int, field protowire.Number, content []byte) {
	seconds := float64(clock().UnixMicro()) / 1e6
	event := message(protowire.AppendFixed64(protowire.AppendTag(nil, eventTime, protowire.Fixed64Type), math.Float64bits(seconds)))
	event = event.number(eventStep, step).bytes(field, content)
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(event))), event} {
		_, _ = w.buffer.Write(binary.LittleEndian.AppendUint32(part, checksum(part)))
	}
}

// checksum is TFRecord's masked CRC-32C.
func checksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}

// message is the encoded fields of a protocol buffer.
type message []byte

func (m message) number(field protowire.Number, n int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

func (m message) bytes(field protowire.Number, content []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), content)
}
