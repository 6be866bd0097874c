package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func checkFiles(h *lab.Host, want map[string]string) error {
	for path, content := range want {
		if got, err := h.ReadFile(path); string(got) != content {
			return errors.Join(fmt.Errorf("%s of %s holds %q, want %q", path, h.Name, got, content), err)
		}
	}
	return nil
}

func TestFilesFromEachSourceChangeLiveRollBackAndLeave(t *testing.T) {
	const inline, secret, config, download = `C:\app\inline.txt`, `C:\app\secret.key`, `C:\app\config.json`, `C:\app\setup.zip`
	e := labtest.Shared(t)
	meta := metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-files", Labels: lab.UsableByPools()}
	source := &v1alpha1.FileSource{Name: meta.Name, Key: "k"}
	theSecret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"k": []byte("secret 1")}}
	configMap := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"k": "config 1"}}
	url, digest, err := e.Downloads.Publish("setup.zip", []byte(e.Pool))
	e.Must(errors.Join(err, e.Client.Create(e.Ctx, theSecret), e.Client.Create(e.Ctx, configMap)))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Host.Files = []v1alpha1.HostFile{
			{Path: download, URL: url, SHA256: digest, Live: true}, {Path: config, ConfigMapKeyRef: source, Live: true},
			{Path: inline, Content: new("inline")}, {Path: secret, SecretKeyRef: source},
		}
	})
	h := e.NewHost(lab.HostOptions{})
	before := e.Files(h)
	e.List(h)
	e.WaitReady(h)
	want := map[string]string{inline: "inline", secret: "secret 1", config: "config 1", download: e.Pool}
	e.Must(checkFiles(h, want))
	revision := e.WindowsHost(h).Status.Revision

	configMap.Data["k"], want[config] = "config 2", "config 2"
	e.Must(e.Client.Update(e.Ctx, configMap))
	e.Eventually("the live change", func() error { return checkFiles(h, want) })
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Files[0].SHA256 = strings.Repeat("0", 64) })
	e.WaitReason(h, reason.ChecksumMismatch)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Files[0].SHA256 = digest })
	e.WaitReady(h)
	if now := e.WindowsHost(h).Status.Revision; now != revision {
		t.Fatalf("live changes took the host from revision %s to %s", revision, now)
	}

	// The new secret is written, and then the upgrade fails.
	var written atomic.Bool
	h.Sim.Intercept(func(change simhost.Change) error {
		if got, _ := h.ReadFile(secret); string(got) == "secret 2" && change.Kind == "registry-set" {
			written.Store(true)
			return errors.New("refused")
		}
		return nil
	})
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.Paused = true })
	paused := e.WaitPool("the pause", func(*v1alpha1.WindowsPool) bool { return true })
	theSecret.Data["k"] = []byte("secret 2")
	e.Must(e.Client.Update(e.Ctx, theSecret))
	e.WaitPool("a revision for the Secret", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Revision != paused.Status.Revision })
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Rollout.Paused = false
		pool.Host.RegistryValues = []v1alpha1.RegistryValue{{Key: `HKLM\SOFTWARE\Contoso`, Type: v1alpha1.RegistryMultiString}}
	})
	awaitRollback(e, h, `HKLM\SOFTWARE\Contoso`)
	if err := checkFiles(h, want); err != nil || !written.Load() {
		t.Errorf("after the rollback: %v; the new secret had been written: %t", err, written.Load())
	}

	e.Unlist(h)
	e.WaitGone(h)
	checkCleaned(e, h, before)
}

func awaitRollback(e *labtest.Env, h *lab.Host, cause string) {
	e.T.Helper()
	e.WaitFor(h, "a rollback because of "+cause, func(record *v1alpha1.WindowsHost) bool {
		s := record.Status
		return s.Task == nil && s.Reason == reason.RolledBack && strings.Contains(s.Message, cause)
	})
}

func TestAFeatureIsEnabledOnADrainedNodeAndAnUnknownOneStopsAtTheCanary(t *testing.T) {
	const feature, unknown = "IIS-WebServer", "IIS-Misspelt"
	e := labtest.Shared(t)
	hosts := e.Join(2)
	var asked [2]atomic.Bool
	var boots [2]int
	for i, h := range hosts {
		boots[i] = h.Sim.Boots()
		h.Sim.Set(func(s *simhost.Settings) { s.FeatureNeedsReboot = true })
		h.Sim.Intercept(func(change simhost.Change) error {
			if change.Kind != "feature" {
				return nil
			}
			var node corev1.Node
			if err := e.Client.Get(e.Ctx, client.ObjectKey{Name: h.Name}, &node); err != nil || !node.Spec.Unschedulable {
				t.Errorf("%s got %s while it served: %v", h.Name, change.Target, err)
			}
			if asked[i].Store(true); change.Target == unknown {
				return errors.New("dism.exe exited with code 0x800f080c")
			}
			return nil
		})
	}
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Features = []string{unknown} })
	e.WaitPool("a halt", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Reason == reason.RolloutHalted })
	if asked[0].Load() == asked[1].Load() {
		t.Fatal("not just one host tried the feature")
	}
	canary := hosts[0]
	if asked[1].Load() {
		canary = hosts[1]
	}
	awaitRollback(e, canary, unknown)

	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Features = []string{feature} })
	e.WaitPool("the rollout", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Updated == 2 })
	e.WaitReady(hosts...)
	for i, h := range hosts {
		if features, reboots := h.Sim.Settings().Features, h.Sim.Boots()-boots[i]; !slices.Contains(features, feature) || reboots != 1 {
			t.Errorf("%s has %v after %d reboots", h.Name, features, reboots)
		}
	}
}
