package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/certbundle"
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
	var settings []setting
	for _, entry := range entries {
		settings = append(settings, f.trust(fmt.Sprintf("the ControllerConfig's bundle for %q", entry.File), entry.Data))
	}
	return func(c *plan.Cluster) {
		for _, set := range settings {
			set(c)
		}
	}, nil
}

// trust takes what is usable of a bundle and names the rest. One with nothing usable keeps what it last had, and holds up no other.
func (f *flavor) trust(name string, data []byte) setting {
	bundle := certbundle.Parse(data)
	if last := f.bundles[name]; last != "" && len(bundle.Certificates) == 0 {
		return func(c *plan.Cluster) {
			c.TrustedCAs += last
			c.Held = append(c.Held, name+": "+cmp.Or(bundle.Problems(), "it holds no certificate"))
		}
	}
	f.bundles[name] = bundle.PEM()
	return func(c *plan.Cluster) {
		c.TrustedCAs += bundle.PEM()
		if len(bundle.Faults) > 0 {
			c.IgnoredCertificates = append(c.IgnoredCertificates, name+": "+bundle.Problems())
		}
	}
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
	const key = "ca-bundle.crt"
	var cm corev1.ConfigMap
	if err := f.get(ctx, "ConfigMap", openshift.ConfigNamespace, proxy.Spec.TrustedCA.Name, &cm); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s in ConfigMap %s/%s", key, cm.Namespace, cm.Name)
	// kubectl stores a file that is not UTF-8 as binary data.
	data := append([]byte(cm.Data[key]), cm.BinaryData[key]...)
	if len(data) == 0 {
		return nil, errors.New("there is no " + name)
	}
	return f.trust(name, data), nil
}

func (f *flavor) readPullSecret(ctx context.Context) (setting, error) {
	auth, err := f.secretKey(ctx, openshift.ConfigNamespace, pullSecret, corev1.DockerConfigJsonKey)
	if err == nil {
		err = plan.CheckRegistryAuth(auth)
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

// checkBundle is for the CAs that a node cannot do without.
func checkBundle(text string) error {
	if usable := certbundle.Parse([]byte(text)).ForKubernetes(); len(usable.Certificates) == 0 {
		return errors.New(cmp.Or(usable.Problems(), "it holds no certificate"))
	}
	return nil
}
