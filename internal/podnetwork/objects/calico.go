package objects

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/podnetwork"
)

// calicoAPIs are tried in this order. The first is Calico's storage, which answers even when its API server does not.
// An installation that stores the second directly has no other.
var calicoAPIs = []struct{ version, ipamKind string }{
	{"crd.projectcalico.org/v1", "IPAMConfig"},
	{"projectcalico.org/v3", "IPAMConfiguration"},
}

// readCalico returns nil where Calico only enforces policy on another plugin's network.
func readCalico(ctx context.Context, c client.Reader, sets []appsv1.DaemonSet) (*podnetwork.Calico, error) {
	if !slices.ContainsFunc(sets, func(set appsv1.DaemonSet) bool { return strings.HasPrefix(set.Name, "calico-node") }) {
		return nil, nil
	}
	installation, err := getSpec[podnetwork.Installation](ctx, c, podnetwork.CalicoInstallation)
	if err != nil || installation != nil && cmp.Or(installation.CNI.Type, "Calico") != "Calico" {
		return nil, err
	}
	calico := &podnetwork.Calico{Installation: installation}
	if err := readCalicoIPAM(ctx, c, calico); err != nil {
		return nil, err
	}
	if calico.IPAM.Name == "" || installation == nil && len(calico.IPPools) == 0 {
		return nil, nil
	}
	endpoint, err := configMapData(ctx, c, podnetwork.CalicoEndpoint.Namespace, podnetwork.CalicoEndpoint.Name)
	calico.HasEndpoint = endpoint[podnetwork.EndpointHostKey] != "" && endpoint[podnetwork.EndpointPortKey] != ""
	return calico, err
}

func readCalicoIPAM(ctx context.Context, c client.Reader, calico *podnetwork.Calico) error {
	for _, api := range calicoAPIs {
		pools, err := listIPPools(ctx, c, api.version)
		if isAbsent(err) {
			continue
		}
		if err != nil {
			return err
		}
		calico.IPPools = pools
		calico.IPAM = podnetwork.Object{APIVersion: api.version, Kind: api.ipamKind, Name: "default"}
		ipam, err := getSpec[struct{ StrictAffinity bool }](ctx, c, calico.IPAM)
		calico.StrictAffinity = ipam != nil && ipam.StrictAffinity
		return err
	}
	return nil
}

func listIPPools(ctx context.Context, c client.Reader, apiVersion string) ([]podnetwork.IPPool, error) {
	var list unstructured.UnstructuredList
	list.SetAPIVersion(apiVersion)
	list.SetKind("IPPoolList")
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	var pools []podnetwork.IPPool
	for _, item := range list.Items {
		spec, err := decodeSpec[ipPoolSpec](&item)
		if err != nil {
			return nil, err
		}
		if !spec.Disabled && (len(spec.AllowedUses) == 0 || slices.Contains(spec.AllowedUses, "Workload")) {
			object := podnetwork.Object{APIVersion: apiVersion, Kind: "IPPool", Name: item.GetName()}
			pools = append(pools, podnetwork.IPPool{Object: object, CIDR: spec.CIDR, IPIPMode: spec.IPIPMode, VXLANMode: spec.VXLANMode})
		}
	}
	return pools, nil
}

type ipPoolSpec struct {
	CIDR        string
	IPIPMode    string
	VXLANMode   string
	Disabled    bool
	AllowedUses []string
}

// getSpec returns nil for a missing object.
func getSpec[T any](ctx context.Context, c client.Reader, name podnetwork.Object) (*T, error) {
	object := newObject(name)
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decodeSpec[T](object)
}

func decodeSpec[T any](object *unstructured.Unstructured) (*T, error) {
	data, err := json.Marshal(object.Object["spec"])
	if err != nil {
		return nil, err
	}
	spec := new(T)
	return spec, json.Unmarshal(data, spec)
}
