package services

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/inventory/celrules"
)

// judge returns what the API server and `casement validate` each say of one object.
func judge(t *testing.T, kind, spec string) (online, offline error) {
	manifest := fmt.Sprintf("{apiVersion: casement.dev/v1alpha1, kind: %s, metadata: {name: a}, spec: {%s}}", kind, spec)
	var object unstructured.Unstructured
	check(t, yaml.Unmarshal([]byte(manifest), &object))
	online = shared.Client.Create(t.Context(), &object, client.DryRunAll)
	return online, errors.Join(inventory.ReadManifestsWithRules("test", strings.NewReader(manifest), celrules.Compile).Faults...)
}

func TestAValueAsPeopleTypeItIsAcceptedOrGetsItsSpelling(t *testing.T) {
	t.Parallel()
	const accepted = ""
	for kind, cases := range map[string]map[string]string{
		"WindowsPool": {
			`rollout: {windows: [{start: "1:30", end: "5:00"}]}`:    accepted,
			`rollout: {windows: [{start: "22:00", end: "24:00"}]}`:  accepted,
			`rollout: {windows: [{start: "24:00", end: "2:00"}]}`:   "from 0:00 to 23:59",
			`rollout: {windows: [{start: 10pm, end: "2:00"}]}`:      "such as 1:30 or 22:00",
			`rollout: {windows: [{start: "1:00", end: "5:00 AM"}]}`: "such as 5:00",
			`rollout: {maxUnavailable: "2"}`:                        accepted,
			`rollout: {maxUnavailable: "25 %"}`:                     "such as 25%",
			`drain: {timeout: 1.5h}`:                                accepted,
			`drain: {timeout: 1d}`:                                  "a day is 24h",
			`drain: {timeout: 600}`:                                 "such as 90s",
			`reboot: {timeout: 10 min}`:                             "such as 90s",
			`host: {dataRoot: 'D:\k8s data\'}`:                      accepted,
			`host: {dataRoot: 'D:/k8s'}`:                            `such as D:\k8s`,
			`payload: {kubelet: {version: v1.34.2+rke2r1}}`:         accepted,
			`payload: {kubelet: {version: v1.34}}`:                  "such as v1.34.2",
			`payload: {kubelet: {sha256: 'sha256:ab'}}`:             "64 hexadecimal digits",
			`payload: {mirror: /payload}`:                           "file:///",
			`payload: {wmco: 'http://me:hunter2@a.test'}`:           "must start with https://",
			`payload: {credentials: [{urlPrefix: a, secret: a}]}`:   "must be an https:// URL",
		},
		"WindowsHost": {
			`address: 'ssh://win-1'`:       "such as win-1.example.com",
			`address: a, pool: Blue`:       "lower-case",
			`address: a, site: East US`:    "lower-case",
			`address: a, nodeName: WIN-01`: "lower-case",
		},
	} {
		for spec, want := range cases {
			online, offline := judge(t, kind, spec)
			for _, err := range []error{online, offline} {
				got := fmt.Sprint(err)
				if (err == nil) != (want == accepted) || !strings.Contains(got, want) || strings.Contains(got, "^") ||
					strings.Contains(got, "hunter2") || strings.Contains(got, "may not hold credentials") {
					t.Errorf("%s: got %v, want %q", spec, err, want)
				}
			}
		}
	}
}

func TestTheCRDsRefuseWhatGoCannotDecode(t *testing.T) {
	t.Parallel()
	taint := func(at string) string { return "taints: [{key: a, effect: NoSchedule, timeAdded: '" + at + "'}]" }
	for spec, valid := range map[string]bool{
		"rollout: {maxUnavailable: 2147483647, maxFailures: 2147483647}": true,
		"rollout: {maxUnavailable: 99999999999}":                         false,
		"rollout: {maxUnavailable: '99999999999'}":                       false,
		"rollout: {maxFailures: 2147483648}":                             false,
		"drain: {gracePeriodSeconds: 99999999999}":                       false,
		"removal: {maxHosts: 99999999999}":                               false,
		"drain: {timeout: 999999h}":                                      true,
		"drain: {timeout: 999999h999999h999999h}":                        false,
		taint("2026-01-02T03:04:05.5+02:00"):                             true,
		taint("2026-01-02t03:04:05z"):                                    false,
		taint("2026-01-02T03:04:05+99:00"):                               false,
		taint("2026-01-02T03:04:05x1Z"):                                  false,
	} {
		if online, offline := judge(t, "WindowsPool", spec); (online == nil) != valid || (offline == nil) != valid {
			t.Errorf("%s: want valid=%t\nonline: %v\noffline: %v", spec, valid, online, offline)
		}
	}

	host := &v1alpha1.WindowsHost{Spec: v1alpha1.HostSpec{Address: "127.0.0.1"}}
	host.Name = "bounded-status"
	check(t, shared.Client.Create(t.Context(), host))
	for status, valid := range map[string]bool{
		`{"nextOperationAt": "2026-01-02T03:04:05.000006Z"}`: true,
		`{"nextOperationAt": "2026-01-02T03:04:05Z"}`:        false,
		`{"since": "2026-01-02t03:04:05Z"}`:                  false,
		`{"patchReboots": -99999999999}`:                     false,
	} {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WindowsHost"))
		object.SetName(host.Name)
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))
		if err := shared.Client.Status().Patch(t.Context(), object, patch, client.DryRunAll); (err == nil) != valid {
			t.Errorf("%s: got %v, want valid=%t", status, err, valid)
		}
	}
	check(t, shared.Client.Delete(t.Context(), host))
}
