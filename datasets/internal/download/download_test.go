package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// flakyMirror serves an archive, through a function that may spoil each answer.
type flakyMirror struct {
	File
	content         []byte
	address, folder string
	requests, sent  atomic.Int64
}

// cutWriter ends an answer's body after some bytes.
type cutWriter struct {
	http.ResponseWriter
	left int
	sent *atomic.Int64
}

func (w *cutWriter) Write(p []byte) (int, error) {
	if w.Header().Get("Content-Length") == "" { // it is the text of an error
		return len(p), nil
	}
	p = p[:min(len(p), w.left)]
	w.left -= len(p)
	w.sent.Add(int64(len(p)))
	n, err := w.ResponseWriter.Write(p)
	w.ResponseWriter.(http.Flusher).Flush()
	return n, err
}

const archiveSize = 9000

// answer answers the request of that number, from 1. serve sends at most so many bytes of what is asked.
type answer func(number int64, w http.ResponseWriter, r *http.Request, serve func(most int))

func newFlakyMirror(t *testing.T, respond answer) *flakyMirror {
	m := &flakyMirror{content: make([]byte, archiveSize), folder: t.TempDir()}
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.content)
	m.File = File{Name: "archive", Size: archiveSize, SHA256: fmt.Sprintf("%x", sha256.Sum256(m.content))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		respond(m.requests.Add(1), w, r, func(most int) {
			http.ServeContent(&cutWriter{w, most, &m.sent}, r, "", time.Time{}, bytes.NewReader(m.content))
		})
	}))
	pause, timeout := RetryPause, StallTimeout
	t.Cleanup(func() {
		server.Close()
		RetryPause, StallTimeout = pause, timeout
	})
	m.address, RetryPause = server.URL, 0
	return m
}

// wantWhole fetches the archive, and wants it right and alone in the cache.
func (m *flakyMirror) wantWhole(t *testing.T) {
	t.Helper()
	got, err := m.Fetch(t.Context(), m.folder, []string{m.address}, nil)
	must(t, err)
	if entries, _ := os.ReadDir(m.folder); !slices.Equal(got, m.content) || len(entries) != 1 {
		t.Errorf("got %d bytes, and the cache holds %v", len(got), entries)
	}
}

func TestDownloadsResume(t *testing.T) {
	for name, c := range map[string]struct {
		respond answer
		sent    int64
	}{
		"every connection drops": {func(_ int64, _ http.ResponseWriter, _ *http.Request, serve func(int)) { serve(700) }, archiveSize},
		"the server is busy in between": {func(n int64, w http.ResponseWriter, _ *http.Request, serve func(int)) {
			if n%3 == 0 {
				serve(4000)
			} else {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}, archiveSize},
		"the server hangs up unasked": {func(n int64, _ http.ResponseWriter, _ *http.Request, serve func(int)) {
			if n == 1 {
				panic(http.ErrAbortHandler)
			}
			serve(archiveSize)
		}, archiveSize},
		"the server ignores ranges": {func(n int64, _ http.ResponseWriter, r *http.Request, serve func(int)) {
			r.Header.Del("Range")
			serve(int(n) * 5000)
		}, 5000 + archiveSize},
	} {
		t.Run(name, func(t *testing.T) {
			m := newFlakyMirror(t, c.respond)
			m.wantWhole(t)
			if m.sent.Load() != c.sent {
				t.Errorf("%d bytes were sent, want %d", m.sent.Load(), c.sent)
			}
		})
	}
}

func TestAStalledDownloadResumes(t *testing.T) {
	m := newFlakyMirror(t, func(n int64, _ http.ResponseWriter, r *http.Request, serve func(int)) {
		serve(5000) // so it ends only if it resumes
		if n == 1 {
			<-r.Context().Done()
		}
	})
	StallTimeout = 200 * time.Millisecond
	m.wantWhole(t)
}

func TestALaterCallResumesUnlessThePartIsSpoilt(t *testing.T) {
	for _, c := range []struct {
		part []byte // in place of what came, if set
		sent int64
	}{{nil, archiveSize - 3000}, {make([]byte, 3000), 2*archiveSize - 3000}, {make([]byte, 2*archiveSize), archiveSize}} {
		m := newFlakyMirror(t, func(n int64, _ http.ResponseWriter, _ *http.Request, serve func(int)) {
			serve(map[bool]int{true: 3000, false: archiveSize}[n == 1])
		})
		ctx, cancel := context.WithCancel(t.Context())
		_, err := m.Fetch(ctx, m.folder, []string{m.address}, func(done, _ int64) {
			if done == 3000 {
				cancel()
			}
		})
		cancel()
		parts, _ := filepath.Glob(filepath.Join(m.folder, "*"))
		if !errors.Is(err, context.Canceled) || len(parts) != 1 {
			t.Fatalf("got %v, and %v", err, parts)
		}
		if c.part != nil {
			must(t, os.WriteFile(parts[0], c.part, 0o666))
		}
		m.wantWhole(t)
		if sent := m.sent.Load() - 3000; sent != c.sent {
			t.Errorf("%d more bytes were sent, want %d", sent, c.sent)
		}
	}
}

func TestADownloadThatGetsNowhereEnds(t *testing.T) {
	m := newFlakyMirror(t, func(_ int64, _ http.ResponseWriter, r *http.Request, serve func(int)) {
		r.Header.Del("Range")
		serve(100)
	})
	_, err := m.Fetch(t.Context(), m.folder, []string{m.address}, nil)
	if text := fmt.Sprint(err); !strings.Contains(text, "unexpected EOF") || !strings.Contains(text, "MOTE_MIRROR") {
		t.Errorf("got %v", err)
	}
	if m.requests.Load() != fruitlessTries {
		t.Errorf("it made %d requests", m.requests.Load())
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
