package workflow

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/digits"
	"github.com/mote/mote/internal/builtin"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/session"
)

// isBuiltin reports whether a checkpoint is the built-in model of digits.
func isBuiltin(checkpoint string) bool { return checkpoint == "" || builtin.Is(checkpoint) }

// openModel opens a model's folder or Hugging Face id. The session hears of any downloads.
func openModel(ctx context.Context, s session.Session, name string) (*hub.Repo, error) {
	return hub.Open(ctx, name, hub.Options{Progress: downloading(s)})
}

// downloading gives each large file a note and a stage.
func downloading(s session.Session) func(file string, done, total int64) {
	const megabyte = 1e6
	var current string
	var before int64 // came in an earlier call
	return func(file string, done, total int64) {
		if total < megabyte {
			return
		}
		fraction := float64(done) / float64(total)
		if file != current || done < before {
			current, before = file, done
			s.Note("Downloading %s, of %s", file, humanize.Bytes(uint64(total)))
		}
		s.Report(session.Progress{Fraction: fraction, Count: float64(done-before) / megabyte, Units: "MB"})
	}
}

// frozen tells the session how a model's text encoder and VAE are fetched and run.
func frozen(s session.Session, textEncoder, vae string) diffusion.Frozen {
	var advance func(done, total int)
	return diffusion.Frozen{
		TextEncoder: textEncoder, VAE: vae, Downloading: downloading(s),
		Encoding: func(what string, done, total int) {
			if advance == nil {
				s.Note("Encoding %d %s", total, what)
				advance = s.Stage(what, 1)
			}
			advance(done, total)
			if done == total {
				advance = nil
			}
		},
	}
}

// localCheckpoint returns a checkpoint's folder, which is in the cache if it has a Hugging Face id.
func localCheckpoint(ctx context.Context, s session.Session, checkpoint string) (string, error) {
	if !hub.IsID(checkpoint) {
		return checkpoint, nil
	}
	repo, err := openModel(ctx, s, checkpoint)
	if err != nil {
		return "", err
	}
	return diffusion.Fetch(repo)
}

// loadModel reads a checkpoint, with any frozen parts, and any embeddings of its prompts.
func loadModel(ctx context.Context, s session.Session, checkpoint, embeddings string, parts diffusion.Frozen) (m *diffusion.Model, err error) {
	if isBuiltin(checkpoint) {
		s.Note("Using the built-in model of digits")
		m, err = digits.Model()
	} else if checkpoint, err = localCheckpoint(ctx, s, checkpoint); err == nil {
		m, err = diffusion.Load(checkpoint)
	}
	if err == nil {
		err = m.OpenFrozen(ctx, parts)
	}
	if err != nil || embeddings == "" {
		return m, err
	}
	return m, m.UseEmbeddings(embeddings)
}

// openSet opens images, and refuses outputs that would replace a file of theirs.
func openSet(ctx context.Context, s session.Session, source string, options imageset.Options, written ...string) (*imageset.Set, error) {
	var downloading, decoding func(done, total int)
	options.Downloading = func(done, total int64) {
		if downloading == nil {
			s.Note("Downloading %s", source)
			downloading = s.Stage("MB", 1e6)
		}
		downloading(int(done), int(total))
	}
	options.Progress = func(done, total int) {
		if decoding == nil {
			decoding = s.Stage("images", 1)
		}
		decoding(done, total)
	}
	set, err := imageset.Open(ctx, source, options)
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		s.Note("%v", note)
	}
	if i := slices.IndexFunc(written, set.Reads); i >= 0 {
		err := advice.Usagef("%s is part of the data, and would be replaced: name another file to write", written[i])
		return nil, cmp.Or(err, set.Close())
	}
	return set, nil
}

func checkDrawable(plot string, channels int) error {
	if plot != "" && !drawing.Possible(channels) {
		return advice.Usagef("%v cannot draw images of %d channels: leave it out", option("Plot"), channels)
	}
	return nil
}
