package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/labtest"
)

const adminAccount = "system:serviceaccount:casement:casement-admin"

func TestMain(m *testing.M) {
	labtest.Main(m, lab.Options{Replicas: map[lab.Service]int{lab.Watcher: 2}})
}

// rig is a person at a shell.
type rig struct {
	*labtest.Env
	env []string
	ca  string
}

func newRig(e *labtest.Env) *rig {
	env, err := e.Env(e.Ctx)
	e.Must(err)
	r := &rig{Env: e, env: append(os.Environ(), append(env, "LC_ALL=C")...)}
	e.Eventually("the admin API's CA", func() error {
		var published corev1.ConfigMap
		err := e.Client.Get(e.Ctx, client.ObjectKey{Namespace: lab.Namespace, Name: operate.ConfigMap}, &published)
		r.ca = published.Data[operate.CAKey]
		return err
	})
	return r
}

func (r *rig) file(content string) string {
	path := filepath.Join(r.T.TempDir(), "file")
	r.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// token is for the API server's own audience.
func (r *rig) token(role string) string {
	config, err := r.Cluster.AsServiceAccount(r.Ctx, lab.Namespace, "casement-"+role)
	r.Must(err)
	return config.BearerToken
}

// as returns the flag for a kubeconfig that has a role's token, and whose namespace is not Casement's.
func (r *rig) as(role string) string {
	path := r.file("")
	r.Must(controlplane.WriteKubeconfig(path, r.Cluster.WithToken(r.token(role)), "default"))
	return "--kubeconfig=" + path
}

func (r *rig) command(binary string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.Ctx, r.Patience)
	r.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Dir = r.env, r.T.TempDir()
	return cmd
}

func (r *rig) casementCommand(args ...string) *exec.Cmd {
	return r.command(filepath.Join(r.Dir, "bin", "casement"), args...)
}

func (r *rig) casement(args ...string) result { return r.answering("", args...) }

func (r *rig) answering(stdin string, args ...string) result {
	cmd := r.casementCommand(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return r.run(cmd)
}

func (r *rig) run(cmd *exec.Cmd) result {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		r.Must(err)
	}
	return result{r.T, strings.Join(cmd.Args, " "), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// start runs casement until the test ends. The function waits until it has printed a match.
func (r *rig) start(args ...string) (await func(pattern string)) {
	out, err := os.Create(r.file(""))
	r.Must(err)
	cmd := r.casementCommand(args...)
	cmd.Stdout, cmd.Stderr = out, out
	r.Must(errors.Join(cmd.Start(), out.Close()))
	r.T.Cleanup(func() { _ = cmd.Wait() }) // The test's context has ended it.
	return func(pattern string) {
		r.T.Helper()
		r.Eventually(args[0]+" to print "+pattern, func() error {
			printed, err := os.ReadFile(out.Name())
			if err == nil && !regexp.MustCompile(pattern).Match(printed) {
				err = fmt.Errorf("it has printed:\n%s", printed)
			}
			return err
		})
	}
}

// recorded checks that a Kubernetes Event about an object has this message.
func (r *rig) recorded(object, message string) {
	r.T.Helper()
	r.run(r.Kubectl(r.Ctx, "get", "events", "-n", "default", "--field-selector=reason=ActionRequested,involvedObject.name="+object,
		"-o", `jsonpath={range .items[*]}{.message}{"\n"}{end}`)).succeeds("^" + regexp.QuoteMeta(message) + "$")
}

type result struct {
	t                       *testing.T
	command, stdout, stderr string
	code                    int
}

// succeeds wants exit code 0, no warning, and each pattern on standard output.
func (r result) succeeds(patterns ...string) string {
	r.t.Helper()
	r.expect(r.code == 0 && !strings.Contains(r.stderr, "Warning"), r.stdout, patterns)
	return r.stdout
}

// fails wants another exit code, and each pattern on either output.
func (r result) fails(patterns ...string) {
	r.t.Helper()
	r.expect(r.code > 0, r.stdout+r.stderr, patterns)
}

// fallsBack is succeeds for a command that says that it turned to Kubernetes.
func (r result) fallsBack(patterns ...string) {
	r.t.Helper()
	r.expect(r.code == 0 && strings.Contains(r.stderr, "using Kubernetes directly"), r.stdout, patterns)
}

func (r result) expect(ended bool, output string, patterns []string) {
	r.t.Helper()
	var missing []string
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			missing = append(missing, pattern)
		}
	}
	if !ended || len(missing) > 0 {
		r.t.Fatalf("%s: exit code %d, missing %q\n%s%s", r.command, r.code, missing, r.stdout, r.stderr)
	}
}
