package toolchain

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// DockerPath returns a PATH that has dockerd, its client and its runtimes. If this process's has no dockerd,
// it unpacks Debian's packages into the cache directory, which installs and starts no service.
func DockerPath(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("dockerd"); err == nil {
		return os.Getenv("PATH"), nil
	}
	root, err := Once(ctx, "docker", "Unpacking Debian's Docker", func(root string) error {
		work, err := os.MkdirTemp(filepath.Dir(root), "docker-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(work)
		const script = `apt-get download docker.io containerd runc && for package in *.deb; do dpkg -x "$package" root || exit; done`
		if err := Run(ctx, work, nil, "sh", "-c", script); err != nil {
			return err
		}
		return os.Rename(filepath.Join(work, "root"), root)
	})
	return root + "/usr/bin:" + root + "/usr/sbin:" + os.Getenv("PATH"), err
}
