//go:build wine

package wine

import (
	"context"
	"errors"
	"log"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
	"github.com/casement-project/casement/lab/wine"
)

func TestMain(m *testing.M) {
	// The tests have no network, so all that they need from it is fetched first.
	if !wine.Isolated() {
		_, toolErr := toolchain.Path(context.Background(), "promtool")
		root, rootErr := lab.Checkout()
		listErr := toolchain.Run(context.Background(), root, []string{"GOOS=windows"}, "go", "list", "-deps", "-test", "-tags=realhost", "./agent/...")
		if err := errors.Join(toolErr, rootErr, listErr); err != nil {
			log.Fatal(err)
		}
	}
	labtest.Main(m, lab.Options{Kind: lab.Wine})
}

const servicesKey = `HKLM\System\CurrentControlSet\Services`

// snapshot describes a host's files, services, firewall rules and root certificates, without logs and images.
func snapshot(e *labtest.Env, h *lab.Host) map[string]string {
	e.T.Helper()
	all := e.Files(h)
	maps.DeleteFunc(all, func(path, _ string) bool {
		return winpath.Within(path, `C:\var\log`) || path == `C:\var` || winpath.Within(path, `C:\ProgramData\containerd`)
	})
	_, err := h.Wine.Run(e.Ctx, "openroots")
	e.Must(err)
	for _, key := range []string{servicesKey, `HKLM\Software\Microsoft\SystemCertificates\Root\Certificates`} {
		keys, _ := h.Wine.Run(e.Ctx, "reg", "query", key)
		for _, line := range strings.Split(keys, "\r\n") {
			// The lab's netsh makes SharedAccess for the first rule.
			if strings.HasPrefix(line, "HKEY") && !strings.HasSuffix(line, `\SharedAccess`) {
				all[line] = "key"
			}
		}
	}
	for _, rule := range firewallRules(e, h) {
		all[rule] = "rule"
	}
	return all
}

func firewallRules(e *labtest.Env, h *lab.Host) []string {
	rules, _ := h.Wine.Run(e.Ctx, "reg", "query", servicesKey+`\SharedAccess\Parameters\FirewallPolicy\FirewallRules`)
	return slices.DeleteFunc(strings.Split(rules, "\r\n"), func(line string) bool { return !strings.Contains(line, "|Name=") })
}

// remove takes a host out of the cluster, and checks that it is as it was.
func remove(e *labtest.Env, h *lab.Host, before map[string]string) {
	e.T.Helper()
	e.Unlist(h)
	e.WaitGone(h)
	checkUnchanged(e, h, before)
	for _, program := range []string{"kubelet.exe", "containerd.exe"} {
		if h.Kill(e.Ctx, program) == nil {
			e.T.Errorf("%s was still running", program)
		}
	}
}

func checkUnchanged(e *labtest.Env, h *lab.Host, before map[string]string) {
	e.T.Helper()
	if diff := cmp.Diff(before, snapshot(e, h)); diff != "" {
		e.T.Errorf("%s differs (-before +after):\n%s", h.Name, diff)
	}
}

// awaitKubelet waits until the kubelet answers a path over verified TLS with all these texts.
func awaitKubelet(e *labtest.Env, h *lab.Host, path string, texts ...string) {
	e.T.Helper()
	e.Eventually("the kubelet's "+path, func() error {
		answer, err := h.AskKubelet(e.Ctx, path)
		for _, text := range texts {
			if err == nil && !strings.Contains(answer, text) {
				err = errors.New(text + " is not in " + answer)
			}
		}
		return err
	})
}
