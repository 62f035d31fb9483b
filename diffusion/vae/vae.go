// Package vae runs the autoencoders of latent diffusion models: diffusers' AutoencoderKL and AutoencoderTiny.
//
// [Open] maps a model's weights, and [VAE.Codec] compiles it for pictures of one size. Pictures are in [-1, 1], and
// latents are scaled as a diffusion model sees them. Both have their channels first.
package vae

import (
	"errors"
	"io/fs"
	"path"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/nn"
)

const configFile = "config.json"

// VAE is an autoencoder with its weights.
type VAE struct {
	nn.Autoencoder
	weights  *nn.Weights
	unmap    func()
	checksum func() (string, error)
}

// Open reads the autoencoder in a pipeline's vae folder, or else at the root of a model.
func Open(repo *hub.Repo) (*VAE, error) {
	folder := folderOf(repo)
	var params []nn.Param
	var configText []byte
	config, err := component.Read(repo, path.Join(folder, configFile), func(data []byte) (a nn.Autoencoder, err error) {
		configText = data
		if a, err = nn.ParseAutoencoder(data); err == nil {
			params, err = nn.AutoencoderParams(a)
		}
		return a, err
	})
	if err != nil {
		return nil, err
	}
	find, unmap, err := component.Map(repo, folder, params)
	if err != nil {
		return nil, err
	}
	weights, err := nn.StoredWeights(params, find)
	if err != nil {
		unmap()
		return nil, err
	}
	return &VAE{config, weights, unmap, func() (string, error) { return component.Checksum(configText, params, find) }}, nil
}

// folderOf returns the folder of the autoencoder. A pipeline may have a config of something else at its root.
func folderOf(repo *hub.Repo) string {
	const folder = "vae"
	if repo.Has("model_index.json") || repo.Has(path.Join(folder, configFile)) {
		return folder
	}
	if !repo.Has(configFile) {
		if _, err := repo.File(path.Join(folder, configFile)); !errors.Is(err, fs.ErrNotExist) {
			return folder // Reading it says what else is wrong.
		}
	}
	return ""
}

// Checksum identifies the config and the weights.
func (v *VAE) Checksum() (string, error) { return v.checksum() }

// Close unmaps the weights. Its codecs must be closed first.
func (v *VAE) Close() { v.unmap() }
