package worker

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
)

// python/tests has the whole of the protocol, through the package that speaks it.

func TestACallReadsAndWritesFilesInMemoryAndEndsWithItsCaller(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	requests, toWorker := io.Pipe()
	fromWorker, replies := io.Pipe()
	served := make(chan error)
	go func() {
		served <- Serve(t.Context(), requests, replies, func(ctx context.Context, c *Call) *Failure {
			if c.Args[0] == "wait" {
				<-ctx.Done()
			} else if err := atomicfile.Save("<copy>", func() ([]byte, error) { return disk.ReadFile(c.Args[0]) }); err != nil {
				return &Failure{Text: err.Error()}
			}
			return nil
		})
	}()
	send := func(arg, content string) {
		text := fmt.Sprintf(`{"args": [%q], "folder": %q, "files": [{"name": "<data>", "size": %d}]}`, arg, folder, len(content))
		_, _ = toWorker.Write(fmt.Append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, content))
	}
	send("<data>", "1,2,3")
	var message struct{ Reply *reply }
	for message.Reply == nil {
		var size int64
		_ = binary.Read(fromWorker, binary.LittleEndian, &size)
		if err := json.NewDecoder(io.LimitReader(fromWorker, size)).Decode(&message); err != nil {
			t.Fatal(err)
		}
	}
	r := message.Reply
	if r.Failure != nil || len(r.Files) != 1 || r.Files[0].Name != "<copy>" {
		t.Fatalf("the reply is %+v", r)
	}
	content, _ := io.ReadAll(io.LimitReader(fromWorker, int64(r.Places[0].Size)))
	if entries, _ := os.ReadDir(folder); string(content) != "1,2,3" || len(entries) > 0 {
		t.Errorf("the copy is %q, and the folder has %v", content, entries)
	}
	send("wait", "")
	_, _ = toWorker.Close(), fromWorker.Close()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestALentSegmentIsReusedOnlyOnceItIsFreed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shares memory")
	}
	var p pool
	defer p.dropAll()
	call := func(x float64) place {
		values := p.floats(1 << 19)
		values[7] = x
		at, _ := p.lend(bytesOf(values[7:8]))
		p.endCall()
		return at
	}
	first, second := call(1), call(2)
	content, err := os.ReadFile(first.Path)
	if err != nil || second.Segment == first.Segment || !slices.Equal(content[first.Offset:][:8], bytesOf([]float64{1})) {
		t.Fatalf("the first result was lost: %v, %v, %v", first, second, err)
	}
	p.free([]int{first.Segment})
	if third := call(3); third.Segment != first.Segment {
		t.Errorf("got %v, and not the segment of %v", third, first)
	}
	for range 3 * mostKept {
		call(4)
	}
	if len(p.segments) > mostKept {
		t.Errorf("the pool keeps %d segments that were never freed", len(p.segments))
	}
}
