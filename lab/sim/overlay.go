package sim

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
)

// The HNS networks that hybrid-overlay-node makes.
const (
	OverlayNetwork = "OVNKubernetesHybridOverlayNetwork"
	BaseNetwork    = "Base" + OverlayNetwork
)

// runHybridOverlay makes the networks once its Node exists. No OVN runs in the lab, so it picks the subnet itself.
func (h *Host) runHybridOverlay(ctx context.Context, p *simhost.Process, _ string) error {
	flags := newFlags(p, "logfile", "loglevel")
	node, kubeconfig := flags.String("node", "", ""), flags.String("bootstrap-kubeconfig", "", "")
	server, caPath, certDir := flags.String("k8s-apiserver", "", ""), flags.String("k8s-cacert", "", ""), flags.String("cert-dir", "", "")
	flags.Duration("cert-duration", 0, "")
	port := flags.Uint16("hybrid-overlay-vxlan-port", 4789, "")
	if err := parse(flags, p, "node", "bootstrap-kubeconfig", "k8s-apiserver", "k8s-cacert", "cert-dir"); err != nil {
		return err
	}
	if ca, err := (disk{p}).ReadFile(*caPath); err != nil || !x509.NewCertPool().AppendCertsFromPEM(ca) {
		return fmt.Errorf("--k8s-cacert %s holds no certificate", *caPath)
	}
	if _, err := p.Host.Files.Stat(*certDir); err != nil {
		return err
	}
	client, err := connect(disk{p}, *kubeconfig, *server)
	if err != nil {
		return err
	}
	err = keepTrying(ctx, p, func() error {
		_, err := client.CoreV1().Nodes().Get(ctx, *node, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	address := h.Settings().DefaultRouteAddress
	subnet := fmt.Sprintf("10.132.%d.0/24", netip.MustParseAddr(address).As4()[3])
	if err := p.CreateNetwork(BaseNetwork, host.Network{Subnet: "100.64.0.0/30", ManagementIP: address}, true); err != nil {
		return err
	}
	if err := p.CreateNetwork(OverlayNetwork, host.Network{Subnet: subnet, ManagementIP: address}, false); err != nil {
		return err
	}
	fmt.Fprintf(p.Output, "network %s is up: subnet %s, VXLAN port %d\n", OverlayNetwork, subnet, *port)
	<-ctx.Done()
	return nil
}

// keepTrying logs a lasting failure once.
func keepTrying(ctx context.Context, p *simhost.Process, try func() error) error {
	last := ""
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if err.Error() != last {
			last = err.Error()
			fmt.Fprintln(p.Output, last)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
