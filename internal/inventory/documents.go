package inventory

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// MaxManifestBytes bounds one file of manifests.
const MaxManifestBytes = 64 << 20

// document is one object of a file, as JSON.
type document struct {
	line int
	json []byte
	err  error
}

// readDocuments splits a file of YAML documents or of JSON objects.
func readDocuments(r io.Reader) ([]document, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxManifestBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxManifestBytes {
		return nil, fmt.Errorf("the file is over %d MiB", MaxManifestBytes>>20)
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	var documents []document
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for line := 1; ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			// The reader's error quotes the line, which may be part of a key.
			return documents, inDocument(line, "a line starts with ---, and has more than a comment after it")
		}
		documents = append(documents, parseDocument(string(part), line)...)
		line += bytes.Count(part, []byte("\n")) + 1
	}
}

// parseDocument returns the objects between two separators.
func parseDocument(text string, line int) []document {
	body := text
	if strings.HasPrefix(body, "---") { // The reader keeps a separator that nothing precedes.
		_, body, _ = strings.Cut(body, "\n")
	}
	body = strings.TrimLeft(body, "\n")
	line += strings.Count(text[:len(text)-len(body)], "\n")
	if objects, ok := splitJSON(body, line); ok {
		return objects
	}
	if strings.TrimSpace(body) == "..." {
		return nil
	}
	d := document{line: line}
	d.json, d.err = fromYAML(body, line)
	if string(d.json) == "null" {
		return nil
	}
	return []document{d}
}

// splitJSON reports false for anything but a run of JSON values, of which YAML would read only the first.
func splitJSON(text string, line int) ([]document, bool) {
	var documents []document
	decoder := json.NewDecoder(strings.NewReader(text))
	for counted := 0; ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, true
		} else if err != nil || raw[0] != '{' {
			if len(documents) == 0 || strings.HasPrefix(strings.TrimSpace(text[decoder.InputOffset():]), "#") {
				return nil, false
			}
			return append(documents, document{line: line, err: errors.New("what follows this JSON object is not another")}), true
		}
		start := int(decoder.InputOffset()) - len(raw)
		line += strings.Count(text[counted:start], "\n")
		counted = start
		documents = append(documents, document{line: line, json: raw})
	}
}

var invisible = regexp.MustCompile(`(?m)^ *[\t\x{a0}]|:\x{a0}`)

func fromYAML(text string, line int) ([]byte, error) {
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err == nil && hasSecondValue(text) {
		return nil, inDocument(line, "more follows the first object, and kubectl would ignore it: check the indentation, or put --- between them")
	}
	if err == nil {
		return data, nil
	}
	// One of the parser's errors goes on to quote a value.
	message, _, _ := strings.Cut(err.Error(), ", key: ")
	if invisible.MatchString(text) {
		message += "; look for a tab in the indentation, or a no-break space"
	}
	if strings.HasPrefix(text, "```") || strings.Contains(text, "\n```") {
		message += "; delete the ``` lines that came with the copied text"
	}
	return nil, inDocument(line, message)
}

// hasSecondValue finds what YAMLToJSON drops without a word, such as an object after "...".
func hasSecondValue(text string) bool {
	decoder := goyaml.NewDecoder(strings.NewReader(text))
	var ignored any
	return decoder.Decode(&ignored) == nil && !errors.Is(decoder.Decode(&ignored), io.EOF)
}

// inDocument names a document by its first line, from which the parser counts.
func inDocument(line int, message string) error {
	return fmt.Errorf("in the document from line %d: %s", line, message)
}

// ReadObjects returns each object of a file as JSON. The file is as for ReadManifests.
func ReadObjects(r io.Reader) ([]json.RawMessage, error) {
	documents, err := readDocuments(r)
	var objects []json.RawMessage
	for _, d := range documents {
		objects, err = append(objects, d.json), errors.Join(err, d.err)
	}
	return objects, err
}
