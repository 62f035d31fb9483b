package bench

import (
	"embed"
	"fmt"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/nn"
)

//go:embed models/*.json models/sd15
var models embed.FS

// network is a config, with the images that it is timed on.
type network struct {
	nn.Config
	size              nn.Size
	channels, classes int
	readsText         bool
}

func readModel(name string) (n network, err error) {
	if data, missing := models.ReadFile("models/" + name + ".json"); missing == nil {
		n.Config, err = nn.ParseConfig(data)
	} else {
		n.Config, err = diffusion.ReadConfig(name)
	}
	switch c := n.Config.(type) {
	case nn.UNetConfig:
		n.size, n.channels, n.classes, n.readsText = c.SampleSize, c.InChannels, int(c.ClassEmbeddings), c.ContextWidth > 0
	case nn.DiTConfig:
		n.size, n.channels, n.classes = c.SampleSize, c.InChannels, c.Classes
	case nn.MLPConfig:
		n.size, n.channels, n.classes = nn.Size{Height: 1, Width: c.InFeatures}, 1, int(c.ClassEmbeddings)
	}
	if err == nil && n.size == (nn.Size{}) {
		err = fmt.Errorf("%s has no sample_size: add the size of its images", name)
	}
	return n, err
}
