// Package release builds Casement's last release from git history and runs it in today's lab.
package release

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/toolchain"
)

// Commit is the last release.
const Commit = "e4590c2"

// The binaries that Build makes.
const (
	cliBinary      = "casement"
	windowsAgent   = "casement-agent.exe"
	simAgentBinary = "sim-agent"
)

//go:embed testdata/agent
var simAgentSource embed.FS

// Build returns the directory with the release's binaries, which it keeps in the cache directory.
func Build(ctx context.Context) (string, error) {
	source, err := fs.Sub(simAgentSource, "testdata/agent")
	if err != nil {
		return "", err
	}
	digest, err := digestOf(source)
	if err != nil {
		return "", err
	}
	return toolchain.Once(ctx, fmt.Sprintf("release-%s/%.6x", Commit, digest), "Building release "+Commit, func(dir string) error {
		// The path is the same each time, so that Go's build cache applies.
		tree := filepath.Join(filepath.Dir(dir), "source")
		defer os.RemoveAll(tree)
		if err := export(ctx, tree); err != nil {
			return err
		}
		if err := os.CopyFS(filepath.Join(tree, "cmd", simAgentBinary), source); err != nil {
			return err
		}
		if err := compile(ctx, tree, "linux", "./cmd/casement", "./cmd/"+simAgentBinary); err != nil {
			return err
		}
		if err := compile(ctx, tree, "windows", "./cmd/casement-agent"); err != nil {
			return err
		}
		return os.Rename(filepath.Join(tree, "bin"), dir)
	})
}

func digestOf(source fs.FS) ([]byte, error) {
	names, err := fs.Glob(source, "*.go")
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	for _, name := range names {
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return nil, err
		}
		hash.Write(data)
	}
	return hash.Sum(nil), nil
}

// export replaces a directory with the release's source.
func export(ctx context.Context, tree string) error {
	checkout, err := lab.Checkout()
	if err != nil {
		return err
	}
	if err := os.RemoveAll(tree); err != nil {
		return err
	}
	if err := os.MkdirAll(tree, 0o755); err != nil {
		return err
	}
	archive := filepath.Join(tree, "source.tar")
	if err := toolchain.Run(ctx, checkout, nil, "git", "archive", "--output="+archive, Commit); err != nil {
		return fmt.Errorf("this needs the project's git history; in a shallow clone, run git fetch --unshallow: %w", err)
	}
	return toolchain.Run(ctx, tree, nil, "tar", "-xf", archive)
}

// compile uses the lab's own flags, so that the dependencies which have not changed since are compiled already.
func compile(ctx context.Context, tree, system string, packages ...string) error {
	env := []string{"CGO_ENABLED=0", "GOWORK=" + filepath.Join(tree, "go.work"), "GOOS=" + system}
	if system == "windows" {
		env = append(env, "GOARCH=amd64")
	}
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", "bin/"}, packages...)
	return toolchain.Run(ctx, tree, env, "go", args...)
}
