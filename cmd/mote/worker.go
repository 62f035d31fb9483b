package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/launch"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/worker"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda"
	"github.com/mote/mote/ssm/analysis"
)

// pythonWorker is `mote worker`. It runs the Python package's calls as command lines, so both give the same bits and the same checks.
type pythonWorker struct {
	parsers map[string]*lineParser // by command, since one takes longer to build than a small call takes to run
	// spareGPU keeps the card's context open between calls, each of which closes its own device.
	spareGPU kernels.Device
}

type lineParser struct {
	*kong.Kong
	line *commandLine
}

// These name files in memory, as python/mote does: the series of a data frame, and some results.
const heldFrame, heldModel, heldSamples, heldText = "<data>", "<fitted>", "<samples>", "<text>"

func serve(ctx context.Context) error {
	spell = asKeyword
	memory.PaceCollector()
	signal.Ignore(syscall.SIGPIPE) // Training must still save, if its caller is killed.
	in, out := os.Stdin, os.Stdout
	os.Stdin, _ = os.Open(os.DevNull) // A path of "-" must not read the requests.
	w := pythonWorker{parsers: map[string]*lineParser{}}
	return worker.Serve(ctx, in, out, func(ctx context.Context, call *worker.Call) *worker.Failure { return failure(w.run(ctx, call)) })
}

func (w *pythonWorker) run(ctx context.Context, call *worker.Call) error {
	switch call.Args[0] {
	case "describe":
		return describeCommands(call)
	case "save": // Its operands are a model in memory, and its file.
		return atomicfile.Save(call.Args[3], func() ([]byte, error) { return disk.ReadFile(call.Args[2]) })
	}
	p, err := w.parser(call.Args)
	if err != nil {
		return err
	}
	g := &p.line.globals
	g.caller, g.opened = call, nil
	g.hasWorkToSave.Store(false)
	g.endProgress()
	command, err := p.parse(call.Args)
	if err != nil {
		return advice.Usagef("%s", flagged(err.Error()))
	}
	if p.line.begin(ctx, command); g.Threads > 0 {
		defer runtime.SetDefaultGOMAXPROCS()
	}
	name := commandName(command)
	g.noteSlowdown(name)
	return g.supervise(ctx, name == "train", func() error {
		err := command.Run(g)
		if _, isCPU := g.opened.(*cpu.Device); g.opened != nil && !isCPU && w.spareGPU == nil {
			w.spareGPU, _ = cuda.New(g.gpuOptions()) // Without it, the next call only starts later.
		}
		return errors.Join(err, g.closeDevice())
	})
}

func (w *pythonWorker) parser(args []string) (p *lineParser, err error) {
	if p = w.parsers[args[0]]; p == nil {
		p = &lineParser{line: &commandLine{globals: globals{stdout: io.Discard, stderr: io.Discard, placement: placement{job: launch.Job{Size: 1}}}}}
		if p.Kong, err = p.line.newParser(args); err != nil {
			return nil, err
		}
		w.parsers[args[0]] = p
	}
	return p, nil
}

// parse is kong's Parse without its search for hooks, which takes most of its time. Only help has one.
func (p *lineParser) parse(args []string) (*kong.Context, error) {
	command, err := kong.Trace(p.Kong, args)
	if err != nil {
		return nil, err
	} else if command.Error != nil {
		return nil, command.Error
	}
	for _, flag := range command.Flags() {
		flag.Set = false // Reset leaves this as the last call had it.
	}
	given := map[*kong.Flag]bool{}
	for _, path := range command.Path {
		if flag := path.Flag; flag != nil && given[flag] && !flag.IsSlice() {
			return nil, fmt.Errorf("--%s takes one value, and not a list", flag.Name)
		}
		given[path.Flag] = true
	}
	for _, operand := range command.Selected().Positional {
		operand.Set = false
	}
	if err := command.Reset(); err != nil {
		return nil, err
	}
	if _, err := command.Apply(); err != nil {
		return nil, err
	}
	return command, command.Validate()
}

func failure(err error) *worker.Failure {
	if err == nil {
		return nil
	}
	f := &worker.Failure{Text: oneLine(err)}
	switch {
	case errors.As(err, new(advice.UsageError)):
		f.Kind = "usage"
	case errors.As(err, new(*analysis.BatchError)):
		f.Kind = "batch"
	case errors.As(err, new(*memory.TooLargeError)):
		f.Kind = "memory"
	case errors.As(err, new(*diffusion.DivergedError)):
		f.Kind = "diverged"
	case errors.Is(err, fs.ErrNotExist):
		f.Kind = "missing"
	}
	return f
}

// printing runs work that prints a table as it goes. A worker's caller gets the text.
func (g *globals) printing(work func(io.Writer) error) error {
	if g.caller == nil {
		return work(g.stdout)
	}
	var text bytes.Buffer
	err := work(&text)
	disk.Keep(heldText, text.Bytes())
	return err
}

// describeCommands reports each command's flags, from which python/generate.py writes the typed functions.
func describeCommands(call *worker.Call) error {
	parser, err := new(commandLine).newParser(nil)
	if err != nil {
		return err
	}
	commands := map[string]any{}
	for _, node := range parser.Model.Leaves(true) {
		var options []map[string]any
		values := append([]*kong.Value{}, node.Positional...)
		for _, flag := range append(append([]*kong.Flag{}, node.Flags...), parser.Model.Flags...) {
			values = append(values, flag.Value)
		}
		for _, v := range values {
			options = append(options, map[string]any{
				"name": v.Name, "help": v.Help, "positional": v.Flag == nil, "required": v.Required, "choices": v.Enum, "default": v.Default,
				"type": typeName(v),
			})
		}
		commands[node.Path()] = map[string]any{"help": node.Help, "options": options}
	}
	call.Report(commands, "")
	return nil
}

// typeName returns a flag's kind of value, such as "int" or "[]string".
func typeName(v *kong.Value) string {
	t, prefix := v.Target.Type(), ""
	if v.IsSlice() {
		prefix = "[]"
	}
	if v.IsSlice() || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[time.Duration]() {
		return "duration"
	}
	return prefix + t.Kind().String()
}
