package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestANewCARestartsEachServiceThatReadsItOnlyOnce(t *testing.T) {
	onFlannel := func(version string) *plan.Revision {
		_, r, err := resolveOnFlannel(t, `{network: {mode: flannel}, exporter: {}, payload: {kubelet: {version: `+version+`}}}`)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	_, onAzure := resolveOnAzure(t, "v1.36.2", `exporter: {}`)
	for name, c := range map[string]struct {
		revision *plan.Revision
		want     []string
	}{
		"1.35":      {onFlannel("v1.35.2"), []string{"kubelet", "flanneld", "casement-kube-proxy"}},
		"1.36":      {onFlannel("v1.36.0"), []string{"kubelet", "flanneld"}},
		"OpenShift": {onAzure, []string{"kubelet", "hybrid-overlay-node", "kube-proxy", "cloud-node-manager"}},
	} {
		var got []string
		for _, service := range plan.Render(c.revision, nil, plan.Host{}).GetServices() {
			if service.GetRestartOnNewCa() {
				got = append(got, service.GetName())
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: a new CA restarts %v, want %v", name, got, c.want)
		}
	}
}

func TestOnCalicoContainerdReadsOnlyTheCNIConfigThatFollowsTheNetwork(t *testing.T) {
	_, r := revisionOf(t, poolFrom(t, `network: {mode: calico}`))
	const dir = `C:\ProgramData\Casement\config\cni`
	cni := plan.Render(r, nil, plan.Host{}).GetOverlay().GetTemplates()[1]
	if cni.GetPath() != dir+`\10-calico.conflist` || cni.GetCopyOf() != `C:\etc\cni\net.d\10-calico.conflist` {
		t.Errorf("the CNI config is %v", cni)
	}
	config := strings.ReplaceAll(fileNamed(t, r.Files, "containerd.toml").Content, `\\`, `\`)
	if !strings.Contains(config, `conf_dir = "`+dir+`"`) || !strings.Contains(config, `bin_dirs = ["C:\opt\cni\bin"]`) {
		t.Errorf("containerd's config is\n%s", config)
	}
}
