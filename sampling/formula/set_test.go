package formula

import (
	"strings"
	"testing"
)

func TestSetRewritesOnlyTheStatementsThatItNames(t *testing.T) {
	const text = "\ufeffparam a, b[2], `c d` # three\r\nk = 1 +\n 2; param 0 < p < 1\nreport r = k\ny ~ normal(a + sum(b) + `c d` + p, k)"
	f, err := Parse("m.mote", text)
	if err != nil {
		t.Fatal(err)
	}
	set, err := f.Set(map[string]string{"a": "-1", "c d": "2", "k": "5", "p": "0.5", "y": "[1, 2]"})
	if want := "`y` = [1, 2]; a = -1; param b[2]; `c d` = 2 # three\r\nk = 5\n; p = 0.5\nreport r = k\n"; err != nil || !strings.HasPrefix(set.Text(), want) {
		t.Fatalf("got %+v, %v", set, err)
	}
	if m, err := set.Bind(nil); err != nil || m.Dim() != 2 || f.Text() != strings.TrimPrefix(text, "\ufeff") {
		t.Errorf("got %+v, %v", m, err)
	}
	for want, values := range map[string]map[string]string{"no parameter or constant r": {"r": "1"}, "one expression": {"a": "1 # 2"}, "line 2": {"k": "*"}} {
		if _, err := f.Set(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
