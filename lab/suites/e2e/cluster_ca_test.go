package e2e

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
)

func TestANewClusterCARestartsTheKubeletWithNoDrain(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	workload := e.Deploy(1, nil)
	pod, history, containerd := e.Pods(workload)[0], watchNodes(e, h), processOf(e, h, "containerd.exe")
	present := waitFile(e, h, configDir+"cluster-ca.crt", "CERTIFICATE")

	// Taking the second CA out again leaves the lab as it was, with no change on its way to the next test's hosts.
	defer publishClusterCAs(e, []byte(present))
	for _, bundle := range []string{present + string(pki.NewCA("next").Cert), present} {
		kubelet, live := processOf(e, h, "kubelet.exe"), e.WindowsHost(h).Status.Facts.LiveHash
		publishClusterCAs(e, []byte(bundle))
		e.Eventually("the host to report the change", func() error {
			if e.WindowsHost(h).Status.Facts.LiveHash == live {
				return errors.New("it has not")
			}
			return e.CheckReady(e.Ctx, h)
		})
		if file := waitFile(e, h, configDir+"cluster-ca.crt", "CERTIFICATE"); file != bundle {
			t.Errorf("the host trusts\n%swant\n%s", file, bundle)
		}
		if now := processOf(e, h, "kubelet.exe"); now.PID == 0 || now == kubelet {
			t.Errorf("the kubelet was process %d, and is %d", kubelet.PID, now.PID)
		}
	}

	if processOf(e, h, "containerd.exe") != containerd {
		t.Error("containerd was restarted")
	}
	if !slices.ContainsFunc(e.Pods(workload), func(now corev1.Pod) bool { return now.UID == pod.UID && now.DeletionTimestamp == nil }) {
		t.Error("the pod was ended")
	}
	history.check(0, h)
}

// publishClusterCAs edits cluster-info, as an administrator does to rotate a kubeadm cluster's CA.
func publishClusterCAs(e *labtest.Env, bundle []byte) {
	e.T.Helper()
	var info corev1.ConfigMap
	e.Must(e.Client.Get(e.Ctx, client.ObjectKey{Namespace: "kube-public", Name: "cluster-info"}, &info))
	before := info.DeepCopy()
	kubeconfig, err := clientcmd.Load([]byte(info.Data["kubeconfig"]))
	e.Must(err)
	for _, cluster := range kubeconfig.Clusters {
		cluster.CertificateAuthorityData = bundle
	}
	edited, err := clientcmd.Write(*kubeconfig)
	e.Must(err)
	info.Data["kubeconfig"] = string(edited)
	e.Must(e.Client.Patch(e.Ctx, &info, client.MergeFrom(before)))
}
