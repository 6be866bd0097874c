package e2e

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sim"
)

func TestANewNodeWaitsForItsImagesAndAPrivateOneForTheKubelet(t *testing.T) {
	const base, private = "images.lab.test/base:1", "images.lab.test/team/app:1"
	e := labtest.Shared(t)
	e.Must(e.Client.Create(e.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool, Labels: lab.UsableByPools()},
		StringData: map[string]string{corev1.DockerConfigJsonKey: `{"auths": {"images.lab.test/team": {"username": "u", "password": "p"}}}`},
	}))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Images, pool.RegistryAuthSecret = []string{"images.lab.test/typo:1"}, e.Pool
	})
	h := e.NewHost(lab.HostOptions{})
	arrive := make(chan struct{})
	h.Sim.Set(func(s *simhost.Settings) {
		s.Registries = func(name string, login host.Login) (image simhost.RemoteImage, err error) {
			config, _ := h.ReadFile(`C:\ProgramData\Casement\config\kubelet.json`)
			switch {
			case name == base:
				select {
				case <-arrive:
				case <-e.Ctx.Done():
				}
			case name != private || login.Auth != base64.StdEncoding.EncodeToString([]byte("u:p")):
				err = errors.New("not found")
			case !strings.Contains(string(config), "AlwaysVerify"):
				t.Error("the private image is pulled to a node whose kubelet lets any pod run it")
			}
			return image, err
		}
	})
	e.List(h)
	e.WaitReason(h, reason.ImagePullFailed)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Images = []string{base} })
	e.WaitFor(h, "progress", func(record *v1alpha1.WindowsHost) bool {
		return record.Status.Message == "pulling images, 0 of 1 done: 0 MiB of "+base
	})
	if lab.Serving(e.Node(h)) {
		t.Error("the node serves without its image")
	}
	close(arrive)
	e.WaitReady(h)

	first := e.WindowsHost(h).Status.Revision
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Images = []string{base, private} })
	e.WaitFor(h, "a new revision", func(record *v1alpha1.WindowsHost) bool { return record.Status.Revision != first })
	if got := h.Sim.Images(); !got[private] {
		t.Errorf("the node was put back with %v", got)
	}
	e.Unlist(h)
	e.WaitGone(h)
	if got := h.Sim.Images(); !maps.Equal(got, map[string]bool{base: false}) {
		t.Errorf("the host has left with %v", got)
	}
}

func TestANodeJoinsWithCSIProxyAndItsStartupTaint(t *testing.T) {
	e := labtest.Shared(t)
	taint := corev1.Taint{Key: "example.com/disks", Effect: corev1.TaintEffectNoSchedule}
	url, digest, err := e.Downloads.Publish("csi-proxy.exe", sim.Executable{Program: sim.CSIProxy}.Bytes())
	e.Must(err)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.StartupTaints, pool.Payload.CSIProxy = []corev1.Taint{taint}, &v1alpha1.Download{URL: url, SHA256: digest}
	})
	h := e.Join(1)[0]
	if status, err := h.Sim.Host().Services.Status("csi-proxy"); status.State != host.Running {
		t.Errorf("csi-proxy does not run: %v", err)
	}
	if node := e.Node(h); !slices.Contains(node.Spec.Taints, taint) || node.Annotations[v1alpha1.NodeAnnotationStartupTaints] != "" {
		t.Fatalf("the Node has the taints %v and the annotations %v", node.Spec.Taints, node.Annotations)
	}

	e.Eventually("the taint to be lifted", func() error {
		node := e.Node(h)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other == taint })
		return e.Client.Update(e.Ctx, node)
	})
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Labels = map[string]string{"synced": "true"} })
	e.Eventually("the watcher's next patch", func() error {
		if e.Node(h).Labels["synced"] == "" {
			return errors.New("the label is not there")
		}
		return nil
	})
	if slices.Contains(e.Node(h).Spec.Taints, taint) {
		t.Error("the taint was put back")
	}
}
