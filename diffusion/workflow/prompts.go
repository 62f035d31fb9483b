package workflow

import (
	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/text"
)

// known returns prompts without the words that the model has not learnt, and names each of those.
// A prompt with no other word stays whole, for the sampler to refuse.
func (o SampleJob) known(m *diffusion.Model, prompts []string) (kept []string) {
	named := map[string]bool{}
	for _, prompt := range prompts {
		var rest string
		var unknown []text.UnknownWord
		if m.Text != nil {
			rest, unknown = m.Text.Known(prompt)
		}
		if rest == "" {
			rest, unknown = prompt, nil
		}
		for _, u := range unknown {
			if !named[u.Word] {
				o.Warn(advice.Warnf(UnreadWords, "%q is skipped, as the model has not learnt it: the nearest that it knows is %q", u.Word, u.Nearest))
			}
			named[u.Word] = true
		}
		kept = append(kept, rest)
	}
	return kept
}
