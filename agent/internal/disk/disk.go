// Package disk builds whole-file operations on host.Files. Each outlasts the brief locks
// that virus scanners and readers take, and each write is whole or absent after a power loss.
package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/winpath"
)

// patience is how long a locked file is tried again.
const patience = 5 * time.Second

const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Disk is a file system.
type Disk struct{ Files host.Files }

func retry(try func() error) error {
	deadline := time.Now().Add(patience)
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		if err := try(); !errors.Is(err, host.ErrLocked) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(delay)
	}
}

// Open opens a file with the flags of os.OpenFile.
func (d Disk) Open(path string, flag int) (file host.File, err error) {
	err = retry(func() error {
		file, err = d.Files.OpenFile(path, flag)
		return err
	})
	return file, err
}

// Exists tells "absent" from "unknown": the second is an error.
func (d Disk) Exists(path string) (bool, error) {
	err := retry(func() error {
		_, err := d.Files.Stat(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Read returns a file's content, unless it is longer than limit.
func (d Disk) Read(path string, limit int64) ([]byte, error) {
	file, err := d.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is longer than %d bytes", path, limit)
	}
	return data, err
}

// Digest returns a file's SHA-256 in hex, or "" if there is no such file.
func (d Disk) Digest(path string) (string, error) {
	file, err := d.Open(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer[:]); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// Sum is the digest that a file with this content has.
func Sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Temporary names the file in which path's next content is built.
// The name is fixed, so whoever owns path can clear what a power loss left.
func Temporary(path string) string { return path + ".casement-new" }

// Write replaces a file's content.
func (d Disk) Write(path string, content []byte) error {
	return d.Fill(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Fill replaces a file with what fill writes, unless fill fails.
func (d Disk) Fill(path string, fill func(io.Writer) error) error {
	file, err := d.Open(Temporary(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	return d.complete(file, path, fill)
}

// FillAs is Fill for a directory in which others may write or read. The file is a new one, with this SDDL before it has any content.
func (d Disk) FillAs(path, sddl string, fill func(io.Writer) error) error {
	if err := d.Remove(Temporary(path)); err != nil {
		return err
	}
	var file host.File
	err := retry(func() (err error) {
		file, err = d.Files.Create(Temporary(path), sddl)
		return err
	})
	if err != nil {
		return err
	}
	return d.complete(file, path, fill)
}

// complete fills path's temporary file, and puts it in place.
func (d Disk) complete(file host.File, path string, fill func(io.Writer) error) error {
	temporary := Temporary(path)
	err := fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = d.Rename(temporary, path)
	}
	if err != nil {
		_ = d.Files.Remove(temporary)
	}
	return err
}

// Rename moves a file or directory, replacing a file.
func (d Disk) Rename(from, to string) error {
	return retry(func() error { return d.Files.Rename(from, to) })
}

// Remove deletes a file, a link or an empty directory, if it is there.
func (d Disk) Remove(path string) error {
	if err := retry(func() error { return d.Files.Remove(path) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveWritten deletes a file that Write or Fill made, or began to make.
func (d Disk) RemoveWritten(path string) error {
	return errors.Join(d.Remove(Temporary(path)), d.Remove(path))
}

// RemoveIfEmpty deletes a directory that holds nothing.
func (d Disk) RemoveIfEmpty(dir string) error {
	if entries, err := d.List(dir); err != nil || len(entries) > 0 {
		return err
	}
	return d.Remove(dir)
}

// Entry is something in a directory.
type Entry struct {
	Path string
	// IsDir is false for a link or junction, so that no walk leaves its tree.
	IsDir bool
}

// List returns what a directory holds. A missing directory holds nothing.
func (d Disk) List(dir string) ([]Entry, error) {
	var entries []Entry
	err := retry(func() error {
		found, err := d.Files.ReadDir(dir)
		entries = nil
		for _, entry := range found {
			entries = append(entries, Entry{Path: winpath.Join(dir, entry.Name()), IsDir: entry.IsDir()})
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Trusted reports whether path is absent, or belongs to the system or an administrator.
func (d Disk) Trusted(path string) (trusted bool, err error) {
	err = retry(func() error {
		trusted, err = d.Files.Trusted(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return trusted, err
}
