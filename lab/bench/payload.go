package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/sshd"
	"github.com/casement-project/casement/lab/toolchain"
)

// releaseFullSize gives the stand-ins the size and content of real Go binaries that every lab has:
// the API server for the kubelet and, if asked, the scheduler for containerd and its shim.
func (g *rig) releaseFullSize(containerd bool) (v1alpha1.Payload, error) {
	binaries, err := toolchain.FindKubernetes(g.ctx)
	if err != nil {
		return v1alpha1.Payload{}, err
	}
	var release lab.Release
	if release.Ballast, err = os.ReadFile(binaries["kube-apiserver"]); err == nil && containerd {
		release.ContainerdBallast, err = os.ReadFile(binaries["kube-scheduler"])
	}
	if err != nil {
		return v1alpha1.Payload{}, err
	}
	return g.release(release)
}

// shippedAgent returns the flag that makes a configurator send the real casement-agent.exe, at its real size.
func shippedAgent(ctx context.Context) (string, error) {
	path, err := lab.Binary(ctx, "casement-agent.exe")
	return "--agent=" + path, err
}

// binariesOn returns where on this machine a joined host's binaries are, and their total size.
func binariesOn(h *lab.Host, names ...string) (paths []string, size int64, err error) {
	for _, name := range names {
		found, err := h.Find(`\` + name)
		if err != nil || len(found) != 1 {
			return nil, 0, errors.Join(fmt.Errorf("%s has %d copies of %s", h.Name, len(found), name), err)
		}
		info, err := os.Stat(h.Path(found[0]))
		if err != nil {
			return nil, 0, err
		}
		paths, size = append(paths, h.Path(found[0])), size+info.Size()
	}
	return paths, size, nil
}

// cipher is the one that Casement gets. OpenSSH would pick ChaCha20, at which the lab's server is slow.
const cipher = "aes128-gcm@openssh.com"

// sftp times OpenSSH's client as it puts files in a host's profile folder.
func (g *rig) sftp(h *lab.Host, paths ...string) (time.Duration, error) {
	hostKey, err := h.HostKey(sshd.Ed25519)
	if err != nil {
		return 0, err
	}
	known := filepath.Join(g.Dir, "known-hosts")
	line := knownhosts.Line([]string{h.Address + ":" + strconv.Itoa(lab.SSHPort)}, hostKey)
	if err := os.WriteFile(known, []byte(line+"\n"), 0o600); err != nil {
		return 0, err
	}
	var batch bytes.Buffer
	for _, path := range paths {
		fmt.Fprintf(&batch, "put %q\n", path)
	}
	cmd := exec.CommandContext(g.ctx, "sftp", "-b", "-", "-F", os.DevNull, "-c", cipher, "-P", strconv.Itoa(lab.SSHPort),
		"-i", filepath.Join(g.KeyDir, v1alpha1.PrivateKeyField), "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "UserKnownHostsFile="+strconv.Quote(known), sshd.Administrator.Name+"@"+h.Address)
	cmd.Stdin = &batch
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("OpenSSH's sftp: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return time.Since(began), nil
}

// inProfile is where sftp puts a file.
func inProfile(name string) string { return sshd.Administrator.Profile + `\` + name }
