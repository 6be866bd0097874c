package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// watch starts the caches, and returns once all are filled.
func (r *reconciler) watch(ctx context.Context) (err error) {
	r.awaited.Store(&map[string]bool{})
	r.hosts = cache.Start(ctx, r.Client, &v1alpha1.WindowsHost{}, &v1alpha1.WindowsHostList{},
		cache.Options[*v1alpha1.WindowsHost]{Changed: cache.Notifying[*v1alpha1.WindowsHost](r.stale)})
	r.pools = cache.Start(ctx, r.Client, &v1alpha1.WindowsPool{}, &v1alpha1.WindowsPoolList{},
		cache.Options[*v1alpha1.WindowsPool]{Changed: cache.Notifying[*v1alpha1.WindowsPool](r.stale)})
	r.nodes = cache.Start(ctx, r.Client, &corev1.Node{}, &corev1.NodeList{},
		cache.Options[*corev1.Node]{Trim: trimNode, Changed: r.nodeChanged})
	r.leases = cache.Start(ctx, r.Client, &coordinationv1.Lease{}, &coordinationv1.LeaseList{},
		cache.Options[*coordinationv1.Lease]{Namespace: corev1.NamespaceNodeLease, Trim: trimLease, Changed: r.leaseChanged})
	r.secrets = cache.Start(ctx, r.Client, &corev1.Secret{}, &corev1.SecretList{},
		cache.Options[*corev1.Secret]{Namespace: r.Namespace, Trim: trimSecret, Changed: cache.Notifying[*corev1.Secret](r.stale)})
	r.instances = cache.Start(ctx, r.Client, &corev1.ConfigMap{}, &corev1.ConfigMapList{},
		cache.Options[*corev1.ConfigMap]{
			Namespace: r.Namespace, Name: v1alpha1.InstancesConfigMap, Changed: cache.Notifying[*corev1.ConfigMap](r.stale),
		})

	if r.cluster, err = r.Cluster.Track(ctx, r.Log, r.stale.Notify); err != nil {
		return err
	}
	return cache.AwaitSync(ctx, r.hosts.Synced, r.pools.Synced, r.nodes.Synced, r.leases.Synced, r.secrets.Synced, r.instances.Synced)
}

// nodeChanged lets mere heartbeats pass, unless a task waits for one.
func (r *reconciler) nodeChanged(before, after *corev1.Node) {
	if before == nil || after == nil || (*r.awaited.Load())[after.Name] ||
		!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
		!reflect.DeepEqual(before.Spec, after.Spec) ||
		nodes.Ready(before) != nodes.Ready(after) || nodes.ReadyCondition(before).Message != nodes.ReadyCondition(after).Message {
		r.stale.Notify()
	}
}

func (r *reconciler) leaseChanged(_, after *coordinationv1.Lease) {
	if after != nil && (*r.awaited.Load())[after.Name] {
		r.stale.Notify()
	}
}

func trimNode(n *corev1.Node) {
	isOther := func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady }
	n.Status = corev1.NodeStatus{
		Addresses:  n.Status.Addresses,
		Conditions: slices.Clone(slices.DeleteFunc(n.Status.Conditions, isOther)),
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: n.Status.NodeInfo.KubeletVersion},
	}
}

func trimLease(l *coordinationv1.Lease) {
	l.OwnerReferences, l.Spec = nil, coordinationv1.LeaseSpec{RenewTime: l.Spec.RenewTime}
}

func trimSecret(s *corev1.Secret) {
	if strings.HasPrefix(string(s.Type), "helm.sh/") {
		s.Data = nil
	}
}
