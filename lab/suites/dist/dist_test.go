//go:build dist

package dist

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
)

func TestMain(m *testing.M) { labtest.Main(m, lab.Options{}) }

// inClone runs a command in a fresh clone of the last commit, and then deletes the clone.
// Its path is always the same, because Go's build cache goes by path.
func inClone(e *labtest.Env, binary string, args ...string) {
	e.T.Helper()
	checkout, checkoutErr := lab.Checkout()
	cache, cacheErr := toolchain.CacheDir()
	unlock, lockErr := toolchain.Lock(e.Ctx, "clone")
	e.Must(errors.Join(checkoutErr, cacheErr, lockErr))
	defer unlock()
	dir := filepath.Join(cache, "clone")
	defer os.RemoveAll(dir)
	e.Must(os.RemoveAll(dir))
	run(e, "", "git", "clone", "--quiet", checkout, dir)
	run(e, dir, binary, args...)
}

func TestServeJoinsAHostFromAReleaseArchive(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	dist, name := t.TempDir(), "casement_1.2.3-test_linux_"+runtime.GOARCH
	inClone(e, "make", "dist", "VERSION=v1.2.3-test", "PLATFORMS=windows/amd64 linux/"+runtime.GOARCH, "REGISTRY=registry.lab.test/team", "DIST="+dist)

	if got, want := run(e, dist, "sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK\ncasement_1.2.3-test_windows_amd64.zip: OK\ncasement-1.2.3-test.tgz: OK"; got != want {
		t.Errorf("the checksums say %q, want %q", got, want)
	}
	helm, err := toolchain.Path(e.Ctx, "helm")
	e.Must(err)
	if rendered := run(e, dist, helm, "template", "casement", "casement-1.2.3-test.tgz"); !strings.Contains(rendered, "registry.lab.test/team/casement-watcher:1.2.3-test") {
		t.Error("the packaged chart does not name this release's images")
	}
	run(e, dist, "tar", "-xzf", name+".tar.gz")
	binary := filepath.Join(dist, name, "casement")
	if got := run(e, "/", binary, "version"); got != "casement v1.2.3-test" {
		t.Errorf("the version is %q", got)
	}
	if licenses, err := os.ReadFile(filepath.Join(dist, name, "THIRD_PARTY_LICENSES")); !bytes.Contains(licenses, []byte("github.com/pkg/sftp: LICENSE")) {
		t.Errorf("the archive lacks its libraries' licences: %v", err)
	}
	serveAndJoin(e, binary, filepath.Join(dist, name, "casement-agent.exe"))
}

func TestServeJoinsAHostFromAFreshClonesBuild(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	dir := t.TempDir()
	inClone(e, "sh", "-ec", `make build; mv bin/casement bin/casement-agent.exe "$0"`, dir)
	serveAndJoin(e, filepath.Join(dir, "casement"), filepath.Join(dir, "casement-agent.exe"))
}

func TestServeJoinsAHostAfterGoInstallWithoutTheWorkspace(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	dir := t.TempDir()
	inClone(e, "env", "GOWORK=off", "GOBIN=", "GOPATH="+dir, "GOMODCACHE="+run(e, "", "go", "env", "GOMODCACHE"), "sh", "-ec",
		"go install ./cmd/casement; GOOS=windows GOARCH=amd64 go install ./cmd/casement-agent")
	serveAndJoin(e, filepath.Join(dir, "bin", "casement"), filepath.Join(dir, "bin", "windows_amd64", "casement-agent.exe"))
}

// serveAndJoin runs casement serve with no word of where its agent is, and makes sure that a host gets that one.
func serveAndJoin(e *labtest.Env, binary, agent string) {
	home, log := e.T.TempDir(), filepath.Join(e.Dir, "logs", "serve.log")
	pool, err := yaml.Marshal(v1alpha1.WindowsPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "WindowsPool"},
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultPool}, Spec: e.PoolSpec(),
	})
	e.Must(errors.Join(err, os.WriteFile(filepath.Join(home, "pool.yaml"), pool, 0o600)))
	serve, err := child.Start(log, nil, "env", "--ignore-environment", "--chdir="+home, "HOME="+home, "KUBECONFIG="+e.Kubeconfig,
		binary, "serve", "--pool=pool.yaml", "--resolver="+e.DNS.Addr(), "--payload-ca-file="+e.Downloads.CAFile,
		"--nats-address="+e.Address+":14222", "--http-address="+e.Address+":18000", "--admin-listen="+e.Address+":18001")
	e.Must(err)
	e.T.Cleanup(func() {
		if serve.Kill(); e.T.Failed() {
			e.T.Log(child.Tail(log, 30))
		}
	})

	host := e.Join(1)[0]
	shipped, err := os.ReadFile(agent)
	e.Must(err)
	binaries, err := host.Find(".exe")
	e.Must(err)
	if !slices.ContainsFunc(binaries, func(path string) bool {
		content, _ := host.ReadFile(path)
		return bytes.Equal(content, shipped)
	}) {
		e.T.Errorf("none of %v is %s", binaries, agent)
	}
	serve.Signal(syscall.SIGTERM)
	e.Must(serve.Wait())
}

func run(e *labtest.Env, dir, binary string, args ...string) string {
	e.T.Helper()
	cmd := exec.CommandContext(e.Ctx, binary, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		e.T.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}
