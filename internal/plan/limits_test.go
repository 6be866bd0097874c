package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func domains(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("team-%05d.test", i)
	}
	return strings.Join(names, ",")
}

func TestAFieldThatMakesARevisionHugeIsNamed(t *testing.T) {
	long := strings.Repeat("x", 64<<10)
	for field, pool := range map[string]string{
		"proxy.noProxy":      `proxy: {httpProxy: "http://proxy.test", noProxy: "` + domains(4096) + `"}`,
		"proxy.httpsProxy":   `proxy: {httpsProxy: "http://proxy.test/` + long + `"}`,
		"payload.pauseImage": `payload: {pauseImage: ` + long + `}`,
	} {
		if got := fmt.Sprint(plan.Validate(poolFrom(t, pool))); !strings.Contains(got, "shorten "+field) || len(got) > 200 {
			t.Errorf("%s: got %.300s", field, got)
		}
	}
	if err := plan.Validate(poolFrom(t, `proxy: {httpProxy: "http://proxy.test", noProxy: "`+domains(1000)+`"}`)); err != nil {
		t.Errorf("a thousand exceptions: %v", err)
	}
}

func TestAClustersOwnProxyCannotMakeARevisionHuge(t *testing.T) {
	cluster := plan.Cluster{Proxy: v1alpha1.Proxy{HTTPProxy: "http://proxy.test", NoProxy: domains(4096)}}
	in, err := plan.NewInputs(v1alpha1.PoolSpec{}, cluster, "v1.35.0")
	if err == nil {
		_, err = plan.Resolve(in)
	}
	if !strings.Contains(fmt.Sprint(err), "shorten proxy.noProxy") {
		t.Errorf("got %v", err)
	}
}

func TestLabelsThatTheKubeletOwnsAreRefused(t *testing.T) {
	for key, refused := range map[string]bool{
		"kubernetes.io/os": true, "beta.kubernetes.io/arch": true, "kubernetes.io/hostname": true, "node.kubernetes.io/windows-build": true,
		"topology.kubernetes.io/zone": false, "node.kubernetes.io/instance-type": false, "node-role.kubernetes.io/iis": false,
	} {
		err := plan.Validate(v1alpha1.PoolSpec{Labels: map[string]string{key: "a"}})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), key+`": the kubelet sets it`) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
