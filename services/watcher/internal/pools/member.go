package pools

import "github.com/casement-project/casement/api/v1alpha1"

// Of returns the pool that a host answers to, or nil. A host that names another pool in the middle of a disruption
// stays in the one that gave it the slot until that ends.
func Of(targets map[string]*Target, h *v1alpha1.WindowsHost) *Target {
	if task := h.Status.Task; task != nil && targets[task.Pool] != nil {
		return targets[task.Pool]
	}
	return targets[h.PoolName()]
}
