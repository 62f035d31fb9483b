package imageset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// stallTimeout bounds each silence rather than the whole download, so that a slow
// line still gets there.
var stallTimeout = 30 * time.Second

// retryPause comes before a retry, and doubles after each that brings nothing new.
var retryPause = time.Second

// fruitlessTries is how many requests in a row may bring nothing new. Their pauses
// add up to 15 s, which outlasts a change of network or a server's restart.
const fruitlessTries = 5

// download is a file on its way. It goes on from where a connection stalled or dropped, with
// a Range request. What has come is also kept on disk, so that a later process can go on too.
type download struct {
	address  string
	limit    int64 // of the file's size
	progress func(done, total int64)
	part     string // the path of what has come
	body     []byte
	pieced   bool // the body came in more than one answer
}

// newDownload starts from what an earlier download of that address left beside path.
func newDownload(address, path string, limit int64, progress func(done, total int64)) *download {
	// Mirrors may pack a file differently, so each has a part of its own.
	sum := sha256.Sum256([]byte(address))
	d := &download{address: address, limit: limit, progress: progress, part: fmt.Sprintf("%s.%x.part", path, sum[:4])}
	d.body, _ = os.ReadFile(d.part) // without one, it starts from nothing
	return d
}

// removeParts removes what downloads left beside path.
func removeParts(path string) {
	folder, name := filepath.Split(path)
	parts, _ := fs.Glob(os.DirFS(folder), name+".*.part") // the pattern is well formed
	for _, part := range parts {
		_ = os.Remove(filepath.Join(folder, part))
	}
}

// discard forgets what has come.
func (d *download) discard() {
	d.body, d.pieced = nil, false
	_ = os.Remove(d.part)
}

// lastingError is a failure that asking again would not mend.
type lastingError struct{ error }

// finish fetches the rest of the body.
func (d *download) finish(ctx context.Context) error {
	furthest := len(d.body)
	for fruitless := 0; ; fruitless++ {
		err := d.request(ctx)
		if _, lasting := errors.AsType[lastingError](err); err == nil || lasting {
			return err
		}
		if len(d.body) > furthest {
			furthest, fruitless = len(d.body), 0
		}
		if fruitless+1 == fruitlessTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause << fruitless):
		}
	}
}

// request asks once for the rest of the body.
func (d *download) request(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := fmt.Errorf("no answer for %v", stallTimeout)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(silence) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.address, nil)
	if err != nil {
		return lastingError{err}
	}
	request.Header.Set("Accept-Encoding", "identity") // a range must count the same bytes as the first answer
	if len(d.body) > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", len(d.body)))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return d.unanswered(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	total, err := d.align(response)
	if err != nil {
		return err
	}
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		watchdog.Reset(stallTimeout)
		return len(p), d.add(p, total)
	}), response.Body)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if int64(len(d.body)) < total { // a server may give less of a range than was asked
		return io.ErrUnexpectedEOF
	}
	return nil
}

// unanswered words the failure of a request. A mirror that has sent nothing and cannot be reached is not
// asked again, so that a machine with no network says so at once.
func (d *download) unanswered(ctx context.Context, err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the caller names the address
	}
	broken, ok := errors.AsType[*net.OpError](err)
	reached := ctx.Err() != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ok && (broken.Op == "read" || broken.Op == "write")
	if len(d.body) == 0 && !reached {
		return lastingError{err}
	}
	return err
}

// align cuts the body to where an answer starts, and returns the size of the whole file, or -1.
func (d *download) align(response *http.Response) (total int64, err error) {
	switch status := response.StatusCode; {
	case status == http.StatusOK: // a server may ignore the range
		d.discard()
		return response.ContentLength, nil
	case status == http.StatusPartialContent:
		first, total := int64(-1), int64(-1)
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, new(int64), &total) // the total may be *
		if first < 0 || first > int64(len(d.body)) {
			d.discard()
			return 0, errors.New("the server sent the wrong part")
		}
		d.body, d.pieced = d.body[:first], d.pieced || first > 0
		return total, nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		d.discard()
		return 0, errors.New(response.Status)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return 0, errors.New(response.Status)
	}
	return 0, lastingError{errors.New(response.Status)}
}

func (d *download) add(p []byte, total int64) error {
	offset := int64(len(d.body))
	if offset+int64(len(p)) > d.limit {
		d.discard()
		return lastingError{errors.New("the file is larger than it should be")}
	}
	d.body = append(d.body, p...)
	d.keep(p, offset)
	if d.progress != nil {
		d.progress(int64(len(d.body)), total)
	}
	return nil
}

// keep writes a piece at its own offset, so that processes which download at once agree on every byte.
// A failure loses only the means to resume, and a part that it spoils fails the checksum.
func (d *download) keep(p []byte, offset int64) {
	flags := os.O_WRONLY
	if offset == 0 {
		flags |= os.O_CREATE
		_ = os.MkdirAll(filepath.Dir(d.part), 0o777)
	}
	if file, err := os.OpenFile(d.part, flags, 0o666); err == nil {
		_, _ = file.WriteAt(p, offset)
		_ = file.Close()
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
