package diffusion

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// recipeFields is a Recipe without its methods.
type recipeFields Recipe

// storedRecipe has a config in place of each of a recipe's interfaces.
type storedRecipe struct {
	*recipeFields
	Network   json.RawMessage `json:"network,omitempty"`
	Objective json.RawMessage `json:"objective,omitempty"`
	Codec     json.RawMessage `json:"codec,omitempty"`
}

// MarshalJSON writes the network, the objective and the codec as a checkpoint has them.
func (r Recipe) MarshalJSON() ([]byte, error) {
	network, networkErr := formatPart(r.Network)
	objective, objectiveErr := formatPart(r.Objective)
	codec, codecErr := formatPart(r.Codec)
	if err := cmp.Or(networkErr, objectiveErr, codecErr); err != nil {
		return nil, err
	}
	return json.Marshal(storedRecipe{(*recipeFields)(&r), network, objective, codec})
}

// UnmarshalJSON sets the fields that the text has, and refuses a key that it does not know.
// To read a part that is the caller's own, r must already have one of that type, as in [Own].
func (r *Recipe) UnmarshalJSON(data []byte) (err error) {
	stored, own := storedRecipe{recipeFields: (*recipeFields)(r)}, r.own()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&stored); err == nil && stored.Network != nil {
		r.Network, err = parseIfAny(stored.Network, own.parseNetwork)
	}
	if err == nil && stored.Objective != nil {
		r.Objective, err = parseIfAny(stored.Objective, own.parseObjective)
	}
	if err == nil && stored.Codec != nil {
		r.Codec, err = parseIfAny(stored.Codec, own.parseCodec)
	}
	return err
}

func (r Recipe) own() Own { return Own{r.Network, r.Objective, r.Codec} }
