package text

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or the UTF-16 that a byte-order mark announces. Its errors quote nothing.
// It guesses no encoding, since a wrong guess would silently change an accented user name.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	number := 0
	for line := range bytes.Lines(decoded) {
		number++
		if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8, or UTF-16 with a byte-order mark: save it as UTF-8", number)
		}
	}
	// The UTF-16 decoder replaces what it cannot read.
	if !utf8.Valid(data) && bytes.ContainsRune(decoded, utf8.RuneError) {
		return "", errors.New("the text is damaged UTF-16: save it as UTF-8")
	}
	return string(decoded), nil
}
