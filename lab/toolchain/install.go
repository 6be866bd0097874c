package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Once returns the path of name inside the cache directory, first calling create
// if nothing is there. It is safe across processes. create must make the path
// appear only when it is complete.
func Once(ctx context.Context, name, what string, create func(path string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, name)
	if exists(path) {
		return path, nil
	}
	defer Announce(what)()
	unlock, err := Lock(ctx, strings.SplitN(name, "/", 2)[0])
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(path) {
		return path, nil
	}
	if err := create(path); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return path, nil
}

// Lock takes a named lock that all of this user's processes share.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(cache, "."+name+".lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { _ = file.Close() }, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(100 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
	}
}

// Announce prints what is being done, and a reminder every 20 s until the
// returned function is called.
func Announce(what string) (done func()) {
	fmt.Fprintf(Progress, "%s...\n", what)
	start, ticker, stop := time.Now(), time.NewTicker(20*time.Second), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(Progress, "  still %s (%s)\n", strings.ToLower(what[:1])+what[1:], time.Since(start).Round(time.Second))
			case <-stop:
				return
			}
		}
	}()
	return func() { close(stop) }
}

// Run runs a binary in dir with extra environment variables. Its output is
// shown only in the error.
func Run(ctx context.Context, dir string, env []string, binary string, args ...string) error {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", binary, strings.Join(args, " "), err, out[max(0, len(out)-4000):])
	}
	return nil
}

func haveMicromamba() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

// condaInstall adds conda-forge packages to the environment at prefix.
func condaInstall(ctx context.Context, prefix string, packages ...string) error {
	if !exists(filepath.Join(prefix, "conda-meta")) {
		// micromamba creates only into a missing directory, and Go-built tools may be there.
		if err := os.MkdirAll(filepath.Join(prefix, "conda-meta"), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(prefix, "conda-meta", "history"), nil, 0o644); err != nil {
			return err
		}
	}
	args := append([]string{"install", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages...)
	return Run(ctx, "", nil, "micromamba", args...)
}

// debianUnpack takes the binary that path names from the first package that
// has it. Nothing is installed, so it needs no root and starts no service.
func debianUnpack(ctx context.Context, packages []string, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "unpack-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, name := range packages {
		if err = Run(ctx, dir, nil, "sh", "-c", `apt-get download "$0" && dpkg -x "$0"_*.deb .`, name); err != nil {
			continue
		}
		if err = os.Rename(filepath.Join(dir, "usr", "bin", filepath.Base(path)), path); err == nil {
			break
		}
	}
	return err
}

// goBuild builds pkg in the module at dir and moves the result to path. It
// keeps to the flags of the project's own builds, to share their build cache.
func goBuild(ctx context.Context, dir, goos, ldflags, pkg, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	env := []string{"GOWORK=off", "CGO_ENABLED=0", "GOOS=" + goos}
	if goos == "windows" {
		env = append(env, "GOARCH=amd64")
	}
	partial := path + ".partial"
	if err := Run(ctx, dir, env, "go", "build", "-buildvcs=false", "-ldflags", "-s -w "+ldflags, "-o", partial, pkg); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
