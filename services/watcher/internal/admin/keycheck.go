package admin

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// checkKey checks each key that a pool names, or with no pool the default one.
func (f *findings) checkKey(ctx context.Context, c client.Client, namespace string) error {
	var secret corev1.Secret
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1alpha1.KeySecret}, &secret)
	if apierrors.IsNotFound(err) {
		// Configurators outside the cluster have a directory of their own.
		f.add("ssh-key", warning, "there is no Secret %s/%s. Create it, unless the configurators get their key another way.",
			namespace, v1alpha1.KeySecret)
		return nil
	} else if err != nil {
		return err
	}
	var list v1alpha1.WindowsPoolList
	if err := operate.List(ctx, c, &list); err != nil {
		return err
	}
	before := len(*f)
	for _, field := range keyFields(list.Items) {
		switch _, err := sshkey.ParsePrivate(secret.Data[field]); {
		case secret.Data[field] == nil && field != v1alpha1.PrivateKeyField:
			f.add("ssh-key", warning, "Secret %s has no %s, which a pool names. Add it, unless only other sites use it.", v1alpha1.KeySecret, field)
		case err != nil:
			f.add("ssh-key", failed, "%s in Secret %s: %v", field, v1alpha1.KeySecret, err)
		}
	}
	if len(*f) == before {
		f.add("ssh-key", ok, "Secret %s holds a usable key", v1alpha1.KeySecret)
	}
	return nil
}

func keyFields(list []v1alpha1.WindowsPool) (fields []string) {
	if len(list) == 0 {
		return []string{v1alpha1.PrivateKeyField}
	}
	for _, pool := range list {
		fields = append(fields, pool.Spec.SSH.KeyFields()...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// accessChange says how a host would be reached differently. It is empty if it would not. was may be nil.
func (n *snapshot) accessChange(h *v1alpha1.WindowsHost, was, is *pools.Target) string {
	if was == nil || plan.DiffSSH(was.Pool.Spec.SSH, is.Pool.Spec.SSH) == "" {
		return ""
	}
	from, to := was.Pool.Spec.SSH, is.Pool.Spec.SSH
	switch lacking := n.lackingKey(h, to); {
	case lacking != "":
		return lacking
	case from.KeyField() != to.KeyField():
		return fmt.Sprintf("its SSH key changes from %s to %s", from.KeyField(), to.KeyField())
	case to.JumpHost == nil:
		return "it is reached with no jump host"
	}
	return "it is reached through " + to.JumpHost.Destination()
}

// lackingKey is empty if the Secret has the keys that the pool names, or the host's site has keys of its own.
func (n *snapshot) lackingKey(h *v1alpha1.WindowsHost, ssh v1alpha1.SSH) string {
	secret := n.secrets[v1alpha1.KeySecret]
	if secret == nil || h.SiteName() != v1alpha1.DefaultSite || ssh == (v1alpha1.SSH{}) {
		return ""
	}
	for _, field := range ssh.KeyFields() {
		if _, err := sshkey.ParsePrivate(secret.Data[field]); err != nil {
			return fmt.Sprintf("waits: Secret %s has no usable %s yet", v1alpha1.KeySecret, field)
		}
	}
	return ""
}
