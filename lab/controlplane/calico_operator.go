package controlplane

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// CalicoWindows is the DaemonSet that runs Calico on Windows nodes.
var CalicoWindows = client.ObjectKey{Namespace: "calico-system", Name: "calico-node-windows"}

type calicoInstallation struct {
	Spec struct {
		ServiceCIDRs  []string `json:"serviceCIDRs"`
		CalicoNetwork struct {
			BGP              string `json:"bgp"`
			WindowsDataplane string `json:"windowsDataplane"`
			IPPools          []struct {
				Name          string `json:"name"`
				Encapsulation string `json:"encapsulation"`
			} `json:"ipPools"`
		} `json:"calicoNetwork"`
	} `json:"spec"`
}

var calicoPoolModes = map[string]string{
	"VXLAN":            `{"vxlanMode":"Always","ipipMode":"Never"}`,
	"VXLANCrossSubnet": `{"vxlanMode":"CrossSubnet","ipipMode":"Never"}`,
	"IPIP":             `{"vxlanMode":"Never","ipipMode":"Always"}`,
	"IPIPCrossSubnet":  `{"vxlanMode":"Never","ipipMode":"CrossSubnet"}`,
	"None":             `{"vxlanMode":"Never","ipipMode":"Never"}`,
}

func calicoObject(apiVersion, kind, name string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetName(name)
	return object
}

// ReconcileCalico plays one pass of tigera/operator's IP pool and Windows controllers. The error says why it would be degraded.
func (c *ControlPlane) ReconcileCalico(ctx context.Context, api client.Client) error {
	object := calicoObject("operator.tigera.io/v1", "Installation", "default")
	if err := api.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	var installation calicoInstallation
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &installation); err != nil {
		return err
	}
	network := installation.Spec.CalicoNetwork
	for _, pool := range network.IPPools {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":%s}`, calicoPoolModes[pool.Encapsulation]))
		if err := api.Patch(ctx, calicoObject("crd.projectcalico.org/v1", "IPPool", pool.Name), patch); err != nil {
			return err
		}
	}
	if network.WindowsDataplane != "HNS" {
		return nil
	}
	if err := validateCalicoForWindows(ctx, api, installation); err != nil {
		return err
	}
	backend := "windows-bgp"
	if network.BGP == "Disabled" {
		backend = "vxlan"
	}
	return applyCalicoWindows(ctx, api, backend)
}

func validateCalicoForWindows(ctx context.Context, api client.Client, installation calicoInstallation) error {
	var endpoint corev1.ConfigMap
	ipam := calicoObject("crd.projectcalico.org/v1", "IPAMConfig", "default")
	if err := errors.Join(
		api.Get(ctx, client.ObjectKey{Namespace: "tigera-operator", Name: "kubernetes-services-endpoint"}, &endpoint),
		api.Get(ctx, client.ObjectKeyFromObject(ipam), ipam),
	); err != nil {
		return err
	}
	strict, _, _ := unstructured.NestedBool(ipam.Object, "spec", "strictAffinity")
	switch {
	case endpoint.Data["KUBERNETES_SERVICE_HOST"] == "" || endpoint.Data["KUBERNETES_SERVICE_PORT"] == "":
		return errors.New("the services endpoint is incomplete")
	case len(installation.Spec.ServiceCIDRs) == 0:
		return errors.New("the Installation has no serviceCIDRs")
	case !strict:
		return errors.New("strict affinity is off")
	}
	for _, pool := range installation.Spec.CalicoNetwork.IPPools {
		if pool.Encapsulation != "VXLAN" && pool.Encapsulation != "None" {
			return fmt.Errorf("encapsulation %s does not work on Windows", pool.Encapsulation)
		}
	}
	return nil
}

func applyCalicoWindows(ctx context.Context, api client.Client, backend string) error {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: CalicoWindows.Namespace, Name: CalicoWindows.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, api, set, func() error {
		if set.Spec.Selector == nil {
			set.Spec = calicoWindowsSpec()
		}
		set.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "CALICO_NETWORKING_BACKEND", Value: backend}}
		return nil
	})
	return err
}

func calicoWindowsSpec() appsv1.DaemonSetSpec {
	labels := map[string]string{"k8s-app": CalicoWindows.Name}
	return appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				NodeSelector:    map[string]string{corev1.LabelOSStable: "windows"},
				HostNetwork:     true,
				Tolerations:     []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				SecurityContext: &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}},
				Containers:      []corev1.Container{{Name: "node", Image: "registry.lab.test/calico/node-windows:v3.32.1"}},
			},
		},
	}
}
