package scripts

import (
	"bytes"
	"strings"

	"github.com/casement-project/casement/internal/hostfile"
)

const (
	// A host's message keeps its first 1,000 characters, and the very last line must be among them.
	maxQuoted      = 600
	maxQuotedLines = 10
	keptOutput     = 4 << 10
)

// lastLines keeps the end of what is written to it.
type lastLines struct{ end []byte }

func (l *lastLines) Write(text []byte) (int, error) {
	l.end = append(l.end, text...)
	l.end = l.end[max(0, len(l.end)-keptOutput):]
	return len(text), nil
}

func (l *lastLines) endsLine() bool { return len(l.end) == 0 || bytes.HasSuffix(l.end, []byte("\n")) }

// String puts the last lines that are not blank on one.
func (l *lastLines) String() string {
	var lines []string
	for line := range strings.Lines(string(l.end)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	end, _ := hostfile.EndOfLog([]byte(strings.Join(lines[max(0, len(lines)-maxQuotedLines):], "\n")), maxQuoted)
	return strings.ReplaceAll(string(end), "\n", " | ")
}
