package utf

import "testing"

func TestMarkSelectsTheEncoding(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"x":                     "x",
		"\xef\xbb\xbfxé":        "xé",
		"\xff\xfex\x00\xe9\x00": "xé",
		"\xfe\xff\x00x\x00\xe9": "xé",
		"\xff\xfex\x00\xe9":     "x\ufffd",
		"caf\xe9":               "caf\xe9",
	} {
		if got := string(Bytes([]byte(data))); got != want {
			t.Errorf("%q gave %q, want %q", data, got, want)
		}
	}
}
