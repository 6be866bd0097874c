// Package openshift names the OpenShift objects that Casement uses, and tells OpenShift from plain Kubernetes.
package openshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// OpenShift's own names.
const (
	ConfigNamespace  = "openshift-config"
	MachineNamespace = "openshift-machine-api"
	// LabelOS is "Windows" on a Windows Machine.
	LabelOS = "machine.openshift.io/os-id"
)

// WMCO's names, which Casement keeps or looks for.
const (
	WMCODeployment = "windows-machine-config-operator"
	UserDataSecret = "windows-user-data"
	UserDataField  = "userData"
	// LabelIgnore is "true" on a Machine that must be left alone.
	LabelIgnore = "windowsmachineconfig.openshift.io/ignore"
)

// CloudNodeManager is the ServiceAccount of Azure's cloud-node-manager, and the admission policy that limits it.
const CloudNodeManager = "casement-cloud-node-manager"

// AddToScheme registers the types. A client must not be in use meanwhile.
func AddToScheme(s *runtime.Scheme) error {
	return errors.Join(
		configv1.Install(s), operatorv1.Install(s), operatorv1alpha1.Install(s), machineconfigv1.Install(s), machinev1.Install(s),
	)
}

// Detect reports whether the cluster is OpenShift.
func Detect(ctx context.Context, api discovery.DiscoveryInterface) (bool, error) {
	return serves(ctx, api, configv1.GroupVersion.WithResource("infrastructures"))
}

// HasMachineAPI reports whether the cluster has Machines, which an installation may leave out.
func HasMachineAPI(ctx context.Context, api discovery.DiscoveryInterface) (bool, error) {
	return serves(ctx, api, machinev1.GroupVersion.WithResource("machinesets"))
}

func serves(ctx context.Context, api discovery.DiscoveryInterface, resource schema.GroupVersionResource) (bool, error) {
	var list metav1.APIResourceList
	err := api.RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("look for %s: %w", resource.GroupResource(), err)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), nil
}
