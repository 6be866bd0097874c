package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/source/direct"
)

// recordPools writes each pool's status by compare-and-swap, and returns the pools for which that failed.
func (rd *round) recordPools(ctx context.Context, j fleet.Result) (unrecorded map[string]bool) {
	unrecorded = map[string]bool{}
	for name, status := range j.Pools {
		target := rd.view.Pools[name]
		err := rd.recordPool(ctx, target.Pool, status)
		rd.failed(err)
		unrecorded[name] = err != nil
	}
	return unrecorded
}

func (r *reconciler) recordPool(ctx context.Context, pool *v1alpha1.WindowsPool, status v1alpha1.PoolStatus) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if !equality.Semantic.DeepEqual(status, pool.Status) {
		after := *pool
		after.Status = status
		written, err := r.pools.UpdateStatus(ctx, pool, &after)
		if err != nil {
			return fmt.Errorf("write the status of pool %s: %w", pool.Name, err)
		}
		r.announcePool(pool, written)
		pool = written
	}
	if _, there := pool.Annotations[string(v1alpha1.ActionResume)]; there {
		after := pool.DeepCopy()
		delete(after.Annotations, string(v1alpha1.ActionResume))
		if _, err := r.pools.Patch(ctx, pool, after); err != nil {
			return fmt.Errorf("take the resume annotation off pool %s: %w", pool.Name, err)
		}
	}
	return nil
}

// apply records a host's decision, and only then acts on it.
func (r *reconciler) apply(ctx context.Context, h *v1alpha1.WindowsHost, node *corev1.Node, d lifecycle.Decision) error {
	if d.Edit != nil {
		edited, err := r.hosts.Patch(ctx, h, d.Edit)
		if err != nil {
			return fmt.Errorf("edit host %s: %w", h.Name, err)
		}
		h = edited
	}
	if d.NodeFirst {
		if err := r.patchNode(ctx, node, d.Node); err != nil {
			return err
		}
	}
	// The status is written before a deletion too: its version check shows that the entry has not come back.
	if !reflect.DeepEqual(d.Status, h.Status) || d.DeleteNode != nil {
		after := *h
		after.Status = d.Status
		written, err := r.hosts.UpdateStatus(ctx, h, &after)
		if err != nil {
			return fmt.Errorf("write the status of host %s: %w", h.Name, err)
		}
		r.memory.Recorded(written, d)
		r.announceHost(h, written)
		r.Metrics.Moved(h.Status.Task, written.Status.Task)
		h = written
	}
	if d.Node != nil && !d.NodeFirst {
		if err := r.patchNode(ctx, node, d.Node); err != nil {
			return err
		}
	}
	return r.applyDeletions(ctx, h, d)
}

// applyDeletions deletes the Node, and then the host or the annotations that it has handled.
func (r *reconciler) applyDeletions(ctx context.Context, h *v1alpha1.WindowsHost, d lifecycle.Decision) error {
	if d.DeleteNode != nil {
		if err := r.nodes.Delete(ctx, d.DeleteNode); err != nil {
			return nodeWriteError{fmt.Errorf("delete node %s: %w", d.DeleteNode.Name, err)}
		}
	}
	if d.ConfirmNoNode {
		if err := confirmNodeIsGone(ctx, r.Client, h); err != nil {
			return err
		}
	}
	if d.Delete {
		if err := direct.Finalize(ctx, r.hosts, h); err != nil {
			return fmt.Errorf("delete host %s: %w", h.Name, err)
		}
		r.announceGone(h, d.DeleteNode != nil)
		r.Metrics.Moved(h.Status.Task, nil)
		return nil
	}
	return r.clearActions(ctx, h, d.Clear)
}

// confirmNodeIsGone reads with no cache before a removal ends without deleting a Node.
// After a restart of the API server the watch may lack one that has just registered, which nothing would delete later.
func confirmNodeIsGone(ctx context.Context, c client.Reader, h *v1alpha1.WindowsHost) error {
	node := new(corev1.Node)
	if err := c.Get(ctx, client.ObjectKey{Name: h.Status.NodeName}, node); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("confirm that node %s is gone: %w", h.Status.NodeName, err)
	}
	if nodes.Owned(node, &h.Status) && node.DeletionTimestamp == nil {
		return apierrors.NewConflict(corev1.Resource("nodes"), node.Name, errors.New("the watch is behind"))
	}
	return nil
}

func (r *reconciler) patchNode(ctx context.Context, before, after *corev1.Node) error {
	if _, err := r.nodes.Patch(ctx, before, after); err != nil {
		return nodeWriteError{fmt.Errorf("patch node %s: %w", before.Name, err)}
	}
	return nil
}

func (r *reconciler) clearActions(ctx context.Context, h *v1alpha1.WindowsHost, actions []v1alpha1.Action) error {
	if len(actions) == 0 {
		return nil
	}
	after := h.DeepCopy()
	for _, a := range actions {
		delete(after.Annotations, string(a))
	}
	if _, err := r.hosts.Patch(ctx, h, after); err != nil {
		return fmt.Errorf("take annotations off host %s: %w", h.Name, err)
	}
	return nil
}
