package chains

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"
)

var twoChains = Layout{Chains: 2, Draws: 5, Names: []string{"mu", "z[1,1]"}, Statistics: []string{"lp__", "stepsize__"}, Model: "a\nb", Sampler: "nuts"}

// writeChains writes draws up to end, in blocks of three that are gathered in twos. mu is 10·chain + draw.
func writeChains(t *testing.T, path string, end int) *Writer {
	t.Helper()
	defer func(old int) { gatheredOfChain = old }(gatheredOfChain)
	gatheredOfChain = 8
	w, err := Create(path, twoChains)
	for first := 0; first < end && err == nil; first += 3 {
		var block []float64
		for chain := range 2 {
			for draw := first; draw < min(first+3, end); draw++ {
				block = append(block, float64(10*chain+draw), []float64{0.1, 1e-300, math.Inf(1), math.Inf(-1), -2}[draw], math.NaN(), 0.5)
			}
		}
		err = w.Write(block)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestChainsAsCSV(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "run") + "/"
	if err := writeChains(t, folder, 5).Commit(); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(folder + "chain_2.csv")
	rows := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
	want := "lp__,stepsize__,mu,z.1.1 nan,0.5,10,0.1 nan,0.5,11,1e-300 nan,0.5,12,inf nan,0.5,13,-inf nan,0.5,14,-2 "
	if strings.Join(rows, " ") != want || !bytes.Contains(text, []byte("# Step size = 0.5\n")) || !bytes.HasSuffix(text, []byte(stanFoot)) {
		t.Errorf("got %s", text)
	}
	var configuration struct {
		ID     int
		Method struct {
			Sample struct {
				Draws int `json:"num_samples"`
			}
		}
	}
	text, _ = os.ReadFile(folder + "chain_2_config.json")
	if err := json.Unmarshal(text, &configuration); err != nil || configuration.ID != 2 || configuration.Method.Sample.Draws != 5 {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestColumnsAreInStansOrderUnderNamesThatItsReadersTake(t *testing.T) {
	for _, c := range []struct{ names, header, row string }{
		{"a M[1,1] M[1,2] M[2,1] M[2,2] M[3,1] M[3,2] b", "a,M.1.1,M.2.1,M.3.1,M.1.2,M.2.2,M.3.2,b", "0,1,3,5,2,4,6,7"},
		{"z[2] μ z[1]", "z.1,z.2,μ", "2,0,1"},
		{"sd.obs sd_obs x.1 b.c[1] b.c[2]", "sd_obs_2,sd_obs,x_1,b_c.1,b_c.2", "0,1,2,3,4"},
		{"lp__ chain draw[1] a:b,c a[east]", "lp_,chain_2,draw_2.1,a_b_c,a_east", "0,1,2,3,4"},
		{"z[1] z[3] w[1] w[1] u[1] u[1,1] v v[1]", "z_1,z_3,w_1,w_1_2,u_1,u_1_1,v,v_2.1", "0,1,2,3,4,5,6,7"},
	} {
		folder, names := t.TempDir(), strings.Fields(c.names)
		w, err := Create(folder, Layout{Chains: 1, Draws: 1, Names: names})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.Write([]float64{0, 1, 2, 3, 4, 5, 6, 7}[:len(names)]), w.Commit()); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(filepath.Join(folder, "chain_1.csv"))
		if lines := strings.Split(string(text), "\n"); !slices.Contains(lines, c.header) || !slices.Contains(lines, c.row) {
			t.Errorf("%s: got %s", c.names, text)
		}
	}
}

func TestChainsAsArray(t *testing.T) {
	path := filepath.Join(t.TempDir(), "draws.npy")
	if err := writeChains(t, path, 5).Commit(); err != nil {
		t.Fatal(err)
	}
	file, _ := os.ReadFile(path)
	r, err := npyio.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	var got []float64
	inf := math.Inf(1)
	want := []float64{0, 0.1, 1, 1e-300, 2, inf, 3, -inf, 4, -2, 10, 0.1, 11, 1e-300, 12, inf, 13, -inf, 14, -2}
	if err := r.Read(&got); err != nil || !slices.Equal(got, want) || !slices.Equal(r.Header.Descr.Shape, []int{2, 5, 2}) {
		t.Errorf("got %v of shape %v (%v)", got, r.Header.Descr.Shape, err)
	}
}

func TestChainsLeaveNoPartAndSpareEarlierRuns(t *testing.T) {
	for _, name := range []string{"new/run/", "new/draws.npy"} {
		dir := t.TempDir()
		path := dir + "/" + name
		err := writeChains(t, path, 4).Commit()
		if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
			t.Errorf("%s: a short run gave %v and left %v", name, err, left)
		}
		first, second := writeChains(t, path, 5), writeChains(t, path, 5)
		if err := first.Commit(); err != nil {
			t.Fatal(err)
		}
		_ = first.Close()
		late := second.Commit()
		if _, again := Create(path, twoChains); late == nil || again == nil || !strings.Contains(again.Error(), "earlier run") {
			t.Errorf("%s: later runs gave %v and %v", name, late, again)
		}
	}
}

func TestTheFilesDoNotDependOnHowTheDrawsCome(t *testing.T) {
	defer func(old int) { gatheredOfChain = old }(gatheredOfChain)
	gatheredOfChain = 10
	var want []byte
	for _, lengths := range [][]int{{40}, slices.Repeat([]int{1}, 40), {2, 25, 4, 6, 3}} {
		folder, first := t.TempDir(), 0
		w, err := Create(folder, Layout{Chains: 2, Draws: 40, Names: []string{"x"}})
		for _, n := range lengths {
			block := make([]float64, 2*n)
			for i := range block {
				block[i] = float64(i/n) + float64((first+i%n)%7)/10
			}
			if first += n; err == nil {
				err = w.Write(block)
			}
		}
		if err != nil || w.Commit() != nil {
			t.Fatal("the draws were not written:", err)
		}
		got, _ := os.ReadFile(filepath.Join(folder, "chain_2.csv"))
		if want == nil {
			want = got
		}
		if !bytes.Equal(got, want) || !bytes.Contains(got, []byte("\n1.5\n1.6\n1\n1.1\n")) {
			t.Errorf("in blocks of %v: got %s", lengths, got)
		}
	}
}
