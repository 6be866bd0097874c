package controlplane

import (
	"context"
	_ "embed"
	"strings"
	"text/template"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodCIDR is the pods' range in a cluster with Calico or Flannel. It has room for 256 Nodes.
const PodCIDR = "10.244.0.0/16"

var (
	//go:embed flannel.yaml
	flannelObjects string
	//go:embed calico.yaml
	calicoObjects string
)

// SeedFlannel installs Flannel's objects: as its manifest has them if stock, and otherwise set up for Windows.
func (c *ControlPlane) SeedFlannel(ctx context.Context, api client.Client, stock bool) error {
	return c.seedNetwork(ctx, api, flannelObjects, stock)
}

// SeedCalico is SeedFlannel for Calico.
func (c *ControlPlane) SeedCalico(ctx context.Context, api client.Client, stock bool) error {
	if err := c.seedNetwork(ctx, api, calicoObjects, stock); err != nil {
		return err
	}
	return c.ReconcileCalico(ctx, api)
}

func (c *ControlPlane) seedNetwork(ctx context.Context, api client.Client, manifests string, stock bool) error {
	values := struct {
		Stock                      bool
		PodCIDR, ServiceCIDR, Host string
		Port                       int
	}{stock, PodCIDR, ServiceCIDR, c.config.Address, apiPort}
	var objects strings.Builder
	if err := template.Must(template.New("").Parse(manifests)).Execute(&objects, values); err != nil {
		return err
	}
	for manifest := range strings.SplitSeq(objects.String(), "\n---\n") {
		if err := createManifest(ctx, api, []byte(manifest)); err != nil {
			return err
		}
	}
	return nil
}
