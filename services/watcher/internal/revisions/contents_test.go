package revisions

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// setFile gives the pool one file from a ConfigMap. Only the first call edits the pool.
func (r *rig) setFile(content string) {
	if r.pool.Spec.Host.Files == nil {
		r.pool.Generation++
		r.pool.Spec.Host.Files = []v1alpha1.HostFile{{Path: `C:\app.bin`, ConfigMapKeyRef: &v1alpha1.FileSource{Name: "app", Key: "k"}}}
	}
	meta := metav1.ObjectMeta{ResourceVersion: fmt.Sprint(len(content), content[:min(len(content), 8)])}
	r.objects.ConfigMaps = map[string]*corev1.ConfigMap{"app": {ObjectMeta: meta, BinaryData: map[string][]byte{"k": []byte(content)}}}
}

func (r *rig) rollTo(t *testing.T, content string) (revision string) {
	t.Helper()
	r.setFile(content)
	target := r.sync(t).Pools["default"]
	if target.Fault.Found() {
		t.Fatal(target.Fault)
	}
	return target.RevisionName()
}

func fileOf(view *View, revision string) string {
	if view.Revisions[revision] == nil {
		return "no revision"
	}
	return string(plan.Render(view.Revisions[revision], nil, plan.Host{}).GetHostSettings().GetFiles()[0].GetContent())
}

func TestANewLeaderHasTheEarlierContentsOfAChangedConfigMap(t *testing.T) {
	r, _ := newRig(t)
	large := strings.Repeat("\xff", 512<<10)
	revisions := map[string]string{large: r.rollTo(t, large), "": r.rollTo(t, ""), "next": r.rollTo(t, "next")}
	writes := r.secrets.Writes()
	r.restart()
	view := r.sync(t)
	for content, revision := range revisions {
		if fileOf(view, revision) != content {
			t.Errorf("revision %s lacks its %d bytes", revision, len(content))
		}
	}
	if size := len(r.secret().Data[catalogField]); size > 64<<10 || r.secrets.Writes() != writes {
		t.Errorf("the catalog has %d bytes, after %d more writes", size, r.secrets.Writes()-writes)
	}
	if again := r.rollTo(t, large); again != revisions[large] {
		t.Errorf("the earlier content has the new revision %s", again)
	}
}

func TestLostContentsAreWrittenAgainOrElseTheirRevisionIsNotSent(t *testing.T) {
	r, _ := newRig(t)
	earlier, target := r.rollTo(t, "earlier"), r.rollTo(t, "target")
	lose := func() {
		for _, secret := range contentSecrets("default", r.secrets.All()) {
			if err := r.secrets.Delete(t.Context(), secret); err != nil {
				t.Fatal(err)
			}
		}
	}
	lose()
	r.sync(t)
	r.restart()
	if got := fileOf(r.sync(t), earlier); got != "earlier" {
		t.Errorf("after a loss that a watcher saw: %s", got)
	}
	lose()
	r.restart()
	if view := r.sync(t); fileOf(view, earlier) != "no revision" || fileOf(view, target) != "target" {
		t.Errorf("after a loss that none saw: %s and %s", fileOf(view, earlier), fileOf(view, target))
	}
}

func TestContentsLeaveWithTheirRevisionAndTheirPool(t *testing.T) {
	r, _ := newRig(t)
	inUse, spare := r.rollTo(t, "in use"), r.rollTo(t, "spare")
	r.objects.Hosts = map[string]*v1alpha1.WindowsHost{"a": {Status: v1alpha1.HostStatus{Revision: inUse}}}
	for i := range 10 {
		r.rollTo(t, fmt.Sprint(i))
	}
	if r.secrets.Get(pools.ContentsSecret("default", inUse)) == nil || r.secrets.Get(pools.ContentsSecret("default", spare)) != nil {
		t.Errorf("the contents of %s should be kept, and those of %s not", inUse, spare)
	}
	r.objects.Hosts, r.objects.Pools = nil, nil
	if r.sync(t); len(r.secrets.All()) > 0 {
		t.Errorf("%d Secrets outlive the pool", len(r.secrets.All()))
	}
}

func TestAFileWhoseSourceCannotBeUsedMakesItsPoolInvalid(t *testing.T) {
	usable := map[string]string{v1alpha1.LabelUsableByPools: "true"}
	objects := Objects{
		Cluster: plan.Cluster{Version: "v1.35.0", APIServer: "https://api.test"},
		Secrets: map[string]*corev1.Secret{
			"unlabelled":       {Data: map[string][]byte{"k": nil}},
			"big":              {ObjectMeta: metav1.ObjectMeta{Labels: usable}, Data: map[string][]byte{"k": make([]byte, 512<<10+1)}},
			"contents":         {ObjectMeta: metav1.ObjectMeta{Labels: usable}, Type: contentsType},
			v1alpha1.KeySecret: {ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.KeySecret, Labels: usable}},
		},
		ConfigMaps: map[string]*corev1.ConfigMap{"app": {}},
	}
	from := func(name, key string) *v1alpha1.FileSource { return &v1alpha1.FileSource{Name: name, Key: key} }
	for want, file := range map[string]v1alpha1.HostFile{
		"is not labelled for pools":           {SecretKeyRef: from("unlabelled", "k")},
		"cloud-private-key is Casement's own": {SecretKeyRef: from(v1alpha1.KeySecret, "k")},
		"contents is Casement's own":          {SecretKeyRef: from("contents", "k")},
		"Secret big has no key other":         {SecretKeyRef: from("big", "other")},
		"the limit is 512 KiB":                {SecretKeyRef: from("big", "k")},
		"there is no ConfigMap other":         {ConfigMapKeyRef: from("other", "k")},
		"ConfigMap app has no key k":          {ConfigMapKeyRef: from("app", "k")},
	} {
		file.Path = `C:\a`
		pool := &v1alpha1.WindowsPool{Spec: v1alpha1.PoolSpec{Host: v1alpha1.HostSettings{Files: []v1alpha1.HostFile{file}}}}
		if fault := objects.Resolve(pool).Fault; !strings.Contains(fault.Message, want) {
			t.Errorf("got %v, want %q", fault, want)
		}
	}
}
