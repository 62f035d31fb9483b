// Command mote trains diffusion models and samples from them, and runs state-space models, MCMC and integrals.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mote/mote/advice"
	_ "github.com/mote/mote/cmd/mote/internal/heap" // for a quick start
	"github.com/mote/mote/internal/launch"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/worker"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/session"
)

const description = "Train diffusion models and sample from them. " +
	"Run Markov chains, hidden Markov models, Kalman and particle filters, MCMC and Monte Carlo integrals."

type commandLine struct {
	globals
	Version kong.VersionFlag `help:"Print the version."`

	Train     trainCommand     `cmd:"" help:"Train a diffusion model."`
	Sample    sampleCommand    `cmd:"" help:"Draw images from a trained model."`
	Eval      evalCommand      `cmd:"" help:"Score a model: its likelihood, its samples, and what it has memorised."`
	Markov    markovCommand    `cmd:"" help:"Analyse, simulate and fit Markov chains."`
	HMM       hmmCommand       `cmd:"" name:"hmm" help:"Run and fit hidden Markov models."`
	Kalman    kalmanCommand    `cmd:"" help:"Filter, smooth, forecast and fit linear Gaussian models."`
	Particle  particleCommand  `cmd:"" help:"Filter, smooth and fit nonlinear models, given as formulas."`
	MCMC      mcmcCommand      `cmd:"" name:"mcmc" help:"Draw from a posterior or density, given as a formula or a Stan program."`
	Optimize  optimizeCommand  `cmd:"" help:"Find a posterior's mode, or its Laplace approximation."`
	Predict   predictCommand   `cmd:"" help:"Predict from a posterior's draws, and check it against the data."`
	Summary   summaryCommand   `cmd:"" help:"Summarise the stored draws of a posterior."`
	LOO       looCommand       `cmd:"" name:"loo" help:"Score and compare fitted models by leave-one-out cross-validation."`
	Density   densityCommand   `cmd:"" help:"Evaluate a model's log-density and gradient at a point."`
	Integrate integrateCommand `cmd:"" help:"Estimate an integral or an expectation, with its error."`
	Draw      drawCommand      `cmd:"" help:"Draw random numbers or Sobol points."`
	Devices   devicesCommand   `cmd:"" help:"List the devices that mote can use."`
	Bench     benchCommand     `cmd:"" help:"Time mote's workloads."`

	Completion completionCommand `cmd:"" help:"Print the script that completes mote's commands in a shell."`
	Complete   completeCommand   `cmd:"" hidden:""`
	Inspect    inspectCommand    `cmd:"" hidden:""`
}

// globals is the flags of every command, and where its output goes.
type globals struct {
	Device  string  `enum:"auto,cpu,cuda" default:"auto" help:"Where to compute: auto, cpu or cuda."`
	Float32 bool    `name:"float32" xor:"precision" help:"On a GPU, multiply in strict float32 and not TF32."`
	BF16    bool    `name:"bf16" xor:"precision" help:"Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums stay as they are."`
	Threads int     `placeholder:"N" help:"CPU threads (default: all cores, within a container's limit)."`
	Seed    *uint64 `placeholder:"N" help:"Seed of all randomness (default: 0)."`
	JSON    bool    `name:"json" help:"Print the result as JSON."`

	stdout, stderr io.Writer
	caller         *worker.Call // gets the output in their place, if this is a worker
	placement      `kong:"-"`
	progress       atomic.Pointer[progress] // of the stage that is running, if any
	opened         kernels.Device           // what device returned, if anything
	hasWorkToSave  atomic.Bool              // so a signal must let the command end by itself
}

func (g *globals) seed() uint64 { return optional.Or(g.Seed, 0) }

// session is what the global flags say to a library's job.
func (g *globals) session() session.Session {
	return session.Session{Device: g.device, Notify: g.notify, Progress: g.showProgress}
}

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), stopSignals()...)
	if slices.Equal(os.Args[1:], []string{"worker"}) {
		os.Exit((&globals{stderr: os.Stderr}).status(serve(ctx)))
	}
	line := commandLine{globals: globals{stdout: standardOutput(), stderr: os.Stderr, placement: placement{job: launch.Detect()}}}
	g := &line.globals
	if g.job.Rank > 0 {
		g.stdout, g.stderr = io.Discard, io.Discard
	}
	command, err := line.parse(ctx, os.Args[1:])
	name := commandName(command)
	memory.PaceCollector()
	if !runsAlone(g.job, name) { // the ranks stop together, and a launcher kills what does not end
		os.Exit(g.runAsRank(ctx, command, err))
	}
	g.stdout, g.stderr = standardOutput(), os.Stderr
	if err == nil {
		g.noteSlowdown(name)
		err = g.supervise(ctx, name == "train", func() error { return g.run(command) })
	}
	context.AfterFunc(ctx, func() { // printing may block, if nobody reads standard error
		time.Sleep(grace)
		os.Exit(1)
	})
	os.Exit(g.status(err))
}

// run runs a command, and closes its device.
func (g *globals) run(command *kong.Context) error {
	err := command.Run(g)
	return errors.Join(err, g.closeDevice())
}

func (g *globals) closeDevice() error {
	if g.opened == nil {
		return nil
	}
	return g.opened.Close()
}

// otherCommands returns patterns for the fields of the commands that a line cannot need.
// kong takes longer to reflect on them all than a small job takes to run.
func otherCommands(args []string) (patterns []string) {
	if len(args) == 0 || args[0] == "complete" {
		return nil
	}
	named := false
	for field := range reflect.TypeFor[commandLine]().Fields() {
		_, isCommand := field.Tag.Lookup("cmd")
		if isCommand && strings.ToLower(field.Name) == args[0] {
			named = true
		} else if isCommand {
			patterns = append(patterns, `^commandLine\.`+field.Name+"$")
		}
	}
	if !named {
		return nil
	}
	return patterns
}

func (line *commandLine) newParser(args []string) (*kong.Kong, error) {
	return kong.New(line, kong.Name("mote"), kong.Description(description), kong.Vars{"version": version()},
		kong.WithHyphenPrefixedParameters(true), kong.Writers(line.stdout, line.stderr), kong.IgnoreFields(otherCommands(args)...),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}))
}

func (line *commandLine) parse(ctx context.Context, args []string) (*kong.Context, error) {
	parser, err := line.newParser(args)
	if err != nil {
		return nil, err
	}
	addExamples(parser.Model.Node)
	command, err := parser.Parse(shieldMinus(args))
	if err != nil {
		return nil, advice.Usagef("%w (see mote --help)", err)
	}
	line.begin(ctx, command)
	return command, nil
}

// begin applies what a line says of the whole process.
func (line *commandLine) begin(ctx context.Context, command *kong.Context) {
	if line.Threads > 0 { // every pool of goroutines follows this, and the garbage collector too
		runtime.GOMAXPROCS(min(line.Threads, runtime.NumCPU()))
	}
	command.BindTo(ctx, (*context.Context)(nil))
}
