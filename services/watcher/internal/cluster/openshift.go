package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// The names of OpenShift's objects.
const (
	singleton        = "cluster"
	controllerConfig = "machine-config-controller"
	workerPool       = "worker"
	pullSecret       = "pull-secret"
)

// setting puts one input's value, already checked, in its fields.
type setting func(*plan.Cluster)

// memory is what earlier readings leave to the next.
type memory struct {
	// openShift never turns false again: a cluster whose API falters must not be taken for another kind.
	openShift bool
	good      map[string]setting
	// rendered is the name of the MachineConfig in workers. One is large, and never changes.
	rendered string
	workers  setting
}

// readOpenShift holds each input by itself, so that one that is missing keeps no other's change from the hosts.
// It fails only for an input that has never been good.
func (r *Reader) readOpenShift(ctx context.Context, c *plan.Cluster, last *memory) error {
	c.OpenShift = &plan.OpenShift{MetadataURL: r.Settings.MetadataURL}
	if last.good == nil {
		last.good = map[string]setting{}
	}
	var missing []string
	for _, input := range []struct {
		name string
		read func(context.Context) (setting, error)
	}{
		{"WMCO's Deployment", r.readWMCO},
		{"the Machine API", r.readMachineAPI},
		{"the platform", r.readInfrastructure},
		{"the network", r.readNetworks},
		{"the workers' configuration", func(ctx context.Context) (setting, error) { return r.readWorkers(ctx, last) }},
		{"the API server's CA", r.readRootCA},
		{"the nodes' CA", r.readNodeCA},
		{"the kubelet's client CA", r.readKubeletClientCA},
		{"the registries' CAs", r.readRegistryCAs},
		{"the proxy", r.readProxy},
		{"the proxy's CA", r.readProxyCA},
		{"the image mirrors", r.readMirrors},
		{"the pull secret", r.readPullSecret},
	} {
		set, err := input.read(ctx)
		switch {
		case err == nil:
			last.good[input.name] = set
		case last.good[input.name] == nil:
			missing = append(missing, fmt.Sprintf("%s: %v", input.name, err))
			continue
		default:
			c.Held = append(c.Held, fmt.Sprintf("%s: %v", input.name, err))
		}
		last.good[input.name](c)
	}
	if len(missing) > 0 {
		return errors.New(strings.Join(missing, "; "))
	}
	return nil
}

// get names the object in its errors.
func (r *Reader) get(ctx context.Context, kind, namespace, name string, into client.Object) error {
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	switch name = strings.TrimPrefix(namespace+"/"+name, "/"); {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no %s %s", kind, name)
	case err != nil:
		return fmt.Errorf("read %s %s: %w", kind, name, err)
	}
	return nil
}

func (r *Reader) watchOpenShift(ctx context.Context, stale cache.Signal) {
	w := watches{r.Client, stale}
	watch(ctx, w, "", singleton, &configv1.Infrastructure{}, &configv1.InfrastructureList{})
	watch(ctx, w, "", singleton, &configv1.Network{}, &configv1.NetworkList{})
	watch(ctx, w, "", singleton, &operatorv1.Network{}, &operatorv1.NetworkList{})
	watch(ctx, w, "", singleton, &configv1.Proxy{}, &configv1.ProxyList{})
	watch(ctx, w, "", "", &configv1.ImageDigestMirrorSet{}, &configv1.ImageDigestMirrorSetList{})
	watch(ctx, w, "", "", &configv1.ImageTagMirrorSet{}, &configv1.ImageTagMirrorSetList{})
	watch(ctx, w, "", workerPool, &machineconfigv1.MachineConfigPool{}, &machineconfigv1.MachineConfigPoolList{})
	watch(ctx, w, "", controllerConfig, &machineconfigv1.ControllerConfig{}, &machineconfigv1.ControllerConfigList{})
	watch(ctx, w, "", openshift.WMCODeployment, &appsv1.Deployment{}, &appsv1.DeploymentList{})
	watch(ctx, w, openshift.ConfigNamespace, "", &corev1.ConfigMap{}, &corev1.ConfigMapList{})
	watch(ctx, w, openshift.ConfigNamespace, pullSecret, &corev1.Secret{}, &corev1.SecretList{})
}

type watches struct {
	client client.WithWatch
	stale  cache.Signal
}

func watch[T cache.Object](ctx context.Context, w watches, namespace, name string, example T, list client.ObjectList) {
	cache.Start(ctx, w.client, example, list, cache.Options[T]{Namespace: namespace, Name: name, Changed: cache.Notifying[T](w.stale)})
}
