//go:build wine

package wine

import (
	"crypto/sha1"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
)

const kubeletConfig = `C:\ProgramData\Casement\config\kubelet.json`

func TestARealKubeletJoinsSurvivesARebootAndAKillAndLeavesNoTrace(t *testing.T) {
	e := labtest.Shared(t)
	ca, err := os.ReadFile(e.Downloads.CAFile)
	e.Must(err)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Kubelet, pool.TrustedCAs = &runtime.RawExtension{Raw: []byte(`{"maxPods": 77}`)}, string(ca)
	})
	h := e.NewHost(lab.HostOptions{})
	e.Must(errors.Join(h.Wine.UninstallContainers(), h.WriteFile(`C:\var\lib\theirs.txt`, []byte("a user's"))))
	before := snapshot(e, h)

	e.List(h)
	e.WaitReady(h)
	node := e.Node(h)
	info := node.Status.NodeInfo
	got := []string{info.OperatingSystem, info.KubeletVersion, info.ContainerRuntimeVersion, info.BootID, node.Status.Capacity.Pods().String()}
	// The Containers feature took the first boot.
	want := []string{"windows", "v" + toolchain.SourceVersion, "containerd://" + toolchain.ContainerdVersion, "2", "77"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the Node (-want +got):\n%s", diff)
	}
	checkConfigz(e, h)
	checkInstalled(e, h, ca)

	for _, program := range []string{"kubelet.exe", "containerd.exe"} {
		e.Must(h.Kill(e.Ctx, program))
		awaitLog(e, h, `C:\var\log\casement-agent\casement-agent.log`, "started "+strings.TrimSuffix(program, ".exe")+", which had exited")
		awaitServing(e, h)
	}

	h.PowerOff()
	e.Must(h.PowerOn(e.Ctx))
	e.Eventually("the kubelet of the next boot", func() error {
		if boot := e.Node(h).Status.NodeInfo.BootID; boot != "3" {
			return fmt.Errorf("the Node reports boot %s", boot)
		}
		return nil
	})
	awaitServing(e, h)
	if e.Node(h).UID != node.UID {
		t.Error("the Node was replaced")
	}

	remove(e, h, before)
}

// checkConfigz compares every setting that was sent with what the kubelet says that it runs with.
func checkConfigz(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	awaitKubelet(e, h, "/configz", `"maxPods":77`)
	answer, askErr := h.AskKubelet(e.Ctx, "/configz")
	file, readErr := h.ReadFile(kubeletConfig)
	var sent map[string]any
	var configz struct{ KubeletConfig map[string]any }
	e.Must(errors.Join(askErr, readErr, json.Unmarshal(file, &sent), json.Unmarshal([]byte(answer), &configz)))
	delete(sent, "apiVersion")
	delete(sent, "kind")
	for _, difference := range differences("", sent, configz.KubeletConfig) {
		e.T.Error(difference)
	}
}

// differences lists what the kubelet has otherwise than it was sent. It adds defaults, and spells durations its own way.
func differences(path string, sent, running any) (found []string) {
	if fields, ok := sent.(map[string]any); ok {
		theirs, _ := running.(map[string]any)
		for name, value := range fields {
			found = append(found, differences(path+"."+name, value, theirs[name])...)
		}
		return found
	}
	if duration, err := time.ParseDuration(fmt.Sprint(sent)); err == nil && duration.String() == running || cmp.Equal(sent, running) {
		return nil
	}
	return []string{fmt.Sprintf("%s was sent as %v, and is %v", path, sent, running)}
}

// checkInstalled also shows that snapshot sees each kind of thing that removal must undo.
func checkInstalled(e *labtest.Env, h *lab.Host, ca []byte) {
	e.T.Helper()
	block, _ := pem.Decode(ca)
	all := fmt.Sprint(snapshot(e, h))
	for _, want := range []string{
		kubeletConfig, `Services\casement-agent:`, `Services\containerd:`, `Services\kubelet:`, "LPort=10250|Name=Casement kubelet", fmt.Sprintf("%X", sha1.Sum(block.Bytes)),
	} {
		if !strings.Contains(all, want) {
			e.T.Errorf("the host has no %s", want)
		}
	}
	awaitLog(e, h, `C:\var\log\containerd\containerd.log`, "containerd successfully booted")
	awaitLog(e, h, `C:\var\log\kubelet\kubelet.log`, "Successfully registered node")
}

func awaitLog(e *labtest.Env, h *lab.Host, path, text string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%q in %s", text, path), func() error {
		log, err := h.ReadFile(path)
		if err == nil && !strings.Contains(string(log), text) {
			err = errors.New("it is not there")
		}
		return err
	})
}

// awaitServing waits for a sign of life from after now, since a dead kubelet's Node stays Ready for a while.
func awaitServing(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	now := time.Now()
	e.Eventually("the Lease to be renewed", func() error {
		var lease coordinationv1.Lease
		err := e.Client.Get(e.Ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: h.Name}, &lease)
		if err == nil && !lease.Spec.RenewTime.After(now) {
			err = fmt.Errorf("it is from %s", lease.Spec.RenewTime)
		}
		return err
	})
	awaitKubelet(e, h, "/healthz", "ok")
	e.WaitReady(h)
}
