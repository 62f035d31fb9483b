package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// Transfer is a file on its way. It goes on from where a connection stalled or dropped, with
// a Range request. What has come is kept on disk, so that a later process can go on too.
type Transfer struct {
	Client   *http.Client
	Address  string
	Part     string                  // the path of what has come
	Limit    int64                   // of the file's size
	Progress func(done, total int64) // may be nil
	Patience time.Duration           // replaces [StallTimeout], if it is longer

	file   *os.File // Part, which stays readable if another process removes it
	size   int64
	pieced bool // it came in more than one answer
}

// Receive completes Part, and has it verified. If it is wrong and came in pieces, the
// file may have changed between them, so it is fetched once more from the start.
func (t *Transfer) Receive(ctx context.Context, verify func(*io.SectionReader) error) error {
	if file, err := os.OpenFile(t.Part, os.O_RDWR, 0); err == nil { // Without one, it starts from nothing.
		t.file = file
		t.size, _ = file.Seek(0, io.SeekEnd)
	}
	defer func() { _ = t.file.Close() }() // Sync has reported any failure.
	for again := false; ; again = true {
		if err := t.finish(ctx); err != nil {
			return err
		}
		err := verify(io.NewSectionReader(t.file, 0, t.size))
		if err == nil || ctx.Err() != nil {
			return err
		}
		pieced := t.pieced
		t.discard()
		if again || !pieced {
			return err
		}
	}
}

// discard forgets what has come.
func (t *Transfer) discard() {
	_ = t.file.Close()
	_ = os.Remove(t.Part)
	t.file, t.size, t.pieced = nil, 0, false
}

// finish fetches the rest.
func (t *Transfer) finish(ctx context.Context) error {
	furthest := t.size
	err := persist(ctx, func() (bool, error) {
		err := t.request(ctx)
		further := t.size > furthest
		furthest = max(furthest, t.size)
		return further, err
	})
	if err == nil {
		err = t.create() // The file may be empty.
	}
	if err == nil {
		err = t.file.Truncate(t.size)
	}
	if err != nil {
		return err
	}
	return t.file.Sync()
}

// request asks once for the rest.
func (t *Transfer) request(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	wait := max(t.Patience, StallTimeout)
	watchdog := time.AfterFunc(wait, func() { cancel(silence(wait)) })
	defer watchdog.Stop()

	request, err := newRequest(ctx, http.MethodGet, t.Address)
	if err != nil {
		return err
	}
	if t.size > 0 {
		// A part that is whole asks for its last byte, since a server refuses an empty range.
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", min(t.size, max(t.Limit-1, 0))))
	}
	response, err := t.Client.Do(request)
	if err != nil {
		return unanswered(err, t.size > 0 || ctx.Err() != nil)
	}
	defer func() { _ = response.Body.Close() }()
	total, err := t.align(response)
	if err != nil {
		return err
	}
	for piece := make([]byte, 256<<10); err == nil; watchdog.Reset(wait) {
		n, failure := response.Body.Read(piece)
		err = cmp.Or(t.add(piece[:n], total), failure)
	}
	if !errors.Is(err, io.EOF) {
		return cmp.Or(context.Cause(ctx), err)
	}
	if t.size < total { // a server may give less of a range than was asked
		return io.ErrUnexpectedEOF
	}
	return nil
}

// align goes back to where an answer starts, and returns the size of the whole file, or -1.
func (t *Transfer) align(response *http.Response) (total int64, err error) {
	switch status := response.StatusCode; {
	case status == http.StatusOK: // a server may ignore the range
		t.discard()
		return response.ContentLength, nil
	case status == http.StatusPartialContent:
		first, total := int64(-1), int64(-1)
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, new(int64), &total) // the total may be *
		if first < 0 || first > t.size {
			t.discard()
			return 0, errors.New("the server sent the wrong part")
		}
		t.size, t.pieced = first, t.pieced || first > 0
		return total, nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		t.discard()
		return 0, errors.New(response.Status)
	case busy(status):
		return 0, errors.New(response.Status)
	}
	return 0, lastingError{errors.New(response.Status)}
}

// add writes a piece at its own offset, so that processes which download at once agree on every byte.
func (t *Transfer) add(p []byte, total int64) error {
	if len(p) == 0 {
		return nil
	}
	if int64(len(p)) > t.Limit-t.size {
		t.discard()
		return lastingError{errors.New("the file is larger than it should be")}
	}
	if err := t.create(); err != nil {
		return lastingError{err}
	}
	if _, err := t.file.WriteAt(p, t.size); err != nil {
		return lastingError{err}
	}
	t.size += int64(len(p))
	if t.Progress != nil {
		t.Progress(t.size, total)
	}
	return nil
}

func (t *Transfer) create() (err error) {
	if t.file != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(t.Part), 0o777); err != nil {
		return err
	}
	t.file, err = os.OpenFile(t.Part, os.O_RDWR|os.O_CREATE, 0o666)
	return err
}
