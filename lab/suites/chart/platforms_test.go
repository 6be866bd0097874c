package chart

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// plainPool takes its binaries from plainWMCOImage. The chart's own pool takes them from wmcoImage.
const plainPool = "plain"

var layoutPools = []string{v1alpha1.DefaultPool, plainPool}

// One installation serves every platform: the cluster moves on whenever it has no hosts.
func TestEachOpenShiftPlatformJoinsThroughTheChartOnBothPayloadLayouts(t *testing.T) {
	r := newRig(labtest.Own(t, lab.Options{Bare: true, Flavor: lab.OpenShift, Platform: plan.PlatformAWS, NodeGracePeriod: time.Hour}))
	spec := r.PoolSpec()
	spec.Payload = v1alpha1.Payload{}
	spec.Removal.MaxPercent = new(int32(100))
	set(r, "defaultPool.spec", spec)
	set(r, "openshift.wmcoImage", wmcoImage)
	set(r, "openshift.otherWMCOImages", []string{plainWMCOImage})
	set(r, "openshift.exporter", false) // Nothing here issues its certificate.
	set(r, "watcher.replicas", 1)
	set(r, "watcher.extraArgs", []string{"--metadata-url=" + r.MetadataURL()})
	r.release("install")
	r.Must(r.EditPool(r.Ctx, plainPool, func(pool *v1alpha1.PoolSpec) {
		*pool = *spec.DeepCopy()
		pool.Payload.WMCO = plainWMCODir
	}))

	for _, platform := range []string{plan.PlatformAWS, plan.PlatformGCP, plan.PlatformVSphere, plan.PlatformNutanix} {
		r.step(platform, func(r *rig) {
			r.moveTo(platform)
			sets, hosts := r.createMachines()
			checkJoined(r, hosts)
			for _, set := range sets {
				r.Must(r.Client.Delete(r.Ctx, set))
			}
			r.WaitGone(hosts...)
		})
	}
	r.step("None", func(r *rig) {
		r.moveTo("None")
		hosts := r.listHosts()
		checkJoined(r, hosts)
		r.Unlist(hosts...)
		r.WaitGone(hosts...)
	})
	r.step(plan.PlatformAzure, func(r *rig) {
		r.moveTo(plan.PlatformAzure)
		hosts := r.listHosts()
		checkJoined(r, hosts)
		checkEachHostHasATokenForItsOwnNode(r, hosts[0], hosts[1])
	})
	r.step("serve and compose install nothing that the chart does not", checkSameObjects)
}

// moveTo returns once both pools are planned for the platform.
func (r *rig) moveTo(platform string) {
	r.T.Helper()
	before := map[string]string{}
	if r.Cloud.Platform() != platform {
		for _, pool := range layoutPools {
			before[pool] = r.poolStatus(pool).Revision
		}
		r.Must(r.Cloud.SetPlatform(r.Ctx, platform))
	}
	for _, pool := range layoutPools {
		r.until("a plan for "+platform, func() error {
			if status := r.poolStatus(pool); status.Revision == before[pool] {
				return fmt.Errorf("pool %s has none: %s", pool, status.Message)
			}
			return nil
		})
	}
}

func (r *rig) poolStatus(name string) v1alpha1.PoolStatus {
	r.T.Helper()
	var pool v1alpha1.WindowsPool
	r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: name}, &pool))
	return pool.Status
}

// listHosts lists a host in each of layoutPools.
func (r *rig) listHosts() []*lab.Host {
	r.T.Helper()
	hosts := r.NewHosts(len(layoutPools))
	for i, pool := range layoutPools {
		r.Must(r.Enroll(r.Ctx, pool, hosts[i]))
	}
	return hosts
}

// createMachines makes a set of one Machine in each of layoutPools.
func (r *rig) createMachines() (sets []*machinev1.MachineSet, hosts []*lab.Host) {
	r.T.Helper()
	for _, pool := range layoutPools {
		set := lab.MachineSet(strings.ToLower(r.Cloud.Platform()[:3])+"-"+pool[:3], pool, 1)
		r.Must(r.Client.Create(r.Ctx, set))
		sets = append(sets, set)
	}
	for _, set := range sets {
		r.until("a Machine of "+set.Name, func() error {
			var machines machinev1.MachineList
			r.Must(r.Client.List(r.Ctx, &machines, client.MatchingLabels(set.Spec.Selector.MatchLabels)))
			if len(machines.Items) == 0 || r.Cloud.Host(&machines.Items[0]) == nil {
				return errors.New("it has no instance")
			}
			hosts = append(hosts, r.Cloud.Host(&machines.Items[0]))
			return nil
		})
	}
	return sets, hosts
}

// checkJoined takes a host of each of layoutPools. The lab's name for a host is the one that its platform expects.
func checkJoined(r *rig, hosts []*lab.Host) {
	r.T.Helper()
	r.WaitReady(hosts...)
	for i, pool := range layoutPools {
		h := hosts[i]
		if status := r.WindowsHost(h).Status; status.NodeName != h.Name || status.Revision != r.poolStatus(pool).Revision {
			r.T.Errorf("%s joined pool %s as %s, on revision %s", h.Name, pool, status.NodeName, status.Revision)
		}
		r.Must(h.Sim.CheckPodNetwork())
		kubelets := must(h.Find("kubelet.exe"))
		if len(kubelets) != 1 || bytes.HasSuffix(must(h.ReadFile(kubelets[0])), []byte(plainBuild)) != (pool == plainPool) {
			r.T.Errorf("%s does not have the kubelet of pool %s, but %v", h.Name, pool, kubelets)
		}
	}
}
