package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab/labtest"
)

func TestTheExportersFirewallRuleFollowsTheClustersNetworksWithNoDrain(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Exporter = &v1alpha1.Exporter{AllowFrom: []string{"127.255.0.9/32"}}
	})
	h := e.Join(1)[0]
	history, exporter := watchNodes(e, h), processOf(e, h, "windows_exporter.exe")
	admits := func(want string) {
		e.Eventually("the rule to admit "+want, func() error {
			if rule := h.Sim.FirewallRule("Casement windows_exporter"); rule.RemoteAddresses != want {
				return fmt.Errorf("it is %+v", rule)
			}
			return nil
		})
	}
	admits("127.255.0.9/32")

	create(e, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: e.Pool + "-linux", Labels: map[string]string{corev1.LabelOSStable: "linux"}},
		Spec:       corev1.NodeSpec{Unschedulable: true, PodCIDRs: []string{"127.254.3.0/24"}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.255.1.7"}}},
	})
	admits("127.254.0.0/16,127.255.0.9/32,127.255.1.0/24")
	history.check(0, h)
	if processOf(e, h, "windows_exporter.exe") != exporter {
		t.Error("the exporter was restarted")
	}
}
