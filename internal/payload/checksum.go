package payload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// digest returns what a component's download must hash to, and the checksum file if it took one.
func (f *Fetcher) digest(ctx context.Context, c *casementv1.Component) (digest string, checksums []byte, err error) {
	switch {
	case isDigest(c.GetSha256()):
		return strings.ToLower(c.GetSha256()), nil, nil
	case c.GetSha256() != "":
		return "", nil, reason.PayloadInvalid.Errorf("the sha256 is not 64 hex digits")
	case c.GetSha256Url() == "":
		return "", nil, reason.PayloadInvalid.Errorf("there is neither a sha256 nor a checksum file")
	}
	download, err := parseSource(c.GetUrl())
	if err != nil {
		return "", nil, err
	}
	from, err := parseSource(c.GetSha256Url())
	if err != nil {
		return "", nil, reason.PayloadInvalid.Errorf("checksum file: %w", err)
	}
	var file bytes.Buffer
	if _, err := f.copy(ctx, &file, from, MaxChecksumFile); err != nil {
		return "", nil, err
	}
	name := download.name()
	if c.GetDigestOfFile() && len(c.GetFiles()) == 1 {
		name = c.GetFiles()[0]
	}
	content, err := text.Decode(file.Bytes())
	if err != nil {
		return "", nil, reason.PayloadInvalid.Errorf("%s: %w", from, err)
	}
	if digest = findDigest(content, name); digest == "" {
		return "", nil, reason.PayloadInvalid.Errorf("%s gives no SHA-256 for %s", from, name)
	}
	return digest, file.Bytes(), nil
}

// findDigest reads a bare digest, or sha256sum's lines. A file with one entry is for the download, whatever it calls it.
func findDigest(checksums, name string) string {
	var all []string
	for line := range strings.Lines(checksums) {
		words := strings.Fields(line)
		if len(words) == 0 || !isDigest(words[0]) {
			continue
		}
		digest := strings.ToLower(words[0])
		if baseName(strings.TrimPrefix(strings.Join(words[1:], " "), "*")) == name {
			return digest
		}
		all = append(all, digest)
	}
	if len(all) == 1 {
		return all[0]
	}
	return ""
}

func isDigest(s string) bool {
	raw, err := hex.DecodeString(s)
	return err == nil && len(raw) == sha256.Size
}

// baseName takes either slash, since Windows tools write backslashes into archives and checksum files.
func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
