package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// StallTimeout bounds each silence rather than the whole download, so that a slow
// line still gets there.
var StallTimeout = 30 * time.Second

// RetryPause comes before a retry, and doubles after each that brings nothing new.
var RetryPause = time.Second

// fruitlessTries is how many requests in a row may bring nothing new. Their pauses
// add up to 15 s, which outlasts a change of network or a server's restart.
const fruitlessTries = 5

// transfer is a file on its way. It goes on from where a connection stalled or dropped, with
// a Range request. What has come is also kept on disk, so that a later process can go on too.
type transfer struct {
	address  string
	limit    int64 // of the file's size
	progress func(done, total int64)
	part     string // the path of what has come
	body     []byte
	pieced   bool // the body came in more than one answer
}

// newTransfer starts from what an earlier download of that address left beside path.
func newTransfer(address, path string, limit int64, progress func(done, total int64)) *transfer {
	// Mirrors may pack a file differently, so each has a part of its own.
	sum := sha256.Sum256([]byte(address))
	t := &transfer{address: address, limit: limit, progress: progress, part: fmt.Sprintf("%s.%x.part", path, sum[:4])}
	t.body, _ = os.ReadFile(t.part) // without one, it starts from nothing
	return t
}

// discard forgets what has come.
func (t *transfer) discard() {
	t.body, t.pieced = nil, false
	_ = os.Remove(t.part)
}

// lastingError is a failure that asking again would not mend.
type lastingError struct{ error }

// finish fetches the rest of the body.
func (t *transfer) finish(ctx context.Context) error {
	furthest := len(t.body)
	for fruitless := 0; ; fruitless++ {
		err := t.request(ctx)
		if _, lasting := errors.AsType[lastingError](err); err == nil || lasting {
			return err
		}
		if len(t.body) > furthest {
			furthest, fruitless = len(t.body), 0
		}
		if fruitless+1 == fruitlessTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(RetryPause << fruitless):
		}
	}
}

// request asks once for the rest of the body.
func (t *transfer) request(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := fmt.Errorf("no answer for %v", StallTimeout)
	watchdog := time.AfterFunc(StallTimeout, func() { cancel(silence) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.address, nil)
	if err != nil {
		return lastingError{err}
	}
	request.Header.Set("Accept-Encoding", "identity") // a range must count the same bytes as the first answer
	if len(t.body) > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", len(t.body)))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return t.unanswered(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	total, err := t.align(response)
	if err != nil {
		return err
	}
	for piece := make([]byte, 64<<10); err == nil; watchdog.Reset(StallTimeout) {
		n, failure := response.Body.Read(piece)
		err = cmp.Or(t.add(piece[:n], total), failure)
	}
	if !errors.Is(err, io.EOF) {
		return cmp.Or(context.Cause(ctx), err)
	}
	if int64(len(t.body)) < total { // a server may give less of a range than was asked
		return io.ErrUnexpectedEOF
	}
	return nil
}

// unanswered words the failure of a request. A mirror that has sent nothing and cannot be reached is not
// asked again, so that a machine with no network says so at once.
func (t *transfer) unanswered(ctx context.Context, err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the caller names the address
	}
	broken, ok := errors.AsType[*net.OpError](err)
	dropped := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ok && (broken.Op == "read" || broken.Op == "write")
	if len(t.body) == 0 && !dropped && ctx.Err() == nil {
		return lastingError{err}
	}
	return err
}

// align cuts the body to where an answer starts, and returns the size of the whole file, or -1.
func (t *transfer) align(response *http.Response) (total int64, err error) {
	switch status := response.StatusCode; {
	case status == http.StatusOK: // a server may ignore the range
		t.discard()
		return response.ContentLength, nil
	case status == http.StatusPartialContent:
		first, total := int64(-1), int64(-1)
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, new(int64), &total) // the total may be *
		if first < 0 || first > int64(len(t.body)) {
			t.discard()
			return 0, errors.New("the server sent the wrong part")
		}
		t.body, t.pieced = t.body[:first], t.pieced || first > 0
		return total, nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		t.discard()
		return 0, errors.New(response.Status)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return 0, errors.New(response.Status)
	}
	return 0, lastingError{errors.New(response.Status)}
}

func (t *transfer) add(p []byte, total int64) error {
	if len(p) == 0 {
		return nil
	}
	offset := int64(len(t.body))
	if offset+int64(len(p)) > t.limit {
		t.discard()
		return lastingError{errors.New("the file is larger than it should be")}
	}
	t.body = append(t.body, p...)
	t.keep(p, offset)
	if t.progress != nil {
		t.progress(int64(len(t.body)), total)
	}
	return nil
}

// keep writes a piece at its own offset, so that processes which download at once agree on every byte.
// A failure loses only the means to resume, and a part that it spoils fails the checksum.
func (t *transfer) keep(p []byte, offset int64) {
	flags := os.O_WRONLY
	if offset == 0 {
		flags |= os.O_CREATE
		_ = os.MkdirAll(filepath.Dir(t.part), 0o777)
	}
	if file, err := os.OpenFile(t.part, flags, 0o666); err == nil {
		_, _ = file.WriteAt(p, offset)
		_ = file.Close()
	}
}
