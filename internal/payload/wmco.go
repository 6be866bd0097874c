package payload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// WMCO's payload has two layouts. From 10.21 each file is packed as NAME.tar.gz, and sha256sum lists the unpacked files.
// Before that the files are plain, in the same directories, and there is no sha256sum. Plans name the first, so
// that a revision does not depend on what is in the image.

// unpacked is where the earlier layout has the file in this archive.
func (s source) unpacked() source {
	u := *s.url
	u.Path = strings.TrimSuffix(u.Path, ".tar.gz")
	u.RawPath = strings.TrimSuffix(u.RawPath, ".tar.gz")
	return source{url: &u}
}

// copyPackedOrPlain returns the source that had the file.
func (f *Fetcher) copyPackedOrPlain(ctx context.Context, to io.Writer, packed source) (source, error) {
	_, err := f.copy(ctx, to, packed, f.maxDownload)
	if !isAbsent(err) {
		return packed, err
	}
	plain := packed.unpacked()
	if _, err = f.copy(ctx, to, plain, f.maxDownload); isAbsent(err) {
		err = fmt.Errorf("%w, with or without .tar.gz", err)
	}
	return plain, err
}

// digestOfLocalFile stands in for a missing sha256sum, whose error is noList. A plain file on the configurator's own disk was
// copied from the image, which the runtime verified. What comes over the network is never taken unchecked.
func (f *Fetcher) digestOfLocalFile(ctx context.Context, packed source, noList error) (string, error) {
	if packed.url.Scheme != "file" {
		return "", fmt.Errorf("%w; WMCO has none before 10.21, so run `sha256sum *.exe */*.exe > sha256sum` in that directory", noList)
	}
	hash := sha256.New()
	if _, err := f.copy(ctx, hash, packed.unpacked(), f.maxDownload); err != nil {
		return "", fmt.Errorf("%w, and %w", noList, err)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
