package hostview

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

func TestTheLivePartIsSentAgainWhenTheCloudTokenIsDue(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	later := now.Add(time.Hour)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "node"}}
	for name, c := range map[string]struct {
		platform string
		node     *corev1.Node
		token    *plan.CloudToken
		stale    bool
		wake     time.Time
	}{
		"another platform": {platform: plan.PlatformAWS, node: node},
		"no Node yet":      {platform: plan.PlatformAzure},
		"no token yet":     {platform: plan.PlatformAzure, node: node, stale: true},
		"a fresh token": {
			platform: plan.PlatformAzure, node: node, token: &plan.CloudToken{NodeUID: "node", RenewAt: later}, wake: later,
		},
		"a token that is due":   {platform: plan.PlatformAzure, node: node, token: &plan.CloudToken{NodeUID: "node", RenewAt: now}, stale: true},
		"a former Node's token": {platform: plan.PlatformAzure, node: node, token: &plan.CloudToken{NodeUID: "old", RenewAt: later}, stale: true},
	} {
		live, err := plan.NewLive(v1alpha1.PoolSpec{}, plan.Cluster{OpenShift: &plan.OpenShift{Platform: c.platform}}, plan.Secrets{})
		if err != nil {
			t.Fatal(err)
		}
		sent := &casementv1.Live{Hash: live.Hash("")}
		if c.token != nil {
			c.token.AddTo(sent)
		}
		m := &View{
			Input:  Input{Now: now},
			Pool:   &pools.Target{Live: live},
			Status: &v1alpha1.HostStatus{Facts: &v1alpha1.Facts{LiveHash: sent.GetHash()}},
			Node:   c.node,
		}
		wake, _ := m.CloudTokenRenewal()
		if stale := m.LiveIsStale(); stale != c.stale || !stale && !wake.Equal(c.wake) {
			t.Errorf("%s: stale is %t and the next wake-up is at %v; want %t and %v", name, stale, wake, c.stale, c.wake)
		}
	}
}
