package payload

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func kubeletOfWMCO(base string) *casementv1.Component {
	return &casementv1.Component{
		Name: "kubelet", Url: base + "/kube-node/kubelet.exe.tar.gz", Sha256Url: base + "/sha256sum",
		DigestOfFile: true, Files: []string{"kubelet.exe"},
	}
}

func TestBothLayoutsOfWMCOsPayloadAreReadAndChecked(t *testing.T) {
	const packed, plain, list, binary = "kube-node/kubelet.exe.tar.gz", "kube-node/kubelet.exe", "sha256sum", "MZ kubelet"
	archive := tarOf("kubelet.exe=" + binary)
	sums := sum("MZ proxy") + "  kube-node/kube-proxy.exe\n" + sum(binary) + "  kube-node/kubelet.exe\n"
	for name, c := range map[string]struct {
		files map[string]string
		https bool
		// refusal is empty if the binary is to be had.
		refusal reason.Code
		saying  string
	}{
		"packed on disk":            {files: map[string]string{packed: archive, list: sums}},
		"packed on a server":        {files: map[string]string{packed: archive, list: sums}, https: true},
		"plain on disk":             {files: map[string]string{plain: binary}},
		"plain on a server, listed": {files: map[string]string{plain: binary, list: sums}, https: true},

		"plain on a server, unlisted": {map[string]string{plain: binary}, true, reason.PayloadUnavailable, "run `sha256sum"},
		"plain and not as listed":     {map[string]string{plain: "MZ other", list: sums}, false, reason.ChecksumMismatch, "kubelet.exe"},
		"packed and unlisted":         {map[string]string{packed: archive}, false, reason.PayloadUnavailable, "sha256sum: no such file"},
		"listed and missing":          {map[string]string{list: sums}, false, reason.PayloadUnavailable, "with or without .tar.gz"},
		"plain and for Linux":         {map[string]string{plain: "\x7fELF"}, false, reason.PayloadInvalid, "not a Windows program"},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := newRig(t), t.TempDir()
			check(os.Mkdir(filepath.Join(dir, "kube-node"), 0o700))
			for path, content := range c.files {
				check(os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
			}
			component := kubeletOfWMCO("file://" + dir)
			if c.https {
				r.mux.Handle("/", http.FileServer(http.Dir(dir)))
				component = kubeletOfWMCO(r.url)
			}
			if c.refusal != "" {
				_ = r.refuses(component, c.refusal, c.saying)
				return
			}
			r.gives(component, "kubelet.exe="+binary)
			// A host that still runs it may need it after the image is gone.
			check(os.RemoveAll(dir))
			r.restart()
			r.gives(component, "kubelet.exe="+binary)
		})
	}
}
