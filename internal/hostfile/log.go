package hostfile

import "bytes"

// EndOfLog returns the last lines that fit in limit bytes, and whether there were more.
// If not even the last line fits, it returns the end of that.
func EndOfLog(log []byte, limit int) (end []byte, truncated bool) {
	if len(log) <= limit {
		return log, false
	}
	// The byte before the cut shows whether a line begins at it.
	if _, lines, _ := bytes.Cut(log[len(log)-limit-1:], []byte("\n")); len(lines) > 0 {
		return lines, true
	}
	return log[len(log)-limit:], true
}
