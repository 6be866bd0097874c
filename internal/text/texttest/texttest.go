// Package texttest saves text in the ways that editors and shells do, for tests of what reads it.
package texttest

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// SavedForms returns a text, whose lines end in "\n", as each tool would save it.
func SavedForms(text string) map[string][]byte {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"as it is":           []byte(text),
		"no final newline":   []byte(strings.TrimSuffix(text, "\n")),
		"empty lines at end": []byte(text + "\n  \n"),
		"CRLF":               []byte(crlf),
		"byte-order mark":    []byte("\ufeff" + crlf),
		"UTF-16":             encodeUTF16(binary.LittleEndian, crlf),
		"UTF-16 big-endian":  encodeUTF16(binary.BigEndian, crlf),
	}
}

func encodeUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}
