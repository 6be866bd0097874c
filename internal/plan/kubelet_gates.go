package plan

import (
	_ "embed" // For the list of gates.
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"
)

// The minor versions of the kubelets whose gates are in kubelet_gates.txt.
const (
	oldestListedKubelet = 29
	newestListedKubelet = 37
)

//go:embed kubelet_gates.txt
var gateList string

var knownGates = strings.Fields(gateList)

// checkGateNames refuses a gate that no listed kubelet knows, since a kubelet does not start with one.
// It passes any gate for a newer kubelet, and for WMCO's, which also knows OpenShift's.
func checkGateNames(in Inputs, gates map[string]bool) error {
	if in.Payload.WMCO != "" {
		return nil
	}
	if v, err := version.ParseGeneric(in.Payload.Kubelet.Version); err == nil && v.AtLeast(version.MajorMinor(1, newestListedKubelet+1)) {
		return nil
	}
	var errs []error
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		if slices.Contains(knownGates, gate) {
			continue
		}
		advice := "leave it out, or name a newer kubelet in spec.payload.kubelet.version"
		if i := slices.IndexFunc(knownGates, func(known string) bool { return strings.EqualFold(known, gate) }); i >= 0 {
			advice = "write " + knownGates[i]
		}
		errs = append(errs, fmt.Errorf("spec.kubelet: featureGates has %.80q, which no kubelet from 1.%d to 1.%d knows: %s",
			gate, oldestListedKubelet, newestListedKubelet, advice))
	}
	return errors.Join(errs...)
}

// checkNeededGates refuses a setting whose gate is turned off.
func checkNeededGates(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	for _, s := range []struct {
		field, gate string
		set         bool
	}{
		{"crashLoopBackOff", "KubeletCrashLoopBackOffMax", c.CrashLoopBackOff.MaxContainerRestartPeriod != nil},
		{"enableSystemLogQuery", "NodeLogQuery", ptr.Deref(c.EnableSystemLogQuery, false)},
		{"imageMaximumGCAge", "ImageMaximumGCAge", c.ImageMaximumGCAge.Duration != 0},
		{"imagePullCredentialsVerificationPolicy", "KubeletEnsureSecretPulledImages", c.ImagePullCredentialsVerificationPolicy != ""},
		{"memorySwap", "NodeSwap", c.MemorySwap.SwapBehavior != ""},
		{"serverTLSBootstrap", "RotateKubeletServerCertificate", c.ServerTLSBootstrap},
		{"shutdownGracePeriod", "GracefulNodeShutdown", c.ShutdownGracePeriod.Duration > 0},
		{"shutdownGracePeriodByPodPriority", "GracefulNodeShutdownBasedOnPodPriority", len(c.ShutdownGracePeriodByPodPriority) > 0},
	} {
		if on, named := c.FeatureGates[s.gate]; s.set && named && !on {
			errs = append(errs, fmt.Errorf("featureGates turns off %s, which %s needs", s.gate, s.field))
		}
	}
	return errs
}
