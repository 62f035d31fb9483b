package diffusion

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/tensorfile"
)

func sameModel(a, b *Model) bool {
	tensors := func(m *Model) map[string][]float32 {
		values := map[string][]float32{}
		for _, p := range m.Weights.Params() {
			values[p.Name] = m.Weights.Get(p.Name).Float32s()
		}
		return values
	}
	return reflect.DeepEqual([]any{a.UNet, a.Schedule, a.Classes, a.Guidable, tensors(a)}, []any{b.UNet, b.Schedule, b.Classes, b.Guidable, tensors(b)})
}

func copyOf(t *testing.T, dir string) string {
	to := t.TempDir()
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func TestSaveAndLoad(t *testing.T) {
	for _, m := range []*Model{trained(t, tinyRecipe(2)), must(Load("testdata/scaled")), must(Load("testdata/deep-cross")), must(LoadFS(os.DirFS("testdata/resampling")))} {
		dir := t.TempDir()
		if check(t, m.Save(dir)); !sameModel(must(Load(dir)), m) {
			t.Errorf("%+v does not read back", m.UNet)
		}
	}
}

func TestSaveHalf(t *testing.T) {
	m, dir := must(Load("testdata/resampling")), t.TempDir() // whose weights are float16
	if check(t, m.SaveHalf(dir)); !sameModel(must(Load(dir)), m) {
		t.Error("the model differs")
	}
	if file := must(os.ReadFile(filepath.Join(dir, unetDir, weightsFile))); bytes.Contains(file, []byte(`"F32"`)) {
		t.Error("a tensor is float32")
	}
}

func TestDamagedShards(t *testing.T) {
	dir := copyOf(t, "testdata/resampling")
	shard := must(filepath.Glob(filepath.Join(dir, unetDir, "*00002-of*")))[0]
	check(t, os.Remove(shard))
	_, err := Load(dir)
	wantError(t, err, shard)
	check(t, os.WriteFile(filepath.Join(dir, unetDir, weightsFile+".index.json"), []byte(`{"weight_map": {"a": "../a"}}`), 0o666))
	_, err = Load(dir)
	wantError(t, err, "outside")
}

func TestSaveRefusesWeightsOfAnotherConfig(t *testing.T) {
	m, dir := must(Load("testdata/plain")), t.TempDir()
	m.UNet.LayersPerBlock++
	wantError(t, m.Save(dir), "not those of")
	m.Weights = nil
	if wantError(t, m.Save(dir), "not those of"); len(must(os.ReadDir(dir))) > 0 {
		t.Error("it wrote files")
	}
}

func editTensors(edit func(tensors map[string]*tensor.Dense)) func(path string) error {
	return func(path string) error {
		file := must(tensorfile.Read(path))
		edit(file.Tensors)
		return file.Write(path)
	}
}

func editBytes(edit func([]byte) []byte) func(path string) error {
	return func(path string) error { return os.WriteFile(path, edit(must(os.ReadFile(path))), 0o666) }
}

func TestAFlatFolderWithOldNames(t *testing.T) {
	dir := copyOf(t, "testdata/ddpm")
	for _, name := range []string{unetDir + "/" + unetFile, unetDir + "/" + weightsFile, schedulerDir + "/" + schedulerFile} {
		check(t, os.Rename(filepath.Join(dir, name), filepath.Join(dir, filepath.Base(name))))
	}
	check(t, os.Remove(filepath.Join(dir, unetDir)), os.Remove(filepath.Join(dir, schedulerDir)))
	older := strings.NewReplacer("to_q", "query", "to_k", "key", "to_v", "value", "to_out.0", "proj_attn")
	check(t, editTensors(func(tensors map[string]*tensor.Dense) {
		for name, values := range tensors {
			delete(tensors, name)
			tensors[older.Replace(name)] = values
		}
	})(filepath.Join(dir, weightsFile)), os.Rename(filepath.Join(dir, weightsFile), filepath.Join(dir, weightsStem+".fp16.safetensors")))
	if !sameModel(must(Load(dir)), must(Load("testdata/ddpm"))) {
		t.Error("the model differs")
	}
}

func TestDamagedCheckpoints(t *testing.T) {
	good, weights := t.TempDir(), unetDir+"/"+weightsFile
	check(t, trained(t, tinyRecipe(1)).Save(good))
	replace := func(old, with string) func(string) error {
		return editBytes(func(b []byte) []byte { return bytes.Replace(b, []byte(old), []byte(with), 1) })
	}
	for _, c := range []struct {
		file   string
		damage func(path string) error
		want   string
	}{
		{weights, editBytes(func(b []byte) []byte { return b[:len(b)-100] }), "cut short"},
		{weights, editBytes(func([]byte) []byte { return nil }), "cut short"},
		{weights, editBytes(func(b []byte) []byte { b[5] = 0xff; return b }), "header too large"},
		{weights, editBytes(func(b []byte) []byte { b[len(b)-4] ^= 1; return b }), "corrupt"},
		{weights, editBytes(func(b []byte) []byte { return append(b[:len(b)-4], 0, 0, 0xc0, 0x7f) }), "NaN"},
		{weights, editBytes(func([]byte) []byte { return []byte("version https://git-lfs.github.com/spec/v1\n") }), "git lfs pull"},
		{weights, func(path string) error { return os.Rename(path, filepath.Join(filepath.Dir(path), pickleFile)) }, "pickle"},
		{weights, os.Remove, "not a whole checkpoint"},
		{weights, editTensors(func(m map[string]*tensor.Dense) { delete(m, "conv_in.bias") }), "conv_in.bias is missing"},
		{weights, editTensors(func(m map[string]*tensor.Dense) { m["extra"] = m["conv_in.bias"] }), `no tensor "extra"`},
		{weights, editTensors(func(m map[string]*tensor.Dense) { m["conv_out.bias"] = m["conv_in.bias"] }), "conv_out.bias has the shape"},
		{schedulerDir + "/" + schedulerFile, os.Remove, schedulerFile},
		{unetDir + "/" + unetFile, editBytes(func(b []byte) []byte { return b[:40] }), "not valid JSON"},
		{recordFile, replace(`"format": 1`, `"format": 3`), "newer mote"},
		{recordFile, replace(`"format": 1,`, ""), "corrupt"},
		{weights, func(path string) error { return os.Rename(path, path+".index.json") }, "shards"},
		{indexFile, replace(`"unet"`, `"vqvae": ["diffusers", "VQModel"], "unet"`), `"vqvae" (VQModel)`},
		{indexFile, replace("{", ""), "corrupt"},
		{weights, editTensors(func(m map[string]*tensor.Dense) { m["a.key.b"], m["a.to_k.b"] = m["conv_in.bias"], m["conv_in.bias"] }), "twice"},
		{recordFile, replace(`"classes": 2`, `"classes": 1`), "no_class_row"},
	} {
		dir := copyOf(t, good)
		check(t, c.damage(filepath.Join(dir, c.file)))
		_, err := Load(dir)
		wantError(t, err, c.want)
		wantError(t, err, dir)
	}
}
