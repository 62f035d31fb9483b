package diffusion

import (
	"testing"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
)

func TestThePredictionFollowsTheDataAndTheBudget(t *testing.T) {
	usual := DefaultRecipe()
	for _, c := range []struct {
		name                    string
		height, width, channels int
		budget                  Budget
		batch                   int
		want                    string
	}{
		{"digits", 28, 28, 1, usual.Budget, usual.Batch, PredictNoise},
		{"digits for a time", 28, 28, 1, Budget{Time: time.Minute}, 64, PredictNoise},
		{"padded digits", 32, 32, 1, Budget{Steps: 900}, 32, PredictNoise},
		{"a grey strip", 12, 80, 1, Budget{Steps: 3600}, 8, PredictNoise},
		{"few steps", 28, 28, 1, Budget{Steps: 300}, 256, PredictImage},
		{"small batches", 28, 28, 1, Budget{Steps: 900}, 8, PredictImage},
		{"colour", 16, 16, 3, usual.Budget, usual.Batch, PredictImage},
		{"larger grey", 48, 48, 1, Budget{Time: time.Hour}, 64, PredictImage},
	} {
		for _, files := range [][]string{nil, {"1.png"}} {
			images := &datasets.Images{Count: 1, Height: c.height, Width: c.width, Channels: c.channels, Files: files}
			if got := (Recipe{Budget: c.budget, Batch: c.batch}).suitedPrediction(images.Examples()); got != c.want {
				t.Errorf("%s, from the files %v: got %s, want %s", c.name, files, got, c.want)
			}
		}
	}
}

func TestTheDefaultRecipePredictsTheDigitsNoise(t *testing.T) {
	recipe := DefaultRecipe()
	recipe.MicroBatch = 1
	trainer := must(NewTrainer(open(t, cpu.Options{}), datasets.Digits(), recipe))
	defer trainer.Close()
	if got := must(trainer.Model()).Schedule.Prediction; got != PredictNoise {
		t.Errorf("got %s", got)
	}
}

func TestARunKeepsItsPredictionUnderALongerBudget(t *testing.T) {
	dir := finishedRun(t, 2)
	must(train(t, must(OpenRun(dir)), 0, TrainOptions{Budget: Budget{Time: time.Nanosecond}}))
	must(train(t, must(OpenRun(dir)), 0, TrainOptions{}))
	if got := must(Load(dir)).Schedule.Prediction; got != PredictImage {
		t.Errorf("got %s", got)
	}
}
