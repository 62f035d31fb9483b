package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mote/mote/internal/fakeranks"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/session"
)

// quarterlySales returns the rows of some series over those years, of which the third is constant.
func quarterlySales(from, to int) string {
	var text strings.Builder
	r := rand.New(rand.NewPCG(uint64(from), 1))
	for series := range 20 {
		for quarter := 4 * from; quarter < 4*to; quarter++ {
			price := r.IntN(9)
			sales := map[bool]int{false: 50 + 9*(quarter%4) - 2*price + r.IntN(5), true: 7}[series == 2]
			fmt.Fprintf(&text, "\"shop, %d\",%d-%02d-01,%d,%d\n", series, quarter/4, 1+3*(quarter%4), sales, price)
		}
	}
	return text.String()
}

func TestWeeklySeasonsKeepToTheYear(t *testing.T) {
	const weeks, ahead = 420, 52
	truth := func(week int) float64 { return 100 + 30*math.Sin(2*math.Pi*7*float64(week)/365.25) }
	text, r := []byte("ds,y\n"), rand.New(rand.NewPCG(1, 2))
	for week := range weeks {
		text = fmt.Appendf(text, "%s,%v\n", time.Date(2012, 1, 1+7*week, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), truth(week)+r.NormFloat64())
	}
	path := filepath.Join(t.TempDir(), "weeks.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	result := must(Forecaster{Session: onCPU(t), Data: Data{Path: path}, Preset: "auto"}.Forecast(t.Context(), Horizon{Steps: ahead, Level: 0.9}))
	for h, mean := range result.Array("means") {
		if want := truth(weeks + h); !(math.Abs(mean-want) < 1) {
			t.Errorf("week %d is %v, want %v", h, mean, want)
		}
	}
}

func TestPartsAndRanksChangeNoForecast(t *testing.T) {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file := func(rows string) Data {
		path := filepath.Join(t.TempDir(), "sales.csv")
		if err := os.WriteFile(path, []byte("Sales by shop\nunique_id,ds,y,price\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
		return Data{Path: path}
	}
	early, late, future := quarterlySales(2000, 2003), quarterlySales(2003, 2008), file(quarterlySales(2008, 2009))
	forecast := func(d Data, partBytes int, group *ranks.Group, out string) (string, error) {
		f := Forecaster{
			Session: session.On(device), Data: d, Preset: "arima(1,0,0)(0,1,0)", Regressor: []string{"price"},
			Backtest: 1, Ranks: group, Out: out, partBytes: partBytes,
		}
		r, err := f.Forecast(t.Context(), Horizon{Steps: 3, Level: 0.9, Future: future})
		if err != nil {
			return "", err
		}
		var text strings.Builder
		if err = r.Write(t.Context(), out, &text); out != "" && err == nil {
			var written []byte
			written, err = os.ReadFile(out)
			text.Write(written)
		}
		return fmt.Sprint(text.String(), r.Summary, r.Fields, r.Warnings), err
	}
	grouped := file(quarterlySales(2000, 2008))
	for _, d := range []Data{grouped, file(early + late)} {
		want, err := forecast(d, 0, nil, "")
		if err != nil || !strings.Contains(want, "\"shop, 2\",2008-07-01,7,0,7,7\n") {
			t.Fatal(want, err)
		}
		for bytes, out := range map[int]string{500: "", 3000: filepath.Join(t.TempDir(), "ahead.csv")} {
			if got, err := forecast(d, bytes, nil, out); got != want {
				t.Errorf("parts of %d bytes give %s %v", bytes, got, err)
			}
		}
		for _, err := range fakeranks.Run(3, func(group *ranks.Group) error {
			got, err := forecast(d, 3000, group, "")
			if err == nil && got != want {
				return fmt.Errorf("rank %d has %s", group.Rank(), got)
			}
			return err
		}) {
			if err != nil {
				t.Error(err)
			}
		}
	}
	newcomer := file(quarterlySales(2000, 2008) + "new,2007-07-01,3,1\nnew,2007-10-01,4,1\n")
	for _, bytes := range []int{0, 500} {
		if got, err := forecast(newcomer, bytes, nil, ""); err != nil || !strings.Contains(got, "2008-07-01,7,0,7,7\n") || !strings.Contains(got, "new,2008-01-01,,") {
			t.Errorf("a series that the future lacks gives %s %v", got, err)
		}
	}
	if _, err := forecast(file(early), 0, nil, ""); err == nil || !strings.Contains(err.Error(), "no row for 2003-01-01") {
		t.Errorf("a future of other dates gives %v", err)
	}
	if _, err := (Forecaster{Preset: "factor(1,1)", Backtest: 1}).newJob(); err == nil || !strings.Contains(err.Error(), "takes no") {
		t.Errorf("a backtest of a factor model gives %v", err)
	}
	if _, err := forecast(file(quarterlySales(2000, 2008)+"last,2000-01-01,oops,1\n"), 3000, nil, ""); err == nil || !strings.Contains(err.Error(), "line 643") {
		t.Errorf("a fault in the last part gives %v", err)
	}
}
