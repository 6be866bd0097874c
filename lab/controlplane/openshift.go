package controlplane

import (
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

//go:embed openshift.yaml
var openShiftObjects string

// openShiftCRDs names, by directory of github.com/openshift/api, the CRDs of the default feature set that Casement reads.
var openShiftCRDs = map[string][]string{
	"config/v1": {
		"0000_03_config-operator_01_proxies", "0000_10_config-operator_01_imagedigestmirrorsets", "0000_10_config-operator_01_imagetagmirrorsets",
		"0000_10_config-operator_01_infrastructures-Default", "0000_10_config-operator_01_networks-Default",
	},
	"machine/v1beta1": {"0000_10_machine-api_01_machines-Default", "0000_10_machine-api_01_machinesets-Default"},
	"machineconfiguration/v1": {
		"0000_80_machine-config_01_controllerconfigs-Default", "0000_80_machine-config_01_machineconfigpools-SelfManagedHA",
		"0000_80_machine-config_01_machineconfigs",
	},
	"operator/v1alpha1": {"0000_10_config-operator_01_imagecontentsourcepolicies"},
	"operator/v1":       {"0000_70_network_01_networks-Default"},
}

// SeedOpenShift installs OpenShift's own CRDs from the source of github.com/openshift/api, and the objects
// that an installer leaves on a platform. None of OpenShift's operators runs.
func (c *ControlPlane) SeedOpenShift(ctx context.Context, api client.Client, source, platform string) error {
	var group errgroup.Group
	for dir, names := range openShiftCRDs {
		for _, name := range names {
			group.Go(func() error {
				crd, err := os.ReadFile(filepath.Join(source, dir, "zz_generated.crd-manifests", name+".crd.yaml"))
				if err != nil {
					return err
				}
				return createManifest(ctx, api, crd)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var objects strings.Builder
	err := template.Must(template.New("").Parse(openShiftObjects)).Execute(&objects, map[string]string{
		"Platform": platform, "URL": c.URL, "CA": base64.StdEncoding.EncodeToString(c.CA), "ServiceCIDR": ServiceCIDR, "DNS": ClusterDNS,
	})
	if err != nil {
		return err
	}
	for manifest := range strings.SplitSeq(objects.String(), "\n---\n") {
		if err := createManifest(ctx, api, []byte(manifest)); err != nil {
			return err
		}
	}
	// OpenShift has none, so nothing may come to depend on it.
	return c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Delete(ctx, "cluster-info", metav1.DeleteOptions{})
}

// createManifest waits for the object's kind to be served, and writes its status too.
func createManifest(ctx context.Context, api client.Client, manifest []byte) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &object); err != nil {
		return err
	}
	status := object.Object["status"]
	var err error
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		err = api.Create(ctx, &object)
		return !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err), nil
	})
	if err == nil && status != nil {
		object.Object["status"] = status
		err = api.Status().Update(ctx, &object)
	}
	if err != nil {
		return fmt.Errorf("create %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}
