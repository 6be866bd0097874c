package text

import (
	"strings"
	"testing"
)

func TestDecodeHonoursAByteOrderMark(t *testing.T) {
	for _, data := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if got, err := Decode([]byte(data)); got != "aé" || err != nil {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestDecodeGuessesNoEncoding(t *testing.T) {
	for data, want := range map[string]string{
		"a\nJos\xe9":                    "line 2 is not UTF-8",
		"\ufeffJos\xe9":                 "line 1 is not UTF-8",
		"a\x00b\x00":                    "UTF-16 with a byte-order mark",
		"\x00a\x00b":                    "UTF-16 with a byte-order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00": "line 1 is not UTF-8",
		"\xff\xfea\x00b":                "damaged UTF-16",
	} {
		if got, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
}
