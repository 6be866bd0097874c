// Package install puts Casement's CRDs, accounts and default pool in a cluster, as the chart does.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/deploy/helm"
)

// Base installs what Casement needs wherever its services run: the CRDs, both namespaces, the join, viewer and admin accounts,
// the role of the hosts' kube-proxy, and on OpenShift the account of the hosts' cloud-node-manager.
func Base(ctx context.Context, c client.Client, namespace string) error {
	if err := CRDs(ctx, c); err != nil {
		return err
	}
	if err := errors.Join(Namespace(ctx, c, namespace), checksNamespace(ctx, c)); err != nil {
		return err
	}
	return errors.Join(
		JoinAccount(ctx, c, namespace),
		nodeProxierBinding(ctx, c),
		operatorAccounts(ctx, c, namespace),
		onOpenShift(c, func() error { return cloudNodeManager(ctx, c, namespace) }),
	)
}

// fieldOwner is Helm's own name. Helm 4 would stop at fields of the chart's objects that were set under another.
const fieldOwner = client.FieldOwner("helm")

// CRDs creates or updates both CRDs and waits until their resources can be listed.
func CRDs(ctx context.Context, c client.Client) error {
	paths, err := fs.Glob(helm.Files, "crds/*.yaml")
	if err != nil {
		return err
	}
	patient := wait.Backoff{Duration: 50 * time.Millisecond, Steps: 20}
	for _, path := range paths {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := readYAML(path, &crd); err != nil {
			return err
		}
		// The API server writes a new CRD's status several times.
		if err := retry.RetryOnConflict(patient, func() error { return applyCRD(ctx, c, &crd) }); err != nil {
			return err
		}
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		if last = served(ctx, c, "WindowsHostList"); last == nil {
			last = served(ctx, c, "WindowsPoolList")
		}
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the CRDs: %w", last)
	}
	return nil
}

// served lists with no type, so that a stored object that does not decode cannot fail an upgrade.
func served(ctx context.Context, c client.Client, listKind string) error {
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(listKind))
	return c.List(ctx, list, client.Limit(1))
}

// applyCRD leaves no field in our name, so that whoever applies the chart's next CRDs meets no conflict.
func applyCRD(ctx context.Context, c client.Client, crd *apiextensionsv1.CustomResourceDefinition) error {
	live, err := applied(ctx, c, crd)
	if err != nil {
		return err
	}
	ours := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == string(fieldOwner) }
	if !slices.ContainsFunc(live.GetManagedFields(), ours) {
		return nil
	}
	patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
	// An empty list would mean no change. A list of one empty entry clears it.
	others := slices.DeleteFunc(live.GetManagedFields(), ours)
	if len(others) == 0 {
		others = make([]metav1.ManagedFieldsEntry, 1)
	}
	live.SetManagedFields(others)
	if err := c.Patch(ctx, live, patch); err != nil {
		return fmt.Errorf("release the fields of %s: %w", crd.Name, err)
	}
	return nil
}

// Namespace creates Casement's namespace if it is missing.
func Namespace(ctx context.Context, c client.Client, name string) error {
	return create(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// checksNamespace creates the namespace of the test pods.
func checksNamespace(ctx context.Context, c client.Client) error {
	var namespace corev1.Namespace
	if err := readYAML("files/checks-namespace.yaml", &namespace); err != nil {
		return err
	}
	return apply(ctx, c, &namespace)
}

// DefaultPool creates the default pool if it is missing. An existing one is the user's.
func DefaultPool(ctx context.Context, c client.Client, spec v1alpha1.PoolSpec) error {
	return create(ctx, c, &v1alpha1.WindowsPool{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultPool}, Spec: spec})
}

func create(ctx context.Context, c client.Client, obj client.Object) error {
	if err := client.IgnoreAlreadyExists(c.Create(ctx, obj)); err != nil {
		return fmt.Errorf("create %s: %w", obj.GetName(), err)
	}
	return nil
}

func apply(ctx context.Context, c client.Client, obj client.Object) error {
	_, err := applied(ctx, c, obj)
	return err
}

// applied applies an object and returns it as the cluster has it.
func applied(ctx context.Context, c client.Client, obj client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(obj, c.Scheme())
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(kind)
	unstructured.RemoveNestedField(u.Object, "status")
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), fieldOwner, client.ForceOwnership); err != nil {
		return nil, fmt.Errorf("apply %s %s: %w", kind.Kind, obj.GetName(), err)
	}
	return u, nil
}

func readYAML[T any](path string, into *T) error {
	data, err := helm.Files.ReadFile(path)
	if err != nil {
		return err
	}
	if err := yaml.UnmarshalStrict(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
