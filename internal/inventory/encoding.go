package inventory

import (
	"strings"

	"github.com/casement-project/casement/internal/text"
)

// tidyLines also drops the byte-order marks that joining files leaves at the start of a line.
var tidyLines = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// decodeText ends each line with "\n".
func decodeText(data []byte) (string, error) {
	decoded, err := text.Decode(data)
	return tidyLines.Replace(decoded), err
}
