package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestCSIProxyRunsOnlyIfThePoolNamesItAndFollowsTheDataRoot(t *testing.T) {
	if _, r := revisionOf(t, poolFrom(t, `{}`)); r.HasService("csi-proxy") {
		t.Error("a pool that names no csi-proxy runs one")
	}
	const url = "https://files.test/csi-proxy-v1.1.3.tar.gz"
	_, r := revisionOf(t, poolFrom(t, `
payload: {csiProxy: {url: "`+url+`", sha256: `+strings.Repeat("AB", 32)+`}}
host: {dataRoot: 'D:\k8s'}`))
	download := r.Components[slices.IndexFunc(r.Components, func(c plan.Component) bool { return c.Name == "csi-proxy" })]
	service := r.Services[slices.IndexFunc(r.Services, func(s plan.Service) bool { return s.Name == "csi-proxy" })]
	if download.URL != url || download.SHA256 != strings.Repeat("ab", 32) {
		t.Errorf("the download is %+v", download)
	}
	if service.Program != download.Folder+`\csi-proxy.exe` || !slices.Contains(service.Args, `--kubelet-path=D:\k8s\kubelet`) {
		t.Errorf("the service is %+v", service)
	}
}

func TestCSIProxyNeedsAPublicURLAndVersionOne(t *testing.T) {
	for download, want := range map[string]string{
		`{version: v1.1.3}`: "needs a url",
		`{version: v0.2.2, url: "https://files.test/a"}`: "1.0 or later",
		`{url: "https://u:p@files.test/a"}`:              "spec.payload.csiProxy.url has credentials",
		`{version: v1.1.3, url: "https://files.test/a"}`: "<nil>",
	} {
		if got := fmt.Sprint(plan.Validate(poolFrom(t, `payload: {csiProxy: `+download+`}`))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", download, got, want)
		}
	}
}
