// Package openshift reads an OpenShift cluster.
package openshift

import (
	"context"
	"errors"
	"fmt"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

// The names of OpenShift's objects.
const (
	singleton        = "cluster"
	controllerConfig = "machine-config-controller"
	workerPool       = "worker"
	pullSecret       = "pull-secret"
	// exporterSecret is issued by OpenShift for the chart's exporter Service.
	exporterSecret = "casement-windows-exporter-tls"
)

// setting puts one input's value, already checked, in its fields.
type setting func(*plan.Cluster)

// flavor remembers the inputs of its earlier readings.
type flavor struct {
	cluster.API
	good map[string]setting
	// bundles holds the last usable certificates of each bundle of trusted CAs, by its name.
	bundles map[string]string
	// rendered is the name of the MachineConfig in workers. One is large, and never changes.
	rendered string
	workers  setting
}

// New returns OpenShift's flavour.
func New(api cluster.API) cluster.Flavor {
	return &flavor{API: api, good: map[string]setting{}, bundles: map[string]string{}}
}

// AddToScheme registers the types that the flavour and its Machines need. A client must not be in use meanwhile.
func AddToScheme(s *runtime.Scheme) error { return openshift.AddToScheme(s) }

// Detect implements cluster.Flavor.
func (f *flavor) Detect(ctx context.Context) (bool, error) { return openshift.Detect(ctx, f.Discovery) }

// Read holds each input by itself, so that one that is missing keeps no other's change from the hosts.
// It fails only for an input that has never been good.
func (f *flavor) Read(ctx context.Context, c *plan.Cluster) error {
	c.OpenShift = &plan.OpenShift{MetadataURL: f.Settings.MetadataURL}
	c.ExporterSecret = exporterSecret
	var missing []string
	for _, input := range []struct {
		name string
		read func(context.Context) (setting, error)
	}{
		{"WMCO's Deployment", f.readWMCO},
		{"the Machine API", f.readMachineAPI},
		{"the platform", f.readInfrastructure},
		{"the network", f.readNetworks},
		{"the workers' configuration", f.readWorkers},
		{"the API server's CA", f.readRootCA},
		{"the nodes' CA", f.readNodeCA},
		{"the kubelet's client CA", f.readKubeletClientCA},
		{"the registries' CAs", f.readRegistryCAs},
		{"the proxy", f.readProxy},
		{"the proxy's CA", f.readProxyCA},
		{"the image mirrors", f.readMirrors},
		{"the pull secret", f.readPullSecret},
	} {
		set, err := input.read(ctx)
		switch {
		case err == nil:
			f.good[input.name] = set
		case f.good[input.name] == nil:
			missing = append(missing, fmt.Sprintf("%s: %v", input.name, err))
			continue
		default:
			c.Held = append(c.Held, fmt.Sprintf("%s: %v", input.name, err))
		}
		f.good[input.name](c)
	}
	if len(missing) > 0 {
		return errors.New(strings.Join(missing, "; "))
	}
	return nil
}

// get names the object in its errors.
func (f *flavor) get(ctx context.Context, kind, namespace, name string, into client.Object) error {
	err := f.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	switch name = strings.TrimPrefix(namespace+"/"+name, "/"); {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no %s %s", kind, name)
	case err != nil:
		return fmt.Errorf("read %s %s: %w", kind, name, err)
	}
	return nil
}

// Watches implements cluster.Flavor.
func (f *flavor) Watches() []cluster.Watch {
	return []cluster.Watch{
		cluster.ConfigMap(cluster.Authentication),
		cluster.ConfigMap(f.RootCA()),
		{Kind: &configv1.Infrastructure{}, Name: singleton},
		{Kind: &configv1.Network{}, Name: singleton},
		{Kind: &operatorv1.Network{}, Name: singleton},
		{Kind: &configv1.Proxy{}, Name: singleton},
		{Kind: &configv1.ImageDigestMirrorSet{}},
		{Kind: &configv1.ImageTagMirrorSet{}},
		{Kind: &operatorv1alpha1.ImageContentSourcePolicy{}},
		{Kind: &machineconfigv1.MachineConfigPool{}, Name: workerPool},
		{Kind: &machineconfigv1.ControllerConfig{}, Name: controllerConfig},
		{Kind: &appsv1.Deployment{}, Name: openshift.WMCODeployment},
		{Kind: &corev1.ConfigMap{}, Namespace: openshift.ConfigNamespace},
		{Kind: &corev1.Secret{}, Namespace: openshift.ConfigNamespace, Name: pullSecret},
	}
}
