package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/casement-project/casement/internal/kube"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func runOffline(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	var out, errOut strings.Builder
	code = Run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return out.String(), errOut.String(), code
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNamespaceComesFromFlagThenEnvironmentThenContext(t *testing.T) {
	kubeconfig := tempFile(t, `{current-context: plain, contexts: [{name: plain, context: {}}, {name: set, context: {namespace: from-context}}]}`)
	for _, c := range []struct{ flag, variable, context, want string }{
		{"from-flag", "from-variable", "set", "from-flag"},
		{"", "from-variable", "set", "from-variable"},
		{"", "", "set", "from-context"},
		{"", "", "", "casement"},
	} {
		t.Setenv("CASEMENT_NAMESPACE", c.variable)
		g := globals{cluster: kube.Options{Kubeconfig: kubeconfig, Context: c.context}, namespaceFlag: c.flag}
		if got := g.namespace(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestValidatePrintsSortedHostsAndExitsOneOnAFault(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows-instances}\n"
	host := tempFile(t, "{apiVersion: casement.dev/v1alpha1, kind: WindowsHost, metadata: {name: x}, spec: {address: B.}}")
	for _, c := range []struct {
		stdin, file, stdout, stderr string
	}{
		{head + "data: {c: username=x, a: username=y z}", host, "a y z\nb Administrator\nc x\n", ""},
		{head + `data: {c: username=x, a: ""}`, host, "b Administrator\nc x\n", `stdin:1: ConfigMap windows-instances: entry "a": username is missing`},
		{head + `"\e[2J": 1`, host, "b Administrator\n", "unknown field"},
		{head, host + ".missing", "", "no such file"},
		{"", tempFile(t, ""), "", "found no windows-instances"},
	} {
		stdout, stderr, code := runOffline(t, c.stdin, "validate", "-", c.file)
		if stdout != c.stdout || !strings.Contains(stderr, c.stderr) || strings.Contains(stderr, "\x1b") || code != min(len(c.stderr), 1) {
			t.Errorf("%q: exit %d, stdout %q, stderr %q", c.stdin, code, stdout, stderr)
		}
	}
}

func TestDecodePrintsAnEventOrAJobAsJSON(t *testing.T) {
	for want, message := range map[string]proto.Message{
		`{"host":"win","operation":"op","verb":"VERB_DRAIN"}`: &casementv1.Job{Host: "win", Operation: "op", Verb: casementv1.Verb_VERB_DRAIN},
		`{"time":"1970-01-01T00:00:01Z","host":"win","pool":"p","transition":{"phase":"Ready"}}`: &casementv1.Event{
			Time: timestamppb.New(time.Unix(1, 0)), Host: "win", Pool: "p",
			Body: &casementv1.Event_Transition{Transition: &casementv1.Transition{Phase: "Ready"}},
		},
	} {
		data, err := proto.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		for _, stdin := range []string{string(data), string(data) + "\n"} {
			if stdout, stderr, _ := runOffline(t, stdin, "decode"); stdout != want+"\n" {
				t.Errorf("got %q and %q, want %s", stdout, stderr, want)
			}
		}
	}
	for _, stdin := range []string{"", "hello\n"} {
		if stdout, stderr, code := runOffline(t, stdin, "decode"); code != 1 || stdout != "" || !strings.Contains(stderr, "not the body") {
			t.Errorf("%q: exit %d, stdout %q, stderr %q", stdin, code, stdout, stderr)
		}
	}
}
