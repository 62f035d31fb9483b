package main

import (
	"os"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/digits"
	"github.com/mote/mote/internal/builtin"
)

// defaultRun is where mote train writes, unless told otherwise.
const defaultRun = "mote-run"

// findCheckpoint returns the one that was named, or else the default run if it is there,
// or else "" for the built-in model.
func (g *globals) findCheckpoint(named string) string {
	if named != "" && !builtin.Is(named) {
		return named
	}
	if _, err := os.Stat(defaultRun); err == nil && named == "" {
		g.note("Using the model in %s", defaultRun)
		return defaultRun
	}
	g.note("Using the built-in model of digits")
	return ""
}

// loadModel reads what findCheckpoint found, and any embeddings of its prompts.
func loadModel(checkpoint, embeddings string) (m *diffusion.Model, err error) {
	if checkpoint == "" {
		m, err = digits.Model()
	} else {
		m, err = diffusion.Load(checkpoint)
	}
	if err == nil && embeddings != "" {
		err = m.UseEmbeddings(embeddings)
	}
	return m, err
}
