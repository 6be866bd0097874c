package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/pods"
)

const (
	// plainWMCOImage is laid out as WMCO 10.19 and 10.20 are, and wmcoImage as the later ones.
	plainWMCOImage = "registry.lab.test/wmco@sha256:fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
	plainWMCODir   = "file:///wmco/fedcba987654"
	// plainBuild ends each of that image's binaries, so that the other's cannot stand in for them in the cache.
	plainBuild = "built for 10.20"
)

// wmco adds this machine's cp to a payload's files.
func wmco(e *labtest.Env, files map[string]string) pods.Image {
	cp := must(exec.LookPath("cp"))
	files["/usr/bin/cp"] = cp
	libraries, _ := exec.CommandContext(e.Ctx, "ldd", cp).Output() // It fails for a static binary.
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		files[library] = library
	}
	return pods.Image{Files: files}
}

// labPayload maps paths in an image to the files of an OpenShift lab's payload. It is empty in any other lab.
func labPayload(e *labtest.Env) map[string]string {
	files := map[string]string{}
	dir, found := strings.CutPrefix(e.Payload.WMCO, "file://")
	if !found {
		return files
	}
	e.Must(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["/payload/"+name] = dir + "/" + name
		}
		return err
	}))
	return files
}

// packedPayload is the lab's payload, or else one file of one.
func packedPayload(e *labtest.Env) map[string]string {
	if files := labPayload(e); len(files) > 0 {
		return files
	}
	return map[string]string{"/payload/kube-node/kubelet.exe.tar.gz": e.AgentPath}
}

// plainPayload has each binary where its archive would be, and no sha256sum.
func plainPayload(e *labtest.Env) map[string]string {
	files, dir := map[string]string{}, e.T.TempDir()
	for name, packed := range labPayload(e) {
		name, isArchive := strings.CutSuffix(name, ".tar.gz")
		if !isArchive {
			continue
		}
		archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(packed))))))
		must(archive.Next())
		files[name] = filepath.Join(dir, path.Base(name))
		e.Must(os.WriteFile(files[name], append(must(io.ReadAll(archive)), plainBuild...), 0o644))
	}
	return files
}
