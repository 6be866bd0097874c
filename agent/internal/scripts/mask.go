package scripts

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	mask = "*****"
	// minPart is the shortest part of a value that is masked by itself. Shorter ones, such as a lone brace, are everywhere.
	minPart = 6
	// maxHeld bounds the output that waits to be told from the start of a value.
	maxHeld = 1 << 20
)

// masker hides values in a stream, wherever the writes are cut. It looks past white space, since PowerShell breaks
// an error's lines in mid-word, and drops NUL bytes, with which some tools' UTF-16 becomes text.
type masker struct {
	to      io.Writer
	needles [][]byte
	// held has not been passed on yet, and hidden says which of its bytes are part of a value.
	held   []byte
	hidden []bool
	// masking is true if the last thing passed on was a mask.
	masking bool
}

func newMasker(to io.Writer, values []string) *masker {
	m := &masker{to: to}
	for _, value := range values {
		m.addNeedle(value, 1)
		// A script may print one line of a value, and the console's code page changes what is not ASCII.
		for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r >= utf8.RuneSelf }) {
			if part != value {
				m.addNeedle(part, minPart)
			}
		}
	}
	return m
}

func (m *masker) addNeedle(text string, shortest int) {
	if needle, _ := withoutSpace([]byte(text)); len(needle) >= shortest {
		m.needles = append(m.needles, needle)
	}
}

// withoutSpace also returns where in text each byte that it kept was.
func withoutSpace(text []byte) (kept []byte, positions []int) {
	for i, b := range text {
		if b > ' ' {
			kept, positions = append(kept, b), append(positions, i)
		}
	}
	return kept, positions
}

func (m *masker) Write(text []byte) (int, error) {
	m.held = append(m.held, bytes.ReplaceAll(text, []byte{0}, nil)...)
	m.hidden = append(m.hidden, make([]bool, len(m.held)-len(m.hidden))...)
	dense, positions := withoutSpace(m.held)
	safe := len(m.held)
	for _, needle := range m.needles {
		m.hide(dense, positions, needle)
		if start := unfinished(dense, needle); start < len(dense) {
			safe = min(safe, positions[start])
		}
	}
	m.pass(max(safe, len(m.held)-maxHeld))
	return len(text), nil
}

func (m *masker) hide(dense []byte, positions []int, needle []byte) {
	for start := 0; ; start++ {
		found := bytes.Index(dense[start:], needle)
		if found < 0 {
			return
		}
		start += found
		for i := positions[start]; i <= positions[start+len(needle)-1]; i++ {
			m.hidden[i] = true
		}
	}
}

// unfinished returns where the longest end of text begins that more output could make into needle, or len(text).
func unfinished(text, needle []byte) int {
	start := max(0, len(text)-len(needle)+1)
	for !bytes.HasPrefix(needle, text[start:]) {
		start++
	}
	return start
}

// Flush passes on what is held. A script that was stopped may have printed only the start of a value.
func (m *masker) Flush() {
	if dense, positions := withoutSpace(m.held); len(dense) >= minPart {
		m.hide(dense, positions, dense)
	}
	m.pass(len(m.held))
}

func (m *masker) pass(count int) {
	var shown []byte
	for i, b := range m.held[:count] {
		if !m.hidden[i] {
			shown = append(shown, b)
		} else if !m.masking {
			shown = append(shown, mask...)
		}
		m.masking = m.hidden[i]
	}
	m.held, m.hidden = slices.Delete(m.held, 0, count), slices.Delete(m.hidden, 0, count)
	_, _ = m.to.Write(shown) // A log never fails.
}
