// Package objects reads a podnetwork.State from the cluster's objects, and makes the changes that it calls for.
package objects

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/internal/podnetwork"
)

// Read describes the cluster's pod network. apiServer is the URL by which hosts reach the API server.
func Read(ctx context.Context, c client.Reader, apiServer string) (*podnetwork.State, error) {
	var sets appsv1.DaemonSetList
	if err := c.List(ctx, &sets); err != nil {
		return nil, fmt.Errorf("list DaemonSets: %w", err)
	}
	state := &podnetwork.State{APIServer: apiServer, Windows: podnetwork.WindowsDaemonSets(sets.Items)}
	var err error
	if state.Flannel, err = readFlannel(ctx, c, sets.Items); err != nil {
		return nil, fmt.Errorf("read Flannel's settings: %w", err)
	}
	if state.Calico, err = readCalico(ctx, c, sets.Items); err != nil {
		return nil, fmt.Errorf("read Calico's settings: %w", err)
	}
	if state.Flannel == nil && state.Calico == nil {
		return state, nil
	}
	if state.ServiceCIDRs, err = readServiceCIDRs(ctx, c); err != nil {
		return nil, fmt.Errorf("read the Services' address ranges: %w", err)
	}
	return state, nil
}

// readServiceCIDRs falls back on kubeadm's record, since Kubernetes 1.32 serves no ServiceCIDRs.
func readServiceCIDRs(ctx context.Context, c client.Reader) ([]string, error) {
	var list networkingv1.ServiceCIDRList
	if err := c.List(ctx, &list); err != nil && !isAbsent(err) {
		return nil, err
	}
	var cidrs []string
	for _, item := range list.Items {
		cidrs = append(cidrs, item.Spec.CIDRs...)
	}
	if len(cidrs) == 0 {
		data, err := configMapData(ctx, c, "kube-system", "kubeadm-config")
		if err != nil {
			return nil, err
		}
		var config struct {
			Networking struct{ ServiceSubnet string }
		}
		if err := yaml.Unmarshal([]byte(data["ClusterConfiguration"]), &config); err != nil {
			return nil, fmt.Errorf("ConfigMap kube-system/kubeadm-config: %w", err)
		}
		cidrs = strings.Split(strings.ReplaceAll(config.Networking.ServiceSubnet, " ", ""), ",")
	}
	cidrs = slices.DeleteFunc(cidrs, func(cidr string) bool { return !podnetwork.IsIPv4(cidr) })
	slices.Sort(cidrs)
	return slices.Compact(cidrs), nil
}

// configMapData is empty for a missing ConfigMap.
func configMapData(ctx context.Context, c client.Reader, namespace, name string) (map[string]string, error) {
	var configMap corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &configMap)
	return configMap.Data, client.IgnoreNotFound(err)
}

// isAbsent reports whether an object, or its whole kind, does not exist.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
