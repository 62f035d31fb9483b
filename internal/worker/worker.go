// Package worker lets a lasting mote process run one call after another for the Python package, over two pipes.
//
// A message is its length in 8 bytes, little-endian, and then JSON. A call goes so:
//
//  1. The caller sends a [request]: a command line, and the sizes of the files that it has in memory.
//  2. Their contents follow. For a large one the worker first names shared memory, which the caller fills.
//  3. While the call runs, the worker sends notices as they arise, and its progress eight times a second.
//  4. The last message is the [reply]. Its arrays and files lie in shared memory, or else follow it.
//  5. If any were shared, the caller sends an empty request once it has opened them.
//
// The end of the caller's pipe stops a call as Ctrl-C stops the command, and the worker then exits. So it never outlives its caller.
// Both sides are of one release, and the protocol may change with any.
package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/recent"
)

// request starts a call.
type request struct {
	Args   []string `json:"args"`
	Folder string   `json:"folder"` // that paths start from
	Files  []struct {
		Name  string `json:"name"`
		Size  int64  `json:"size"`
		Large bool   `json:"large"`
	} `json:"files"`
	Free []int `json:"free"` // the segments of earlier replies that the caller no longer maps
}

const (
	// tick is how often a running call is heard from. Windows lets Ctrl-C reach the caller only then.
	tick = time.Second / 8
	// patience is how long an idle worker keeps memory for the next call.
	patience = 5 * time.Second
	// ballast is bytes that are never touched. They make collections rare, which would else take a third of a small call.
	ballast = 24 << 20
)

type server struct {
	in      *bufio.Reader
	writing sync.Mutex
	out     *bufio.Writer
	shared  pool
	// unopened means that the last reply names segments which the caller may not have opened yet.
	unopened bool
}

// Serve calls run for each request, until in or ctx ends. run must return soon after its context ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, run func(context.Context, *Call) *Failure) error {
	s := &server{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10)}
	memory.LendResults(s.shared.floats)
	recent.Reset()
	defer runtime.KeepAlive(make([]byte, ballast))
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var idle <-chan time.Time
	for next := s.await(hangUp); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-idle:
			s.shared.dropAll()
			recent.Reset()
			debug.FreeOSMemory()
			continue
		case <-next:
		}
		r, files, err := s.receive()
		if err != nil {
			return err
		}
		next, s.unopened = s.await(hangUp), false
		if r.Args != nil {
			if err := s.answer(ctx, r, files, run); err != nil {
				return err
			}
		}
		if idle = nil; !s.unopened {
			idle = time.After(patience)
		}
	}
}

// await closes a channel when the next request begins, or hangs up if none can.
func (s *server) await(hangUp func()) <-chan struct{} {
	next := make(chan struct{})
	go func() {
		if _, err := s.in.Peek(1); err != nil {
			hangUp()
		} else {
			close(next)
		}
	}()
	return next
}

func (s *server) receive() (r request, files map[string][]byte, err error) {
	var size int64
	if err := binary.Read(s.in, binary.LittleEndian, &size); err != nil {
		return r, nil, err
	}
	if err := json.UnmarshalRead(io.LimitReader(s.in, size), &r, nulljson.Options); err != nil {
		return r, nil, err
	}
	s.shared.free(r.Free)
	files = map[string][]byte{}
	for _, file := range r.Files {
		if files[file.Name], err = s.receiveFile(file.Size, file.Large); err != nil {
			return r, nil, err
		}
	}
	return r, files, nil
}

func (s *server) receiveFile(size int64, large bool) ([]byte, error) {
	if large {
		content, path := s.shared.take(int(size))
		if err := s.send(map[string]string{"fill": path}); err != nil {
			return nil, err
		}
		if content != nil {
			_, err := s.in.ReadByte() // This says that it is full.
			return content, err
		}
	}
	content := memory.Bytes(size)
	_, err := io.ReadFull(s.in, content)
	return content, err
}

func (s *server) answer(ctx context.Context, r request, files map[string][]byte, run func(context.Context, *Call) *Failure) error {
	c, began := &Call{Args: r.Args, server: s}, time.Now()
	release, stopTicking := disk.Hold(files), c.startTicking()
	if err := os.Chdir(r.Folder); err != nil {
		c.reply.Failure = &Failure{Kind: "missing", Text: err.Error()}
	} else {
		c.reply.Failure = run(ctx, c)
	}
	stopTicking()
	if c.reply.Failure != nil || time.Since(began) > time.Second { // Its engine may be spoilt, or hold much memory.
		recent.Reset()
	}
	if ctx.Err() != nil { // The call may still be running, so its memory is left alone.
		return nil
	}
	for name, content := range release() {
		c.reply.Files = append(c.reply.Files, file{name, c.attach(content)})
	}
	_ = os.Chdir(string(os.PathSeparator)) // A folder that a process is in cannot be unmounted or, on Windows, removed.
	err := s.send(map[string]any{"reply": &c.reply}, c.inline...)
	s.shared.endCall()
	return err
}

// send writes a message, and then any contents that it has announced.
func (s *server) send(message any, contents ...[]byte) error {
	text, err := nulljson.MarshalInfinities(message)
	if err != nil {
		return errors.Join(errors.New("cannot send a result"), err)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err = s.out.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(text)))) // The writer keeps its first error for Flush.
	for _, content := range append([][]byte{text}, contents...) {
		_, _ = s.out.Write(content)
	}
	return cmp.Or(err, s.out.Flush())
}
