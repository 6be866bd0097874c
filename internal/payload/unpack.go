package payload

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// format is how a download holds its files.
type format string

const (
	plainFile format = "plain"
	tarGzip   format = "tar.gz"
	zipFile   format = "zip"
)

func (s source) format() format {
	switch name := strings.ToLower(s.name()); {
	case s.plain:
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return tarGzip
	case strings.HasSuffix(name, ".zip"):
		return zipFile
	}
	return plainFile
}

func checkNames(from source, names []string) error {
	if len(names) == 0 {
		return reason.PayloadInvalid.Errorf("no file is named to take from %s", from)
	}
	if from.format() == plainFile && len(names) > 1 {
		return reason.PayloadInvalid.Errorf("%s must be a .tar.gz or .zip that holds %s", from, strings.Join(names, " and "))
	}
	for _, name := range names {
		if strings.Trim(name, ".") == "" || strings.ContainsAny(name, `/\:`) {
			return reason.PayloadInvalid.Errorf("%q is not a file's base name", name)
		}
	}
	return nil
}

// unpacker hands over the wanted files of one download. An archive's own paths are only compared, never used.
type unpacker struct {
	names []string
	limit int64
	take  func(name string, content io.Reader) error

	taken []string
	used  int64
}

func (u *unpacker) unpack(from source, download *io.SectionReader) error {
	var err error
	switch from.format() {
	case tarGzip:
		err = u.untar(download)
	case zipFile:
		err = u.unzip(download)
	case plainFile:
		err = u.offer(u.names[0], download.Size(), func() (io.Reader, error) { return download, nil })
	}
	if _, ourDisk := errors.AsType[*fs.PathError](err); ourDisk {
		return err
	}
	if err != nil {
		return reason.PayloadInvalid.Errorf("cannot use %s: %w", from, err)
	}
	for _, name := range u.names {
		if !slices.Contains(u.taken, name) {
			return reason.PayloadInvalid.Errorf("%s does not hold %s", from, name)
		}
	}
	return nil
}

func (u *unpacker) untar(download io.Reader) error {
	plain, err := gzip.NewReader(download)
	if err != nil {
		return err
	}
	// Headers count too: they are not in any entry's size.
	bounded := &io.LimitedReader{R: plain, N: u.limit}
	archive := tar.NewReader(bounded)
	for {
		entry, err := archive.Next()
		switch {
		case bounded.N == 0:
			return u.tooLarge()
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Typeflag != tar.TypeReg:
			continue
		}
		if err := u.offer(entry.Name, entry.Size, func() (io.Reader, error) { return archive, nil }); err != nil {
			return err
		}
	}
}

func (u *unpacker) unzip(download *io.SectionReader) error {
	archive, err := zip.NewReader(download, download.Size())
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		if err := u.offer(entry.Name, int64(entry.UncompressedSize64), func() (io.Reader, error) { return entry.Open() }); err != nil {
			return err
		}
	}
	return nil
}

// offer can trust size: both archive readers fail an entry that runs past it.
func (u *unpacker) offer(path string, size int64, open func() (io.Reader, error)) error {
	i := slices.IndexFunc(u.names, func(name string) bool { return strings.EqualFold(name, baseName(path)) })
	if i < 0 {
		return nil
	}
	name := u.names[i]
	if slices.Contains(u.taken, name) {
		return fmt.Errorf("it holds %s twice", name)
	}
	if size < 0 || size > u.limit-u.used {
		return u.tooLarge()
	}
	u.taken, u.used = append(u.taken, name), u.used+size
	content, err := open()
	if err != nil {
		return err
	}
	// This catches a download for Linux before a node is drained for it. It also keeps
	// a file:// URL from sending the configurator's own keys to a host.
	buffered := bufio.NewReader(content)
	if head, _ := buffered.Peek(2); strings.HasSuffix(name, ".exe") && string(head) != "MZ" {
		return fmt.Errorf("its %s is not a Windows program", name)
	}
	return u.take(name, buffered)
}

func (u *unpacker) tooLarge() error {
	return fmt.Errorf("it unpacks to more than the limit of %d MiB", u.limit>>20)
}
