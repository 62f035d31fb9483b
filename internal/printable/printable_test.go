package printable

import (
	"encoding/json"
	"encoding/xml"
	"html"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func TestEscapes(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b]0;title\a":        `\u001b]0;title\u0007`,
		"a\rb\u009b2J\x7f":      `a\u000db\u009b2J\u007f`,
		"\u202eabc\uffff\x9b":   `\u202eabc\uffff` + "\ufffd",
		"Zoë 東京\n\tمی\u200cشود": "Zoë 東京\n\tمی\u200cشود",
	} {
		if got := Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAnyLineIsXMLText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		var read string
		err := xml.Unmarshal([]byte("<a>"+html.EscapeString(line)+"</a>"), &read)
		if err != nil || read != line || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q reads as %q: %v", line, read, err)
		}
	})
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	const text = "\x1b\x7f\u009b\u202e\\"
	var written strings.Builder
	if err := json.NewEncoder(Writer{To: &written}).Encode(text); err != nil {
		t.Fatal(err)
	}
	var read string
	if err := json.Unmarshal([]byte(written.String()), &read); err != nil || read != text || strings.Contains(written.String(), "\u009b") {
		t.Errorf("%q reads as %q: %v", written.String(), read, err)
	}
}
