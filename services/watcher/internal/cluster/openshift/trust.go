package openshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

func (f *flavor) readRootCA(ctx context.Context) (setting, error) {
	bundle, err := f.bundleIn(ctx, f.RootCA(), "ca.crt")
	return func(c *plan.Cluster) { c.CA = bundle }, err
}

func (f *flavor) readNodeCA(ctx context.Context) (setting, error) {
	bundle, err := f.bundleIn(ctx, cluster.Authentication, "client-ca-file")
	return func(c *plan.Cluster) { c.NodeCA = bundle }, err
}

func (f *flavor) readKubeletClientCA(ctx context.Context) (setting, error) {
	var config machineconfigv1.ControllerConfig
	if err := f.get(ctx, "ControllerConfig", "", controllerConfig, &config); err != nil {
		return nil, err
	}
	bundle := string(config.Spec.KubeAPIServerServingCAData)
	if err := checkBundle(bundle); err != nil {
		return nil, fmt.Errorf("the ControllerConfig's kubeAPIServerServingCAData: %w", err)
	}
	return func(c *plan.Cluster) { c.KubeletClientCA = bundle }, nil
}

func (f *flavor) readRegistryCAs(ctx context.Context) (setting, error) {
	var config machineconfigv1.ControllerConfig
	if err := f.get(ctx, "ControllerConfig", "", controllerConfig, &config); err != nil {
		return nil, err
	}
	entries := slices.Concat(config.Spec.ImageRegistryBundleUserData, config.Spec.ImageRegistryBundleData)
	// Their order changes with no meaning, and must not look like a new bundle.
	slices.SortStableFunc(entries, func(a, b machineconfigv1.ImageRegistryBundle) int { return strings.Compare(a.File, b.File) })
	var bundle string
	for _, entry := range entries {
		if len(entry.Data) == 0 {
			continue
		}
		if err := checkBundle(string(entry.Data)); err != nil {
			return nil, fmt.Errorf("the ControllerConfig's bundle for %q: %w", entry.File, err)
		}
		bundle += string(entry.Data) + "\n"
	}
	return func(c *plan.Cluster) { c.TrustedCAs += bundle }, nil
}

// readProxyCA takes the administrator's own bundle. The injected one would add every public root that Linux trusts.
func (f *flavor) readProxyCA(ctx context.Context) (setting, error) {
	var proxy configv1.Proxy
	if err := f.get(ctx, "Proxy", "", singleton, &proxy); err != nil {
		return nil, err
	}
	if proxy.Spec.TrustedCA.Name == "" {
		return func(*plan.Cluster) {}, nil
	}
	name := client.ObjectKey{Namespace: openshift.ConfigNamespace, Name: proxy.Spec.TrustedCA.Name}
	bundle, err := f.bundleIn(ctx, name, "ca-bundle.crt")
	return func(c *plan.Cluster) { c.TrustedCAs += bundle + "\n" }, err
}

func (f *flavor) readPullSecret(ctx context.Context) (setting, error) {
	auth, err := f.secretKey(ctx, openshift.ConfigNamespace, pullSecret, corev1.DockerConfigJsonKey)
	if err == nil {
		_, err = plan.NewLive(v1alpha1.PoolSpec{}, plan.Cluster{RegistryAuth: auth}, plan.Secrets{})
	}
	return func(c *plan.Cluster) { c.RegistryAuth = auth }, err
}

func (f *flavor) bundleIn(ctx context.Context, name client.ObjectKey, key string) (string, error) {
	var cm corev1.ConfigMap
	if err := f.get(ctx, "ConfigMap", name.Namespace, name.Name, &cm); err != nil {
		return "", err
	}
	if err := checkBundle(cm.Data[key]); err != nil {
		return "", fmt.Errorf("%s in ConfigMap %s: %w", key, name, err)
	}
	return cm.Data[key], nil
}

func checkBundle(bundle string) error {
	if strings.TrimSpace(bundle) == "" {
		return errors.New("it holds no certificate")
	}
	return plan.CheckCertificates(bundle)
}
