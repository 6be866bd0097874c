package payload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/klauspost/compress/zstd"
)

// A cache entry is a directory with this manifest and one compressed blob for each file, named by its place in the manifest.
const manifestName = "manifest.json"

type manifestFile struct {
	Name       string `json:"name"`
	SHA256     string `json:"sha256"`
	Size       int64  `json:"size"`
	BlobSHA256 string `json:"blobSHA256"`
}

func blobPath(entry string, index int) string {
	return filepath.Join(entry, strconv.Itoa(index)+".zst")
}

// File is one file of a component, open and ready to send. It stays readable if the cache drops it.
type File struct {
	Name string
	// SHA256 and Size are of the plain content.
	SHA256 string
	Size   int64

	blob     *os.File
	blobSize int64
}

// Compressed returns a new reader of the file's zstd form.
func (f File) Compressed() *io.SectionReader { return io.NewSectionReader(f.blob, 0, f.blobSize) }

// Files are a component's files.
type Files []File

// Close releases the files.
func (files Files) Close() {
	for _, f := range files {
		_ = f.blob.Close()
	}
}

func readManifest(entry string) (manifest []manifestFile, err error) {
	data, err := os.ReadFile(filepath.Join(entry, manifestName))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, err
	}
	return manifest, nil
}

func openEntry(entry string) (Files, error) {
	manifest, err := readManifest(entry)
	if err != nil {
		return nil, err
	}
	var files Files
	for i, m := range manifest {
		file := File{Name: m.Name, SHA256: m.SHA256, Size: m.Size}
		if file.blob, err = os.Open(blobPath(entry, i)); err == nil {
			file.blobSize, err = file.blob.Seek(0, io.SeekEnd)
		}
		if files = append(files, file); err != nil {
			files.Close()
			return nil, err
		}
	}
	return files, nil
}

// checkEntry finds damage, such as a power cut leaves.
func checkEntry(entry string) error {
	manifest, err := readManifest(entry)
	if err != nil {
		return err
	}
	for i, m := range manifest {
		if digest, _ := digestOfFile(blobPath(entry, i)); digest != m.BlobSHA256 {
			return fmt.Errorf("the cached %s is damaged", m.Name)
		}
	}
	return nil
}

// fillEntry unpacks a verified download into an empty directory.
func fillEntry(ctx context.Context, entry string, from source, download *io.SectionReader, names []string, limit int64) error {
	var manifest []manifestFile
	u := unpacker{names: names, limit: limit, take: func(name string, content io.Reader) error {
		file, err := compress(blobPath(entry, len(manifest)), watchedReader{ctx, content, func(int) {}})
		file.Name = name
		manifest = append(manifest, file)
		return err
	}}
	if err := u.unpack(from, download); err != nil {
		return err
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(entry, manifestName), data, 0o600)
}

func compress(path string, content io.Reader) (manifestFile, error) {
	blob, err := os.Create(path)
	if err != nil {
		return manifestFile{}, err
	}
	plainHash, blobHash := sha256.New(), sha256.New()
	encoder, err := zstd.NewWriter(io.MultiWriter(blob, blobHash), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(4<<20), zstd.WithZeroFrames(true))
	if err != nil {
		return manifestFile{}, errors.Join(err, blob.Close())
	}
	size, err := io.Copy(io.MultiWriter(encoder, plainHash), content)
	err = errors.Join(err, encoder.Close(), blob.Close())
	return manifestFile{SHA256: hex.EncodeToString(plainHash.Sum(nil)), Size: size, BlobSHA256: hex.EncodeToString(blobHash.Sum(nil))}, err
}
