package inventory

import (
	"fmt"
	"strings"

	goyaml "go.yaml.in/yaml/v3"
)

// The limits of one file of manifests. Parsing takes a few hundred bytes for each value, so a limit on size is not enough.
const (
	MaxManifestBytes = 16 << 20
	maxValues        = 250_000
	maxDocuments     = 20_000
	// maxResourceValues bounds one host or pool, since the schema's validator compares each fault with every other.
	maxResourceValues = 25_000
	// maxListDepth bounds Lists within Lists, each of which is decoded again.
	maxListDepth = 3
)

var (
	errTooBig           = fmt.Errorf("the file is over %d MiB: split it", MaxManifestBytes>>20)
	errTooManyValues    = fmt.Errorf("the file has over %d values: split it", maxValues)
	errTooManyDocuments = fmt.Errorf("the file has over %d documents: split it", maxDocuments)
	errListsTooDeep     = fmt.Errorf("its Lists are nested more than %d deep", maxListDepth)
	errAliases          = fmt.Errorf("with its YAML aliases expanded, the file is over %d MiB or %d values", MaxManifestBytes>>20, maxValues)
)

// size is how much there is to decode.
type size struct{ bytes, values int }

func (s size) plus(other size) size { return size{s.bytes + other.bytes, s.values + other.values} }

func (s size) overLimit() bool { return s.bytes > MaxManifestBytes || s.values > maxValues }

// countValues counts the marks that can start an entry of a map or a list, in YAML or JSON.
// It parses nothing, so it also counts those in text and comments.
func countValues(text string) (count int) {
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			count++
		case '-', '?', ':':
			// Bytes past ASCII may start one of YAML's other line breaks.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

// checkAliases measures what the aliases of a file would add, without expanding them.
// The parser's own guard counts values and not bytes, so it lets one long text be repeated thousands of times.
func checkAliases(parts []part, total size) error {
	for _, p := range parts {
		if !strings.Contains(p.text, "&") || !strings.Contains(p.text, "*") {
			continue
		}
		var root goyaml.Node
		if err := goyaml.Unmarshal([]byte(p.text), &root); err != nil {
			if _, isJSON := splitJSON(p.text, p.line); isJSON {
				continue
			}
			return syntaxError(p, err)
		}
		e := expansion{anchored: map[*goyaml.Node]size{}}
		e.measure(&root)
		if total = total.plus(e.added); total.overLimit() {
			return errAliases
		}
	}
	return nil
}

// expansion adds up what one document's aliases stand for.
type expansion struct {
	anchored map[*goyaml.Node]size
	added    size
}

// measure returns a node's size once expanded. An anchor comes before its aliases, so each node is visited once.
func (e *expansion) measure(node *goyaml.Node) size {
	if e.added.overLimit() {
		return size{}
	}
	if node.Alias != nil {
		e.added = e.added.plus(e.anchored[node.Alias])
		return e.anchored[node.Alias]
	}
	total := size{bytes: len(node.Value), values: 1}
	for _, child := range node.Content {
		total = total.plus(e.measure(child))
	}
	if node.Anchor != "" {
		e.anchored[node] = total
	}
	return total
}
