package machineapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// world is one consistent snapshot of the cluster. Its methods are pure.
type world struct {
	now      time.Time
	platform string
	keys     keys
	// machines holds only the Windows ones that Casement manages.
	machines map[string]*machinev1.Machine
	sets     map[string]*machinev1.MachineSet
	hosts    map[string]*v1alpha1.WindowsHost
	nodes    map[string]*corev1.Node
	bornWith map[types.UID]string
	// mayReplace is false while the Machines are WMCO's, or the user data lacks the present key.
	mayReplace bool
}

func fromMachine(h *v1alpha1.WindowsHost) bool {
	return h.Labels[v1alpha1.LabelSource] == v1alpha1.SourceMachine
}

func isWindows(m *machinev1.Machine) bool {
	return m.Labels[openshift.LabelOS] == "Windows" && m.Labels[openshift.LabelIgnore] != "true"
}

func failed(m *machinev1.Machine) bool { return ptr.Deref(m.Status.Phase, "") == machinev1.PhaseFailed }

// addressOf is the first internal IPv4 address, if there is one.
func addressOf(m *machinev1.Machine) string {
	for _, a := range m.Status.Addresses {
		if ip, err := netip.ParseAddr(a.Address); err == nil && ip.Is4() && a.Type == corev1.NodeInternalIP {
			return ip.String()
		}
	}
	return ""
}

// hostOf is nil unless this very Machine has a WindowsHost that is staying.
func (w *world) hostOf(m *machinev1.Machine) *v1alpha1.WindowsHost {
	h := w.hosts[inventory.MachineHostName(m.Name)]
	if h == nil || !fromMachine(h) || h.Annotations[v1alpha1.AnnotationMachineUID] != string(m.UID) || h.Leaving() {
		return nil
	}
	return h
}

// changes needs no confirmation of a deletion: dropping a Machine's WindowsHost touches neither the host nor its Node.
func (w *world) changes(holds map[string]string) []source.Change {
	var changes []source.Change
	staying := map[string]bool{}
	for _, m := range w.machines {
		if m.DeletionTimestamp != nil {
			continue
		}
		name := inventory.MachineHostName(m.Name)
		before := w.hostOf(m)
		if before == nil && (w.hosts[name] != nil || addressOf(m) == "" || failed(m)) {
			continue // An earlier Machine's host must go first.
		}
		staying[name] = true
		after := w.describe(m, before, holds[m.Name])
		if before == nil || !maps.Equal(before.Annotations, after.Annotations) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) {
			changes = append(changes, source.Change{Before: before, After: after})
		}
	}
	for name, h := range w.hosts {
		if fromMachine(h) && !staying[name] && !h.Leaving() {
			after := h.DeepCopy()
			metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.AnnotationUnlistedAt, w.now.UTC().Format(time.RFC3339Nano))
			changes = append(changes, source.Change{Before: h, After: after})
		}
	}
	return changes
}

// describe leaves alone what a Machine does not say, which is the user's to edit.
func (w *world) describe(m *machinev1.Machine, before *v1alpha1.WindowsHost, hold string) *v1alpha1.WindowsHost {
	h := &v1alpha1.WindowsHost{
		ObjectMeta: metav1.ObjectMeta{
			Name:   inventory.MachineHostName(m.Name),
			Labels: map[string]string{v1alpha1.LabelSource: v1alpha1.SourceMachine},
		},
		Spec: v1alpha1.HostSpec{User: plan.MachineUser(w.platform), Pool: v1alpha1.DefaultPool, Site: v1alpha1.DefaultSite},
	}
	if before != nil {
		h.ObjectMeta = *before.ObjectMeta.DeepCopy()
		h.Spec = before.Spec
		h.Status = before.Status
	}
	set := func(key, value string) {
		delete(h.Annotations, key)
		if value != "" {
			metav1.SetMetaDataAnnotation(&h.ObjectMeta, key, value)
		}
	}
	set(v1alpha1.AnnotationOwner, "Machine/"+m.Name)
	set(v1alpha1.AnnotationMachine, m.Name)
	set(v1alpha1.AnnotationMachineUID, string(m.UID))
	set(v1alpha1.AnnotationMachineKey, cmp.Or(h.Annotations[v1alpha1.AnnotationMachineKey], w.bornWith[m.UID]))
	set(v1alpha1.AnnotationReplacementHold, hold)
	if !w.keyIsGone(h) {
		set(string(v1alpha1.ActionConfirmReplacement), "") // It must not hold for a later slip.
	}
	if m.Status.NodeRef != nil {
		set(v1alpha1.AnnotationOwnerNode, m.Status.NodeRef.Name)
	}
	// A stopped instance may report no address.
	if address := addressOf(m); address != "" {
		h.Spec.Address = address
		set(v1alpha1.AnnotationServingNames, servingNames(m))
	}
	pool, site, fault := placeOf(m)
	if fields := cache.Undecodable(m); fields != "" {
		fault = fmt.Sprintf("Machine %s: %s", m.Name, fields)
	}
	set(v1alpha1.AnnotationEntryError, fault)
	if fault == "" {
		h.Spec.Pool, h.Spec.Site = pool, site
	}
	return h
}

func servingNames(m *machinev1.Machine) string {
	var names []string
	for _, a := range m.Status.Addresses {
		if a.Address != "" && !strings.Contains(a.Address, ",") {
			names = append(names, a.Address)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

// placeOf returns the Machine's pool and site, or the defaults and what is wrong with its labels.
func placeOf(m *machinev1.Machine) (pool, site, fault string) {
	pool = cmp.Or(m.Labels[v1alpha1.MachineLabelPool], v1alpha1.DefaultPool)
	site = cmp.Or(m.Labels[v1alpha1.MachineLabelSite], v1alpha1.DefaultSite)
	switch {
	case len(validation.IsDNS1123Label(pool)) > 0:
		fault = fmt.Sprintf("the label %s of Machine %s is %q, which cannot be a pool's name", v1alpha1.MachineLabelPool, m.Name, pool)
	case !v1alpha1.IsSiteName(site):
		fault = fmt.Sprintf("the label %s of Machine %s is %q, which cannot be a site's name", v1alpha1.MachineLabelSite, m.Name, site)
	default:
		return pool, site, ""
	}
	return v1alpha1.DefaultPool, v1alpha1.DefaultSite, fault
}
