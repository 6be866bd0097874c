package plan_test

import (
	"fmt"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestTheKubeletsShutdownPeriodsReachTheAgent(t *testing.T) {
	const byPriority = `shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 60}`
	for kubelet, want := range map[string]string{
		``:                        "off",
		`shutdownGracePeriod: 0s`: "off",
		`shutdownGracePeriod: 2m, featureGates: {WindowsGracefulNodeShutdown: false}`: "off",
		`shutdownGracePeriod: 2m`: "120 0",
		`shutdownGracePeriod: 2m, shutdownGracePeriodCriticalPods: 30s`: "120 30",
		`shutdownGracePeriod: 2000h`:                                    "86400 0",
		byPriority + `]`:                                                "60 0",
		byPriority + `, {priority: 9, shutdownGracePeriodSeconds: 10}, {priority: 5, shutdownGracePeriodSeconds: 20}]`: "90 10",
	} {
		_, r := revisionOf(t, poolFrom(t, "kubelet: {"+kubelet+"}"))
		got := "off"
		if s := plan.Render(r, nil, plan.Host{}).GetShutdown(); s != nil {
			got = fmt.Sprint(s.GetSeconds(), s.GetHostProcessSeconds())
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", kubelet, got, want)
		}
	}
}
