// Package objects reads a podnetwork.State from the cluster's objects, and makes the changes that it calls for.
package objects

import (
	"context"
	"errors"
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
	err := readKubeProxyServers(ctx, c, sets.Items, state.Windows)
	if err != nil {
		return nil, fmt.Errorf("read kube-proxy's settings: %w", err)
	}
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

// readServiceCIDRs returns the IPv4 ranges, sorted.
func readServiceCIDRs(ctx context.Context, c client.Reader) ([]string, error) {
	cidrs, err := listServiceCIDRs(ctx, c)
	if err == nil && len(cidrs) == 0 {
		cidrs, _, err = readKubeadmRanges(ctx, c)
	}
	cidrs = slices.DeleteFunc(cidrs, func(cidr string) bool { return !podnetwork.IsIPv4(cidr) })
	slices.Sort(cidrs)
	return slices.Compact(cidrs), err
}

// ReadRanges returns the ranges of Services, and those of pods that kubeadm records. With an error, it returns what it could read.
func ReadRanges(ctx context.Context, c client.Reader) (services, pods []string, err error) {
	listed, listErr := listServiceCIDRs(ctx, c)
	services, pods, err = readKubeadmRanges(ctx, c)
	if len(listed) > 0 {
		services = listed
	}
	return services, pods, errors.Join(listErr, err)
}

// listServiceCIDRs is empty on Kubernetes 1.32, which serves none.
func listServiceCIDRs(ctx context.Context, c client.Reader) ([]string, error) {
	var list networkingv1.ServiceCIDRList
	if err := c.List(ctx, &list); err != nil && !isAbsent(err) {
		return nil, err
	}
	var cidrs []string
	for _, item := range list.Items {
		cidrs = append(cidrs, item.Spec.CIDRs...)
	}
	return cidrs, nil
}

func readKubeadmRanges(ctx context.Context, c client.Reader) (services, pods []string, err error) {
	data, err := configMapData(ctx, c, "kube-system", "kubeadm-config")
	if err != nil {
		return nil, nil, err
	}
	var config struct {
		Networking struct{ ServiceSubnet, PodSubnet string }
	}
	if err := yaml.Unmarshal([]byte(data["ClusterConfiguration"]), &config); err != nil {
		return nil, nil, fmt.Errorf("ConfigMap kube-system/kubeadm-config: %w", err)
	}
	split := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	return split(config.Networking.ServiceSubnet), split(config.Networking.PodSubnet), nil
}

// configMapData is empty for a missing ConfigMap.
func configMapData(ctx context.Context, c client.Reader, namespace, name string) (map[string]string, error) {
	var configMap corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &configMap)
	return configMap.Data, client.IgnoreNotFound(err)
}

// isAbsent reports whether an object, or its whole kind, does not exist.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
