package diffusion

import (
	"errors"
	"fmt"

	"github.com/mote/mote/diffusion/text"
)

// UseEmbeddings lets the model take the prompts in a file that [text.ReadEmbeddings] reads.
// The model must have been trained on embeddings from the same text model. Another's
// checkpoint can then be guided if the file has the empty prompt.
func (m *Model) UseEmbeddings(path string) error {
	switch {
	case m.contextWidth() == 0:
		return errors.New("this model has no cross-attention, so it reads no embeddings: leave them out")
	case m.Text != nil && m.Text.Learnt():
		return errors.New("this model learnt its own text encoder, so it reads no embeddings: leave them out")
	case m.Text != nil && m.Text.IsFrozen():
		return errors.New("this model has a frozen text encoder, so it reads no embeddings: leave them out")
	}
	table, err := text.ReadEmbeddings(path)
	switch {
	case err != nil:
		return err
	case table.Width != m.contextWidth():
		return fmt.Errorf("the embeddings in %s are %d wide, and the model's cross_attention_dim is %d: "+
			"make them with the text model that it was trained on", path, table.Width, m.contextWidth())
	case m.Text == nil:
		m.Text, m.Guidable = table, table.Lists("") && m.Classes == 0
	default:
		m.Text = m.Text.With(table)
	}
	return nil
}
