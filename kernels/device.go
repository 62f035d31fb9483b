package kernels

import (
	"errors"
	"fmt"
	"time"

	"github.com/mote/mote/kernels/lanes"
)

// Device is a processor with its memory. It serves one goroutine at a time.
type Device interface {
	fmt.Stringer
	Allocator
	Compiler
	lanes.Runner
	Traits() Traits
	// Close releases the device. Its buffers and programs must be closed first.
	Close() error
}

// Traits is what callers may adapt to, without knowing which device it is.
type Traits struct {
	// Queue is how many runs are worth starting before waiting for one.
	Queue int
	// Width is about how many words a tensor needs to keep the device busy.
	Width int
	// Overlap is how many later calls may run beside one, if they do not take its memory.
	Overlap int
	// Cache is the most words in an image that the device would rather pass from one call to the next than store; see [Call.ForNext].
	Cache int
	// Precision is that of the factors of matrix products.
	Precision Precision
}

// Precision is how a matrix product rounds its factors. All other arithmetic is in float32.
// In bf16, the transient outputs of layers may be stored so too.
type Precision int

// The precisions, which keep 23, 10 and 7 bits of fraction.
const (
	Float32 Precision = iota
	TF32
	BF16
)

func (p Precision) String() string { return [...]string{"float32", "TF32", "bf16"}[p] }

// Allocator hands out device memory.
type Allocator interface {
	// Alloc returns a buffer of zeros, or an [*OutOfMemoryError].
	Alloc(words int) (Buffer, error)
}

// Compiler prepares network kernels to run.
type Compiler interface {
	// Compile returns a program that makes the calls in order.
	Compile(calls []Call) (Program, error)
}

// Buffer is device memory. Reads and writes are ordered with the runs of programs.
type Buffer interface {
	Len() int
	Write(offset int, src []float32) error
	Read(offset int, dst []float32) error
	Close()
}

// Editor is a [Buffer] that lets the host change it with fewer copies than a read and a write.
type Editor interface {
	// Edit calls change on n words, which last only until it returns.
	Edit(offset, n int, change func([]float32) error) error
}

// Program is a compiled list of calls.
type Program interface {
	// Run makes the calls, and allocates nothing. It may return before they end.
	Run() error
	// Profile runs the program once and returns the time of each call.
	Profile() ([]time.Duration, error)
	Close()
}

// Misuses that every device reports.
var (
	ErrOutside = errors.New("the range lies outside the buffer, or the buffer was freed")
	ErrFreed   = errors.New("the program or its memory was freed")
	ErrForeign = errors.New("an operand is in another device's memory")
)

// OutOfMemoryError says that a device cannot hold what was asked of it.
type OutOfMemoryError struct {
	Need, Have int64 // bytes
}

func (e *OutOfMemoryError) Error() string {
	return fmt.Sprintf("it needs %.3g GB of memory, and the device has %.3g GB", float64(e.Need)/1e9, float64(e.Have)/1e9)
}

// Span is a part of a buffer. The zero Span is an operand that is absent.
type Span struct {
	Buffer      Buffer
	Offset, Len int
}

// Whole returns the span of all of a buffer.
func Whole(b Buffer) Span { return Span{Buffer: b, Len: b.Len()} }

// Slice returns n words of s, from offset on.
func (s Span) Slice(offset, n int) Span { return Span{s.Buffer, s.Offset + offset, n} }

// Write copies src, which must fill the span, to the device.
func (s Span) Write(src []float32) error {
	if len(src) != s.Len {
		return fmt.Errorf("got %d values for a tensor of %d", len(src), s.Len)
	}
	return s.Buffer.Write(s.Offset, src)
}

// Read copies the span into dst, which must be of its length.
func (s Span) Read(dst []float32) error {
	if len(dst) != s.Len {
		return fmt.Errorf("got room for %d values of a tensor of %d", len(dst), s.Len)
	}
	return s.Buffer.Read(s.Offset, dst)
}

// Edit lets the host change the span's values, which last only until change returns.
func (s Span) Edit(change func([]float32) error) error {
	if editor, ok := s.Buffer.(Editor); ok {
		return editor.Edit(s.Offset, s.Len, change)
	}
	values := make([]float32, s.Len)
	if err := s.Read(values); err != nil {
		return err
	}
	if err := change(values); err != nil {
		return err
	}
	return s.Write(values)
}
