package inventory

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/internal/inventory/celrules"
)

const (
	configMapHead = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows-instances}\n"
	secretHead    = "apiVersion: v1\nkind: Secret\nmetadata: {name: cloud-private-key}\n"
	hostHead      = "apiVersion: casement.dev/v1alpha1\nkind: WindowsHost\nmetadata: {name: a}\n"
	poolHead      = "apiVersion: casement.dev/v1alpha1\nkind: WindowsPool\nmetadata: {name: a}\n"
)

func read(text string) *Manifests {
	return ReadManifestsWithRules("f", strings.NewReader(text), celrules.Compile)
}

func TestEveryWayOfSavingManifestsGivesTheSameHosts(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/fleet.yaml")))
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	var objects []string
	for document := range strings.SplitSeq(clean, "---\n") {
		objects = append(objects, string(must(yaml.YAMLToJSON([]byte(document)))))
	}
	want := []string{"192.0.2.10 Administrator default", `win-2.example.com CORP\José Núñez blue`, "build-1.example.com ops@corp.example default"}
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF":              crlf,
		"joined with marks": "\ufeff" + strings.ReplaceAll(crlf, "---\r\n", "---\r\n\ufeff"),
		"PowerShell":        utf16(unicode.LittleEndian, unicode.UseBOM, crlf),
		"big-endian":        utf16(unicode.BigEndian, unicode.UseBOM, crlf),
		"empty documents":   "---\n# nothing\n--- # hosts\n" + clean + "---\n...\n",
		"JSON stream":       strings.Join(objects, "\n"),
		"JSON documents":    strings.Join(objects, " # note\n---\n"),
		"List":              `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(objects, ",") + "]}",
		"beside others":     clean + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: b}}",
		"with a key":        clean + "---\n" + secretHead + "data: {private-key.pem: " + base64.StdEncoding.EncodeToString([]byte(privateKey)) + "}",
	} {
		m := read(text)
		var got []string
		for _, h := range m.Hosts {
			got = append(got, h.Spec.Address+" "+h.Spec.User+" "+h.Spec.Pool)
		}
		if len(m.Faults) > 0 || !slices.Equal(got, want) || len(m.Pools) != 1 {
			t.Errorf("%s: hosts %q, %d pools, faults %v", name, got, len(m.Pools), m.Faults)
		}
	}
}

func TestAFaultyManifestNamesItsCause(t *testing.T) {
	var many strings.Builder
	for i := range MaxHosts + 1 {
		fmt.Fprintf(&many, "  win-%d: username=a\n", i)
	}
	for _, c := range []struct{ text, want string }{
		{configMapHead + "data: {win: usernme=a}", `f:1: ConfigMap windows-instances: entry "win": line 1: unknown field`},
		{configMapHead + "data: {win: {username: a}}", `entry "win": the value must be text`},
		{configMapHead + "data: [win]", "data must hold one line for each host"},
		{configMapHead + "data: {'2001:db8::1': username=a}", "a ConfigMap's key cannot hold"},
		{configMapHead + "date: {win: username=a}", `unknown field "date"`},
		{configMapHead + "data:\n\twin: username=a", "look for a tab"},
		{configMapHead + "data: {win: username=Jos\xe9}", "line 4 is not UTF-8"},
		{configMapHead + "data:\n" + many.String(), "the limit is 5000"},
		{poolHead + "---\n" + configMapHead + "data:\n  win: username=a\n  win: username=b", `from line 5: yaml: unmarshal errors:
  line 6: key "win" already set`},
		{utf16(unicode.LittleEndian, unicode.IgnoreBOM, poolHead), "UTF-16 with a byte-order mark"},
		{poolHead + "...\n" + hostHead, "more follows the first object"},
		{" {apiVersion: v1, kind: Pod}\n" + hostHead, "more follows the first object"},
		{poolHead + "--- {kind: a}", "has more than a comment after it"},
		{"---\n---\n\n" + hostHead, "f:4: WindowsHost a"},
		{strings.Replace(poolHead, "name: a", "name: a.b", 1), "WindowsPool a.b: the name must be at most 63"},
		{configMapHead + "---\n" + configMapHead, "f:5: ConfigMap windows-instances: it is in the file twice"},
		{strings.Replace(configMapHead, "instances", "instance", 1) + "data: {win: username=a}", "reads only the ConfigMap named"},
		{strings.Replace(configMapHead, "ConfigMap", "ConfgMap", 1) + "data: {win: username=a}", "kind: ConfigMap"},
		{strings.Replace(hostHead, "v1alpha1", "v1", 1), "write apiVersion: casement.dev/v1alpha1"},
		{strings.Replace(hostHead, "WindowsHost", "WindowHost", 1), "unknown kind"},
		{"```yaml\n" + hostHead + "```", "from line 1: yaml: found character that cannot start any token; delete the ``` lines"},
		{configMapHead + "data:\n" + strings.Replace(many.String(), "=a\n", "="+strings.Repeat("a", 250)+"\n", 4500), "over 1 MiB in all"},
		{"win: username=a", "not a Kubernetes object"},
		{`{"apiVersion":"v1","kind":"List"} {"kind":`, "what follows this JSON object"},
		{hostHead + "spec: {hostAddress: a}", `unknown field "spec.hostAddress"`},
		{hostHead + "spec: {address: a, port: ssh}", "spec.port must be of type integer"},
		{hostHead + "spec: {address: a, nodeIP: a}", "spec.nodeIP: must be an IP address"},
		{hostHead + "spec: {address: a, hostKey: a}", "spec.hostKey must be a public key"},
		{hostHead + "spec: {address: a, labels: {casement.dev/a: b}}", "Casement's own"},
		{hostHead + "spec: {address: a, labels: {node-restriction.kubernetes.io/casement-pool: b}}", "Casement's own"},
		{hostHead + "spec: {address: a, taints: [{key: a, effect: Never}]}", "the effect must be"},
		{poolHead + "spec: {kubelet: {maxPod: 1}}", "maxPod"},
		{secretHead + "stringData: {key: a}", "private-key.pem is missing"},
		{secretHead + "data: {private-key.pem: '-----BEGIN'}", "not base64"},
		{secretHead + "stringData: {private-key.pem: " + publicKey + "}", "public key"},
		{secretHead + fmt.Sprintf("stringData: {private-key.pem: %q, previous-private-key.pem: a}", privateKey), "previous-private-key.pem: "},
	} {
		if got := fmt.Sprint(errors.Join(read(c.text).Faults...)); !strings.Contains(got, c.want) {
			t.Errorf("%.200s\ngot %q, want %q", c.text, got, c.want)
		}
	}
}

func TestARefusedURLIsNotQuoted(t *testing.T) {
	got := fmt.Sprint(read(poolHead + "spec: {payload: {mirror: 'https://me:hunter2@example.com'}}").Faults)
	if !strings.Contains(got, "spec.payload") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

func FuzzReadManifests(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/fleet.yaml"))))
	f.Add(`{"apiVersion":"v1","kind":"List","items":[null,{}]} 1`)
	f.Add(poolHead + "spec: {registries: [null, {host: a}], rollout: {maxUnavailable: []}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, host := range read(text).Hosts {
			if err := ValidateHost(host.Spec); err != nil {
				t.Errorf("kept an invalid host: %v", err)
			}
		}
	})
}
