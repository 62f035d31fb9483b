package main

import (
	"cmp"

	"github.com/mote/mote/diffusion"
)

// defaultRun is where mote train writes, unless told otherwise.
const defaultRun = "mote-run"

// findCheckpoint returns the one that was named, or else the default run.
func (g *globals) findCheckpoint(named string) string { return cmp.Or(named, defaultRun) }

// loadModel reads what findCheckpoint found, and any embeddings of its prompts.
func loadModel(checkpoint, embeddings string) (*diffusion.Model, error) {
	m, err := diffusion.Load(checkpoint)
	if err == nil && embeddings != "" {
		err = m.UseEmbeddings(embeddings)
	}
	return m, err
}
