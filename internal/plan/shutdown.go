package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// maxShutdownSeconds keeps a period inside the milliseconds that Windows counts it in.
const maxShutdownSeconds = int64(24 * time.Hour / time.Second)

// shutdown hands the kubelet's grace periods to the agent. The kubelet acts on them only if it is a Windows service itself.
func (r *Revision) shutdown() *casementv1.Shutdown {
	// Every plan passes here, and few need the config decoded.
	named := func(f File) bool {
		return f.Path == kubeletConfigPath && strings.Contains(f.Content, "shutdownGracePeriod")
	}
	if !slices.ContainsFunc(r.Files, named) {
		return nil
	}
	config := r.kubeletConfig()
	if on, named := config.FeatureGates["WindowsGracefulNodeShutdown"]; named && !on {
		return nil
	}
	total, critical := int64(config.ShutdownGracePeriod.Seconds()), int64(config.ShutdownGracePeriodCriticalPods.Seconds())
	periods := slices.SortedFunc(slices.Values(config.ShutdownGracePeriodByPodPriority), byPriority)
	for i, period := range periods {
		seconds := clampSeconds(period.ShutdownGracePeriodSeconds)
		if total += seconds; i > 0 {
			critical = seconds
		}
	}
	if total <= 0 {
		return nil
	}
	return &casementv1.Shutdown{Seconds: uint32(clampSeconds(total)), HostProcessSeconds: uint32(clampSeconds(critical))}
}

func byPriority(a, b kubeletconfig.ShutdownGracePeriodByPodPriority) int {
	return cmp.Compare(a.Priority, b.Priority)
}

func clampSeconds(seconds int64) int64 { return min(max(seconds, 0), maxShutdownSeconds) }
