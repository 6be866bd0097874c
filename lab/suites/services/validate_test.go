package services

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/inventory/celrules"
)

func TestOfflineChecksAgreeWithTheAPIServer(t *testing.T) {
	t.Parallel()
	const host, pool = "WindowsHost", "WindowsPool"
	sum := strings.Repeat("a", 64)
	for _, c := range []struct {
		valid            bool
		kind, name, spec string
	}{
		{true, host, "a.b", "{address: Win_1., user: null, port: 65535, nodeIP: '2001:db8::1'}"},
		{true, host, "a", "{address: a, user: " + strings.Repeat("é", 256) + "}"},
		{false, host, "a", "{address: a, user: " + strings.Repeat("é", 257) + "}"},
		{false, host, "A", "{address: a}"},
		{false, host, "a", "null"},
		{false, host, "a", "{address: a b}"},
		{false, host, "a", "{Address: a}"},
		{false, host, "a", "{address: a, user: ''}"},
		{false, host, "a", "{address: a, port: 0}"},
		{false, host, "a", "{address: a, port: '22'}"},
		{false, host, "a", "{address: a, pool: A}"},
		{false, host, "a", "{address: a, nodeIP: ''}"},
		{false, host, "a", "{address: a, nodeIP: 192.0.2.01}"},
		{false, host, "a", "{address: a, nodeIP: '::ffff:192.0.2.1'}"},
		{false, host, "a", "{address: a, nodeIP: 'fe80::1%eth0'}"},
		{false, host, "a", "{address: a, labels: {a: 1}}"},
		{false, host, "a", "{address: a, taints: [{key: a}]}"},
		{true, pool, "a", "null"},
		{true, pool, "a", "{rollout: {maxUnavailable: 1}, drain: {timeout: 1h30m}, kubelet: {maxPods: 9}}"},
		{true, pool, "a", "{rollout: {maxUnavailable: 100%}}"},
		{true, pool, "a", "{payload: {kubelet: {version: 1.34.0, url: 'file:///k', sha256: " + sum + "}}}"},
		{true, pool, "a", "{payload: {kubelet: {version: 1.34.0, url: 'file:///k', sha256URL: 'file:///s'}}}"},
		{false, pool, "a", "{payload: {kubelet: {version: 1.34.0, url: 'file:///k'}}}"},
		{false, pool, "a.b", "{}"},
		{false, pool, strings.Repeat("a", 64), "{}"},
		{false, pool, "a", "{rollout: {maxUnavailable: 0}}"},
		{true, pool, "a", "{rollout: {maxUnavailable: '2'}}"},
		{false, pool, "a", "{rollout: {maxUnavailable: 101%}}"},
		{false, pool, "a", "{rollout: {maxUnavailable: 1.5}}"},
		{false, pool, "a", "{rollout: {windows: [{days: [Mon, Mon], start: '01:00', end: '02:00'}]}}"},
		{false, pool, "a", "{registries: [{host: a, mirrors: [b]}, {host: a, mirrors: [c]}]}"},
		{false, pool, "a", "{registries: [{host: a, mirrors: []}]}"},
		{false, pool, "a", "{drain: {timeout: 10}}"},
		{false, pool, "a", "{network: {mode: overlay}}"},
		{false, pool, "a", "{kubelet: []}"},
	} {
		manifest := fmt.Sprintf("{apiVersion: casement.dev/v1alpha1, kind: %s, metadata: {name: %s, namespace: ignored}, spec: %s}", c.kind, c.name, c.spec)
		var object unstructured.Unstructured
		check(t, yaml.Unmarshal([]byte(manifest), &object))
		online := shared.Client.Create(t.Context(), &object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
		offline := inventory.ReadManifestsWithRules("test", strings.NewReader(manifest), celrules.Compile).Faults
		if (online == nil) != c.valid || (offline == nil) != c.valid {
			t.Errorf("%s %s %s: want valid=%t\nonline: %v\noffline: %v", c.kind, c.name, c.spec, c.valid, online, offline)
		}
	}
}

func TestEveryEntryCanBeStoredAsAWindowsHost(t *testing.T) {
	t.Parallel()
	entries := inventory.ParseConfigMap(&corev1.ConfigMap{Data: map[string]string{
		"WIN_1.": "username=José\nnodeIP=::FFFF:192.0.2.1\npool=Blue", "192.0.2.256": "username=a", "-": "", ".a": "port=0",
		"a.machine": "username=a", strings.Repeat("_", 253): "username=a",
	}})
	if len(entries) != 6 {
		t.Fatalf("got %d entries", len(entries))
	}
	for _, e := range entries {
		check(t, shared.Client.Create(t.Context(), &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: e.Name}, Spec: e.Spec}, client.DryRunAll))
	}
}
