package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestSettingsThatStopAKubeletAreRefusedInWords(t *testing.T) {
	for settings, want := range map[string]string{
		`imageGCHighThresholdPercent: 70`:  "imageGCLowThresholdPercent (80) must be less than imageGCHighThresholdPercent (70)",
		`imageGCLowThresholdPercent: 85`:   "imageGCHighThresholdPercent (85)",
		`imageGCHighThresholdPercent: 101`: "from 0 to 100",
		`imageMaximumGCAge: 1m`:            "more than imageMinimumGCAge (2m0s)",
		`maxPods: -1`:                      "maxPods must be at least 0",
		`maxOpenFiles: -4294967296`:        "maxOpenFiles must be at least 0",
		`port: 70000`:                      "port must be from 1 to 65535",
		`containerLogMaxFiles: 1`:          "at least 2",
		`containerLogMonitorInterval: 1s`:  "at least 3s",
		`cpuCFSQuotaPeriod: 2s`:            "at most 1s",
		`hairpinMode: veth`:                "one of promiscuous-bridge",
		`tlsMinVersion: "1.2"`:             "VersionTLS12",
		`tlsCipherSuites: [AES128-SHA]`:    "IANA names",
		`reservedSystemCPUs: two`:          "as in 0-1,4",

		`serializeImagePulls: true, maxParallelImagePulls: 2`: "cannot be above 1",
		`shutdownGracePeriodCriticalPods: 10s`:                "more than shutdownGracePeriod",

		`systemReserved: {memory: 2GB}`:                `systemReserved.memory is "2GB": write 2Gi`,
		`kubeReserved: {memory: 512 mb}`:               "write 512Mi",
		`kubeReserved: {memory: "1e999999999"}`:        "write a quantity",
		`kubeReserved: {cpu: "-1"}`:                    "negative",
		`kubeReserved: {disk: 1Gi}`:                    "ephemeral-storage",
		`containerLogMaxSize: 10MiB`:                   "write 10Mi",
		`evictionHard: {memory: 1Gi}`:                  "one of memory.available",
		`evictionHard: {nodefs.available: 110%}`:       "from 0% to 100%",
		`evictionHard: {nodefs.available: "0"}`:        "write 0%",
		`evictionSoft: {memory.available: 1Gi}`:        "needs evictionSoftGracePeriod.memory.available",
		`evictionSoftGracePeriod: {pid.available: 1d}`: "a day is 24h",
		`evictionMinimumReclaim: {pid.available: 0%}`:  "above 0%",

		`imageMaximumGCAge: 7d`:      "imageMaximumGCAge: write a duration",
		`runtimeRequestTimeout: 600`: "runtimeRequestTimeout: write a duration",
		`systemReserved: {cpu: 1}`:   "systemReserved: put the value in quotes",
		`maxPods: "50"`:              "maxPods: write a whole number",
		`failSwapOn: "no"`:           "true or false",
		`clusterDNS: 192.0.2.10`:     "write a list",

		`resolvConf: /run/systemd/resolve/resolv.conf`: "resolvConf is the Linux path",
		`staticPodPath: /etc/kubernetes/manifests`:     "staticPodPath is the Linux path",
		`imageServiceEndpoint: "unix:///run/a.sock"`:   "Linux socket",
		`podLogsDir: 'D:\logs\'`:                       `such as D:\logs`,
		`podLogsDir: logs`:                             "a full path",
		`singleProcessOOMKill: false`:                  "is for Linux",
		`enforceNodeAllocatable: [system-reserved]`:    "a Windows kubelet does not start",
		`enforceNodeAllocatable: [pods]`:               "a Windows kubelet does not start",
		`enforceNodeAllocatable: null`:                 "a Windows kubelet does not start",

		`featureGates: {WindowsHostProcessContainers: true}`:    "no kubelet from 1.29 to 1.37 knows",
		`featureGates: {windsr: true}`:                          "write WinDSR",
		`featureGates: {RotateKubeletServerCertificate: false}`: "which serverTLSBootstrap needs",
	} {
		if got := fmt.Sprint(plan.Validate(poolFrom(t, "kubelet: {"+settings+"}"))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", settings, got, want)
		}
	}
}

func TestSettingsWithWhichAKubeletStartsAreAccepted(t *testing.T) {
	for _, settings := range []string{
		`imageGCHighThresholdPercent: 70, imageGCLowThresholdPercent: 60, imageMaximumGCAge: 168h`,
		`maxPods: 0, port: 0, healthzPort: 0, nodeStatusMaxImages: -1, maxParallelImagePulls: 5`,
		`systemReserved: {memory: 2G, cpu: "1.5", pid: "0"}, containerLogMaxSize: "-1"`,
		`evictionSoft: {memory.available: 7.5%, nodefs.available: 0%}, evictionSoftGracePeriod: {memory.available: 1m30s}`,
		`enforceNodeAllocatable: []`,
		`enforceNodeAllocatable: [pods], cgroupsPerQOS: true`,
		`podLogsDir: 'D:/pod logs', resolvConf: 'C:\k\resolv.conf', staticPodPath: '\\files\pods'`,
		`tlsCipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305, TLS_RSA_WITH_AES_128_GCM_SHA256]`,
		`featureGates: {AllBeta: true, KubeletPodResources: true, WindowsGracefulNodeShutdown: true, WatchListClient: false}`,
	} {
		if err := plan.Validate(poolFrom(t, "kubelet: {"+settings+"}")); err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestAnUnknownGateIsLeftToAKubeletThatMayKnowIt(t *testing.T) {
	for _, c := range []struct {
		payload, cluster string
		valid            bool
	}{
		{`{kubelet: {version: v1.38.0}}`, "v1.38.0", true},
		{`{kubelet: {version: v1.37.0}}`, "v1.38.0", false},
		{`{wmco: "file:///payload"}`, "v1.35.0", true},
		{`{followControlPlane: true}`, "v1.38.0", true},
		{`{followControlPlane: true}`, "v1.37.0", false},
	} {
		spec := poolFrom(t, "{kubelet: {featureGates: {Later: true}}, payload: "+c.payload+"}")
		in, err := plan.NewInputs(spec, plainCluster, c.cluster)
		if err != nil {
			t.Fatal(err)
		}
		if err = plan.Validate(spec); err == nil {
			_, err = plan.Resolve(in)
		}
		if (err == nil) != c.valid {
			t.Errorf("%s on %s: got %v", c.payload, c.cluster, err)
		}
	}
}
