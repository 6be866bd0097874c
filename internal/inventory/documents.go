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

// part is the text between two separators.
type part struct {
	line int
	text string
}

// document is one object of a file, as JSON.
type document struct {
	line int
	json []byte
	err  error
}

// readDocuments splits a file of YAML documents or of JSON objects. It checks the limits before it decodes any.
func readDocuments(r io.Reader) ([]document, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	total := size{bytes: len(text), values: countValues(text)}
	if total.values > maxValues {
		return nil, errTooManyValues
	}
	parts, splitErr := split(text)
	if len(parts) > maxDocuments {
		return nil, errTooManyDocuments
	}
	if err := checkAliases(parts, total); err != nil {
		return nil, err
	}
	var documents []document
	for _, p := range parts {
		if documents = append(documents, parseDocument(p)...); len(documents) > maxDocuments {
			return nil, errTooManyDocuments
		}
	}
	return documents, splitErr
}

func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxManifestBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxManifestBytes {
		return "", errTooBig
	}
	return decodeText(data)
}

// split stops once it has more parts than a file may.
func split(text string) (parts []part, _ error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for line := 1; len(parts) <= maxDocuments; {
		data, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			// The reader's error quotes the line, which may be part of a key.
			return parts, inDocument(line, "a line starts with ---, and has more than a comment after it")
		}
		parts = append(parts, newPart(string(data), line))
		line += bytes.Count(data, []byte("\n")) + 1
	}
	return parts, nil
}

func newPart(text string, line int) part {
	body := text
	if strings.HasPrefix(body, "---") { // The reader keeps a separator that nothing precedes.
		_, body, _ = strings.Cut(body, "\n")
	}
	body = strings.TrimLeft(body, "\n")
	return part{line: line + strings.Count(text[:len(text)-len(body)], "\n"), text: body}
}

// parseDocument returns the objects of one part.
func parseDocument(p part) []document {
	if objects, ok := splitJSON(p.text, p.line); ok {
		return objects
	}
	if strings.TrimSpace(p.text) == "..." {
		return nil
	}
	d := document{line: p.line}
	d.json, d.err = fromYAML(p)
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

func fromYAML(p part) ([]byte, error) {
	data, err := yaml.YAMLToJSONStrict([]byte(p.text))
	if err != nil {
		return nil, syntaxError(p, err)
	}
	if hasSecondValue(p.text) {
		return nil, inDocument(p.line,
			"more follows the first object, and kubectl would ignore it: check the indentation, or put --- between them")
	}
	return data, nil
}

func syntaxError(p part, err error) error {
	// One of the parser's errors goes on to quote a value.
	message, _, _ := strings.Cut(err.Error(), ", key: ")
	if invisible.MatchString(p.text) {
		message += "; look for a tab in the indentation, or a no-break space"
	}
	if strings.HasPrefix(p.text, "```") || strings.Contains(p.text, "\n```") {
		message += "; delete the ``` lines that came with the copied text"
	}
	if strings.Contains(p.text, "{{") {
		message += "; look for a {{ placeholder }} that nothing filled in"
	}
	return inDocument(p.line, message)
}

// hasSecondValue finds what YAMLToJSON drops without a word, such as an object after "...".
func hasSecondValue(text string) bool {
	decoder := goyaml.NewDecoder(strings.NewReader(text))
	return decoder.Decode(new(ignored)) == nil && !errors.Is(decoder.Decode(new(ignored)), io.EOF)
}

// ignored is a value that is parsed and not decoded, so that no alias in it is expanded.
type ignored struct{}

func (*ignored) UnmarshalYAML(func(any) error) error { return nil }

// inDocument names a document by its first line, from which the parser counts.
func inDocument(line int, message string) error {
	return fmt.Errorf("in the document from line %d: %s", line, message)
}

// ReadObjects returns each object of a file as JSON, with a List's items in its place. The file is as for ReadManifests.
func ReadObjects(r io.Reader) ([]json.RawMessage, error) {
	documents, err := readDocuments(r)
	errs := []error{err}
	var objects []json.RawMessage
	for _, d := range documents {
		items, err := flatten(d.json, 0)
		objects, errs = append(objects, items...), append(errs, d.err, err)
	}
	return objects, errors.Join(errs...)
}

func flatten(object json.RawMessage, depth int) (objects []json.RawMessage, _ error) {
	var list struct{ Items []json.RawMessage }
	if json.Unmarshal(object, &list) != nil || list.Items == nil {
		return []json.RawMessage{object}, nil
	}
	if depth == maxListDepth {
		return nil, errListsTooDeep
	}
	for _, item := range list.Items {
		items, err := flatten(item, depth+1)
		if err != nil {
			return nil, err
		}
		objects = append(objects, items...)
	}
	return objects, nil
}
