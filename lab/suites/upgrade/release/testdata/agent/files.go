package main

import (
	"io"
	"io/fs"
	"time"

	"github.com/casement-project/casement/agent/host"
)

type files struct{}

func (files) Mkdir(path string) error               { return do("Files.Mkdir", path) }
func (files) MkdirRestricted(path string) error     { return do("Files.MkdirRestricted", path) }
func (files) Remove(path string) error              { return do("Files.Remove", path) }
func (files) Rename(from, to string) error          { return do("Files.Rename", from, to) }
func (files) Security(path string) (string, error)  { return get[string]("Files.Security", path) }
func (files) SetSecurity(path, sddl string) error   { return do("Files.SetSecurity", path, sddl) }
func (files) Trusted(path string) (bool, error)     { return get[bool]("Files.Trusted", path) }
func (files) FreeBytes(path string) (uint64, error) { return get[uint64]("Files.FreeBytes", path) }

func (files) OpenFile(path string, flag int) (host.File, error) {
	f, err := get[file]("Files.OpenFile", path, flag)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (files) Stat(path string) (fs.FileInfo, error) {
	info, err := get[fileInfo]("Files.Stat", path)
	if err != nil {
		return nil, err
	}
	return info, nil
}

func (files) ReadDir(path string) (entries []fs.DirEntry, err error) {
	infos, err := get[[]fileInfo]("Files.ReadDir", path)
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, err
}

type fileInfo struct {
	Base     string
	Bytes    int64
	FileMode fs.FileMode
	Modified time.Time
}

func (i fileInfo) Name() string       { return i.Base }
func (i fileInfo) Size() int64        { return i.Bytes }
func (i fileInfo) Mode() fs.FileMode  { return i.FileMode }
func (i fileInfo) ModTime() time.Time { return i.Modified }
func (i fileInfo) IsDir() bool        { return i.FileMode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// file is a handle that the lab holds open.
type file int

func (f file) Write(data []byte) (int, error) { return get[int]("File.Write", f, data) }
func (f file) Sync() error                    { return do("File.Sync", f) }
func (f file) Close() error                   { return do("File.Close", f) }

func (f file) WriteAt(data []byte, offset int64) (int, error) {
	return get[int]("File.WriteAt", f, data, offset)
}

func (f file) Read(into []byte) (int, error) {
	data, err := get[[]byte]("File.Read", f, len(into))
	if err == nil && len(data) == 0 && len(into) > 0 {
		err = io.EOF
	}
	return copy(into, data), err
}

func (f file) ReadAt(into []byte, offset int64) (int, error) {
	data, err := get[[]byte]("File.ReadAt", f, len(into), offset)
	if err == nil && len(data) < len(into) {
		err = io.EOF
	}
	return copy(into, data), err
}
