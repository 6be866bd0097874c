package plan_test

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestAnInvalidPoolNamesItsCauseAndNoPassword(t *testing.T) {
	for pool, cause := range map[string]string{
		`kubelet: {maxPod: 1}`:                                                         `unknown field "maxPod"`,
		`kubelet: {MaxPods: 1}`:                                                        `unknown field "MaxPods"`,
		`kubelet: {maxPods: many}`:                                                     "maxPods",
		`kubelet: {serverTLSBootstrap: false}`:                                         "serverTLSBootstrap is set by Casement",
		`kubelet: {registerWithTaints: []}`:                                            "use spec.taints",
		`kubelet: {clusterDomain: ` + strings.Repeat("x", 17<<10) + `}`:                "over 16 KiB",
		`labels: {casement.dev/mine: x}`:                                               "Casement's own",
		`taints: [{key: a, effect: Never}]`:                                            "the effect must be",
		`host: {dataRoot: 'D:\a\..'}`:                                                  "not a plain path",
		`proxy: {httpProxy: "me:hunter2@proxy"}`:                                       "spec.proxy.secret",
		`proxy: {noProxy: "a\nPATH=b"}`:                                                `"PATH=b" would match nothing`,
		`testPod: {template: {spec: {hostNetwork: true, containers: [{name: c}]}}}`:    "may not have hostNetwork",
		`trustedCAs: not PEM`:                                                          "spec.trustedCAs",
		`payload: {mirror: "https://me:hunter2@a b"}`:                                  "spec.payload.mirror is not a URL",
		`payload: {followControlPlane: true, kubelet: {version: v1.35.0}}`:             "cannot be used with",
		`registries: [{host: '..\a', mirrors: [b.test]}]`:                              "not a host",
		`registries: [{host: a.test, mirrors: ["me:hunter2@b.test"]}]`:                 "registryAuthSecret",
		`rollout: {windows: [{start: "01:00", end: "02:00", timeZone: Mars/Olympus}]}`: "IANA",
	} {
		err := plan.Validate(poolFrom(t, pool))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s: got %v, want %q", pool, err, cause)
		}
	}
	if err := plan.Validate(poolFrom(t, fullPool)); err != nil {
		t.Errorf("a valid pool: %v", err)
	}
}
