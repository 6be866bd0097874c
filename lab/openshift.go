package lab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab/downloads"
	"github.com/casement-project/casement/lab/sim"
)

const platformNone = "None"

var platforms = []string{platformNone, plan.PlatformAWS, plan.PlatformAzure, plan.PlatformGCP, plan.PlatformVSphere, plan.PlatformNutanix}

func (o *Options) checkOpenShift() error {
	if o.Kind == Wine {
		return errors.New("the openshift flavor needs simulated hosts: Wine has no HNS")
	}
	i := slices.IndexFunc(platforms, func(p string) bool { return strings.EqualFold(p, cmp.Or(o.Platform, platformNone)) })
	if i < 0 {
		return fmt.Errorf("unknown platform %q: choose one of %s", o.Platform, strings.Join(platforms, ", "))
	}
	o.Platform = platforms[i]
	return nil
}

// MetadataURL is where an OpenShift lab's hosts find their platform's metadata service.
func (l *Lab) MetadataURL() string { return "http://" + l.hostPort(metadataPort) }

func (l *Lab) playOpenShift(ctx context.Context) error {
	if l.options.Flavor != OpenShift {
		return nil
	}
	source, err := moduleDir(ctx, "github.com/openshift/api")
	if err != nil {
		return err
	}
	if err := l.Cluster.SeedOpenShift(ctx, l.Client, source, l.options.Platform); err != nil {
		return err
	}
	return l.startCloud()
}

// moduleDir returns where the source of a module that Casement requires is.
func moduleDir(ctx context.Context, module string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOWORK=off")
	out, err := cmd.Output()
	var answer struct{ Dir, Error string }
	if err := errors.Join(err, json.Unmarshal(out, &answer)); err != nil {
		return "", fmt.Errorf("find the source of %s: %s: %w", module, answer.Error, err)
	}
	return answer.Dir, nil
}

// publishWMCO lays a release out as the /payload directory of a WMCO image: an archive for each file, and one list
// of the unpacked files' digests under the paths that they were built at.
func (l *Lab) publishWMCO(release Release, kubelet, containerd, exporter sim.Executable) (v1alpha1.Payload, error) {
	files := map[string][]byte{
		"kube-node/kubelet.exe":                 slices.Concat(kubelet.Bytes(), release.Ballast),
		"containerd/containerd.exe":             containerd.Bytes(),
		"windows-exporter/windows_exporter.exe": exporter.Bytes(),
	}
	for _, name := range []string{
		"kube-node/kube-proxy", "containerd/containerd-shim-runhcs-v1", "cni/host-local", "cni/win-bridge", "cni/win-overlay",
		"csi-proxy/csi-proxy", "hybrid-overlay-node", "ecr-credential-provider", "azure-cloud-node-manager",
	} {
		files[name+".exe"] = sim.Executable{Program: path.Base(name), Version: kubelet.Version}.Bytes()
	}
	dir, err := os.MkdirTemp(l.path("downloads"), "wmco-")
	if err != nil {
		return v1alpha1.Payload{}, err
	}
	var sums []byte
	for name, content := range files {
		sums = fmt.Appendf(sums, "%x  /build/%s\n", sha256.Sum256(content), path.Base(name))
		archive, packErr := downloads.TarGz(map[string][]byte{path.Base(name): content})
		file := filepath.Join(dir, name+".tar.gz")
		err = errors.Join(err, packErr, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, archive, 0o644))
	}
	return v1alpha1.Payload{WMCO: "file://" + dir}, errors.Join(err, os.WriteFile(filepath.Join(dir, "sha256sum"), sums, 0o644))
}
