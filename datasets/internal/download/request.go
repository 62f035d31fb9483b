package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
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

// lastingError is a failure that asking again would not mend.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// persist tries until it succeeds, or gets no further.
func persist(ctx context.Context, try func() (further bool, err error)) error {
	for fruitless := 0; ; fruitless++ {
		further, err := try()
		if _, lasting := errors.AsType[lastingError](err); err == nil || lasting {
			return err
		}
		if further {
			fruitless = 0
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

func silence(wait time.Duration) error { return fmt.Errorf("no answer for %v", wait) }

// Head asks about an address, and again while the server is busy or drops the connection.
// It waits for the longer of patience and [StallTimeout].
func Head(ctx context.Context, client *http.Client, address string, patience time.Duration) (response *http.Response, err error) {
	wait := max(patience, StallTimeout)
	err = persist(ctx, func() (bool, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, wait, silence(wait))
		defer cancel()
		request, err := newRequest(ctx, http.MethodHead, address)
		if err != nil {
			return false, err
		}
		if response, err = client.Do(request); err != nil {
			return false, unanswered(err, false)
		}
		_ = response.Body.Close() // There is none.
		if busy(response.StatusCode) {
			return false, errors.New(response.Status)
		}
		return false, nil
	})
	return response, err
}

func newRequest(ctx context.Context, method, address string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, lastingError{err}
	}
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges must count the same bytes in every answer
	return request, nil
}

func busy(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// unanswered words the failure of a request. Unless there is hope, a server that cannot be reached is not
// asked again, so that a machine with no network says so at once.
func unanswered(err error, hope bool) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // The caller names the address. That of a redirect may hold a signature.
	}
	broken, ok := errors.AsType[*net.OpError](err)
	dropped := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ok && (broken.Op == "read" || broken.Op == "write")
	if !hope && !dropped {
		return lastingError{err}
	}
	return err
}
