//go:build wine

package wine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sshd"
	"github.com/casement-project/casement/lab/toolchain"
)

// This is the very command that runs the suite on a real machine.
func TestTheContractHoldsUnderWine(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	before := snapshot(e, h)
	hostKey, err := h.HostKey(sshd.Ed25519)
	e.Must(err)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"key":         string(e.Key.Private),
		"known_hosts": knownhosts.Line([]string{fmt.Sprintf("%s:%d", h.Address, lab.SSHPort)}, hostKey) + "\n",
		"config":      fmt.Sprintf("Port %d\nIdentityFile %s/key\nIdentityAgent none\nUserKnownHostsFile %[2]s/known_hosts\nBatchMode yes\n", lab.SSHPort, dir),
	} {
		e.Must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}

	command := exec.CommandContext(e.Ctx, "make", "test-host", "HOST=Administrator@"+h.Address, "SSH_FLAGS=-F "+dir+"/config", "HOST_TAGS=wine")
	command.Dir = checkout(e)
	output, err := command.CombinedOutput()
	checkPassed(t, string(output), err)

	e.Must(os.Remove(h.Path(sshd.Administrator.Profile + `\casement-contract.exe`)))
	checkUnchanged(e, h, before)
}

func TestTheAgentsOwnTestsPassAsWindowsBinaries(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	// The contract suite has its own test above.
	packages := []string{"./agent", "./agent/internal/...", "./agent/winpath"}
	build := append([]string{"test", "-c", "-vet=off", "-o", h.Path(`C:\tests`) + "/"}, packages...)
	e.Must(toolchain.Run(e.Ctx, checkout(e), []string{"CGO_ENABLED=0", "GOOS=windows", "GOARCH=amd64"}, "go", build...))
	binaries, err := h.Find(".test.exe")
	if e.Must(err); len(binaries) == 0 {
		t.Fatal("no test was built")
	}
	for _, program := range binaries {
		output, err := h.Wine.Run(e.Ctx, program, "-test.v")
		checkPassed(t, output, err)
	}
}

func checkout(e *labtest.Env) string {
	root, err := lab.Checkout()
	e.Must(err)
	return root
}

func checkPassed(t *testing.T, output string, err error) {
	t.Helper()
	passed := strings.Count(output, "--- PASS")
	if err != nil || passed == 0 || !strings.Contains(output, "\nPASS") {
		var news []string
		for line := range strings.Lines(output) {
			if !strings.HasPrefix(line, "=== ") && !strings.Contains(line, "--- PASS") {
				news = append(news, line)
			}
		}
		t.Errorf("%v\n%s", err, strings.Join(news, ""))
	}
	t.Logf("%d tests passed", passed)
}
