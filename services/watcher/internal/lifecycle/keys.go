package lifecycle

import (
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
)

// recordLoginKey takes in which keys the outcome shows the host to accept.
func (r *runner) recordLoginKey() {
	switch field := r.view.Outcome.GetLoginField(); {
	case !v1alpha1.IsKeyField(field):
	case r.view.Outcome.GetFormerKeysRetired():
		r.setKeys([]string{field})
	default:
		r.addKey(field)
	}
}

// recordPoolKey lists the pool's key before the host can be given it.
func (r *runner) recordPoolKey() {
	if v := r.view; v.Pool != nil && v.Status.HostID != "" {
		r.addKey(v.Spec.SSH.KeyField())
	}
}

func (r *runner) addKey(field string) {
	if known := r.view.Host.SSHKeys(); !slices.Contains(known, field) {
		r.setKeys(slices.Concat(known, []string{field}))
	}
}

func (r *runner) setKeys(fields []string) {
	if slices.Equal(fields, []string{v1alpha1.PrivateKeyField}) {
		fields = nil
	}
	r.view.Status.SSHKeys = fields
}
