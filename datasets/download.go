package datasets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// stallTimeout bounds each silence rather than the whole download, so that a slow
// line still gets there.
var stallTimeout = 30 * time.Second

// download returns the body at address, which may hold at most limit bytes.
func download(ctx context.Context, address string, limit int64, progress func(done, total int64)) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := fmt.Errorf("no answer for %v", stallTimeout)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(silence) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, e.Err // the caller names the address
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}

	var body bytes.Buffer
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		if int64(body.Len()+len(p)) > limit {
			return 0, errors.New("the file is larger than it should be")
		}
		watchdog.Reset(stallTimeout)
		if progress != nil {
			progress(int64(body.Len()+len(p)), response.ContentLength)
		}
		return body.Write(p)
	}), response.Body)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return body.Bytes(), nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
