//go:build wine

package wine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
)

func replacePowerShell(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	path := h.Path(host.PowerShell)
	e.Must(os.Remove(path)) // It is a hard link to the template's.
	e.Must(toolchain.Run(e.Ctx, "testdata", nil, "x86_64-w64-mingw32-gcc", "-s", "-o", path, "powershell.c"))
	_, err := h.Wine.Run(e.Ctx, "reg", "add", `HKCU\Software\Wine\DllOverrides`, "/v", "powershell.exe", "/d", "native", "/f")
	e.Must(err)
}

func TestTheRealAgentStartsAScriptWithItsArgumentsEnvironmentTimeoutAndExitCode(t *testing.T) {
	const token, calls = `a "b" %PATH% & c=d`, `C:\calls.txt`
	e := labtest.Shared(t)
	meta := metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-script", Labels: lab.UsableByPools()}
	e.Must(e.Client.Create(e.Ctx, &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"token": token}}))
	var want string
	setScript := func(text string, timeout v1alpha1.Duration) {
		env := []v1alpha1.ScriptVariable{{Name: "TOKEN", SecretKeyRef: v1alpha1.FileSource{Name: meta.Name, Key: "token"}}}
		e.SetPool(func(pool *v1alpha1.PoolSpec) {
			pool.Host.Scripts = []v1alpha1.HostScript{{Name: "a", Script: text, Timeout: &timeout, Env: env}}
		})
		want += fmt.Sprintf(`-NoProfile -NonInteractive -ExecutionPolicy Bypass -File C:\ProgramData\Casement\scripts\%x.ps1 TOKEN=%s %s`,
			sha256.Sum256([]byte(text)), token, "\uFEFF"+text)
	}
	h := e.NewHost(lab.HostOptions{})
	awaitFailure := func(message string) {
		t.Helper()
		e.WaitFor(h, message, func(record *v1alpha1.WindowsHost) bool {
			return record.Status.Reason == reason.ScriptFailed && strings.Contains(record.Status.Message, message)
		})
	}
	replacePowerShell(e, h)
	before := snapshot(e, h)

	setScript("Start-Sleep -Seconds 600\n", "5s")
	e.List(h)
	awaitFailure("script a did not end within 5s, and was stopped: token <*****>")
	if h.Kill(e.Ctx, "powershell.exe") == nil {
		t.Error("the script outlived its timeout")
	}
	setScript("exit 1603\n", "1m")
	awaitFailure("script a exited with code 1603: token <*****>")
	bootID := e.WindowsHost(h).Status.Facts.BootID
	setScript("# é\nexit 3010\n", "1m")
	e.WaitReady(h)

	if got, err := h.ReadFile(calls); string(got) != want || e.WindowsHost(h).Status.Facts.BootID == bootID {
		t.Errorf("want a reboot since boot %s, and the calls\n%s\ngot %v and\n%s", bootID, want, err, got)
	}
	e.Must(os.Remove(h.Path(calls)))
	remove(e, h, before)
}
