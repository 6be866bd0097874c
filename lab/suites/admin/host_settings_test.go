package admin

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestPlanForetellsFilesAndFeaturesAndMasksSecrets(t *testing.T) {
	r := newRig(labtest.Shared(t))
	h := r.Join(1)[0]
	meta := metav1.ObjectMeta{Namespace: lab.Namespace, Name: r.Pool + "-files", Labels: lab.UsableByPools()}
	source := &v1alpha1.FileSource{Name: meta.Name, Key: "k"}
	r.Must(r.Client.Create(r.Ctx, &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"k": "hunter2"}}))

	live := r.poolFile(func(p *v1alpha1.PoolSpec) {
		p.Host.Files = []v1alpha1.HostFile{{Path: `C:\app.conf`, ConfigMapKeyRef: source, Live: true}}
	})
	configMap := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {k: username=app}}", meta.Name)
	r.answering(configMap, "plan", "-f", live, "-f", "-").succeeds("^live +"+h.DNSName+".*live files", `^\+username=app`)

	out := r.casement("plan", "-f", r.poolFile(func(p *v1alpha1.PoolSpec) {
		p.Host.Files, p.Host.Features = []v1alpha1.HostFile{{Path: `C:\app.key`, SecretKeyRef: source}}, []string{"IIS-WebServer"}
	})).succeeds("^reboot +"+h.DNSName, `^\+\+\+ file C:\\app.key`, `^\+feature IIS-WebServer`)
	if strings.Contains(out, "hunter2") {
		t.Errorf("the plan shows a Secret:\n%s", out)
	}
}
