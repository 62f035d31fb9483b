package workflow

import (
	"fmt"
	"math"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

var predictionNames = map[string]string{
	diffusion.PredictNoise:    "the noise (epsilon)",
	diffusion.PredictVelocity: "the velocity (v)",
	diffusion.PredictImage:    "the image (x0)",
}

// announceTraining tells what was chosen for the caller.
func (o TrainJob) announceTraining(m *diffusion.Model, recipe diffusion.Recipe, images *datasets.Examples, device kernels.Device, steps int) {
	learnsText := m.Text != nil && m.Text.Learnt()
	parameters := m.Weights.Count()
	if learnsText {
		parameters += m.Text.Weights.Count()
	}
	verb := "Training"
	if recipe.From != "" {
		verb = "Fine-tuning"
	}
	o.Note("%s %s on %s of %v, %s, on %s", verb, phrase.Count(parameters, "parameter"), phrase.Count(images.Count, images.Noun()),
		images.Extent(), describeConditions(m), describe(o.Ranks, device))
	o.announceScales(m)
	if latent, ok := m.Codec.(diffusion.Latent); ok {
		o.Note("The network works on the latents of %s, which have %d channels and are %d times smaller each way",
			latent.VAE.Name, latent.Channels, latent.Factor)
	}
	if given := images.Given; given != nil {
		o.Note("Beside each, the network sees one of the given %s", given.Describe())
	}
	o.Note("The network predicts %s", describePrediction(m))
	if m.Size != (nn.Size{}) && m.Network == nil {
		o.Note("The U-Net works at %v, which it can halve, and samples are cropped to %v", m.UNet.SampleSize, m.Size)
	}
	if images.Captions != nil && m.Text == nil && !recipe.Unconditional {
		o.Note("The captions are not used, since this model has no cross-attention")
	}
	if learnsText {
		if cut := m.Text.Shortened(images.Captions); cut > 0 {
			o.Note("Words are left out of %s, since the encoder reads the first %d and knows the %d commonest",
				phrase.Count(cut, "caption"), text.MaxTokens, text.MaxVocabulary)
		}
	}
	if m.Text != nil && m.Text.IsFrozen() {
		if cut := m.Text.Shortened(images.Captions); cut > 0 {
			o.Note("The ends are left out of %s, since the encoder reads the first %d tokens", phrase.Count(cut, "caption"), m.Text.Tokens)
		}
	}
	if _, share := o.Ranks.Part(recipe.Batch); recipe.MicroBatch > 0 && recipe.MicroBatch < share {
		o.Note("Each batch of %d goes through in parts of %d", recipe.Batch, recipe.MicroBatch)
	}
	if idle := o.Ranks.Size() - recipe.Batch; idle > 0 {
		o.Note("A batch of %d leaves %s with no image: %v is for all ranks together", recipe.Batch, phrase.Count(idle, "rank"), option("Batch"))
	}
	if steps > 0 {
		o.Note("Resuming from step %d", steps)
	}
}

// announceScales names the channels that hold nothing to learn, or less than their file did.
func (o TrainJob) announceScales(m *diffusion.Model) {
	const coarse = 1e-5 // float32 has about a hundred values within such a share of a number
	standard, _ := m.Codec.(diffusion.Standard)
	var constant, rounded []string
	for c, deviation := range standard.Deviation {
		name := fmt.Sprint("number ", c)
		if m.Names != nil {
			name = fmt.Sprintf("%.40q", m.Names[c])
		}
		switch {
		case deviation == 0:
			constant = append(constant, name)
		case deviation < coarse*math.Abs(standard.Mean[c]):
			rounded = append(rounded, name)
		}
	}
	if constant != nil {
		o.Note("Samples will repeat the one value of each constant column or channel: %s", phrase.List(constant))
	}
	if rounded != nil {
		o.Warn(advice.Warnf(Trouble, "float32 has too few digits for how little these vary, so subtract their means: %s", phrase.List(rounded)))
	}
}

func describePrediction(m *diffusion.Model) string {
	switch m.Objective.(type) {
	case diffusion.Flow:
		return "the velocity of a flow"
	case diffusion.EDM:
		return "the example, under EDM's preconditioning"
	}
	return predictionNames[m.Schedule.Prediction]
}

func describeConditions(m *diffusion.Model) string {
	switch {
	case m.Text != nil && m.Text.Learnt():
		return "with captions in a vocabulary of " + phrase.Count(len(m.Text.Vocabulary), "word")
	case m.Text != nil && m.Text.IsFrozen():
		return "with captions read by " + m.Text.Frozen.Name
	case m.Text != nil:
		return fmt.Sprintf("with embeddings of %d×%d", m.Text.Tokens, m.Text.Width)
	case m.Classes == 0:
		return "without classes"
	case !m.Guidable:
		return fmt.Sprintf("in %d classes (guidance would need num_class_embeds to be %d)", m.Classes, m.Classes+1)
	}
	return fmt.Sprintf("in %d classes", m.Classes)
}
