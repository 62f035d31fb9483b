package bench

import "testing"

func TestAPipelinesShardsAreAllMapped(t *testing.T) {
	mapping, err := mapWeights(t.Context(), "../diffusion/latent/testdata/lcm", "unet")
	if err != nil {
		t.Fatal(err)
	}
	defer mapping.Close()
	for _, name := range []string{"conv_in.weight", "conv_out.weight"} {
		if _, ok := mapping.Tensors[name]; !ok {
			t.Errorf("%s is missing", name)
		}
	}
}
