package admin

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podnetwork"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	ok      = casementv1.Verdict_VERDICT_OK
	warning = casementv1.Verdict_VERDICT_WARNING
	failed  = casementv1.Verdict_VERDICT_FAILED
)

// findings collects the outcome of each check.
type findings []*casementv1.ClusterCheck

func (f *findings) add(name string, result casementv1.Verdict, format string, args ...any) {
	*f = append(*f, &casementv1.ClusterCheck{Name: name, Verdict: result, Message: text.Line(fmt.Sprintf(format, args...), maxMessage)})
}

// CheckCluster checks for what Windows nodes need and Casement does not bring.
func (s *server) CheckCluster(ctx context.Context, _ *casementv1.CheckClusterRequest) (*casementv1.CheckClusterResponse, error) {
	var f findings
	cluster, err := s.options.Cluster.Read(ctx)
	if err != nil {
		f.add("api-server", failed, "%v", err)
	} else {
		f.checkAPIServer(ctx, cluster)
		f.checkDNS(cluster)
	}
	if err := f.checkKey(ctx, s.Client, s.options.Namespace); err != nil {
		return nil, operate.Status(err)
	}
	if cluster.Network == v1alpha1.NetworkHybridOverlay {
		f.add("cni", ok, "Casement runs the hybrid overlay and kube-proxy on each host")
		return &casementv1.CheckClusterResponse{Checks: f}, nil
	}
	if cluster.PodNetwork != nil {
		n, err := s.snapshot(ctx)
		if err != nil {
			return nil, err
		}
		f.checkDistribution(n)
		f.checkPodNetwork(n)
	}
	return &casementv1.CheckClusterResponse{Checks: f}, nil
}

// checkAPIServer tries the address from here. Preflight tries it from each host.
func (f *findings) checkAPIServer(ctx context.Context, c plan.Cluster) {
	u, err := url.Parse(c.APIServer)
	if err != nil {
		f.add("api-server", failed, "%v", err)
		return
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.CA))
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 10 * time.Second}, Config: &tls.Config{RootCAs: roots}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")))
	if err != nil {
		f.add("api-server", failed, "hosts are told to use %s, which fails from the watcher: %v. Set the watcher's --api-server if the address is wrong.", c.APIServer, err)
		return
	}
	defer conn.Close()
	if peer, isTCP := conn.RemoteAddr().(*net.TCPAddr); isTCP && peer.IP.IsLoopback() {
		f.add("api-server", warning, "%s is a loopback address, which no other machine can reach. Set the watcher's --api-server.", c.APIServer)
		return
	}
	f.add("api-server", ok, "%s answers with a certificate that hosts will trust", c.APIServer)
}

// checkPodNetwork checks the mode of each pool, or with no pool the mode that one would get.
func (f *findings) checkPodNetwork(n *snapshot) {
	state := n.cluster.PodNetwork
	var all podnetwork.Findings
	for _, name := range slices.Sorted(maps.Keys(n.targets)) {
		target := n.targets[name]
		all = append(all, state.Check(name, cmp.Or(target.Pool.Spec.Network.Mode, target.Catalog.Network.Mode, state.Mode(name)))...)
	}
	if len(n.targets) == 0 {
		all = state.Check("", state.Mode(""))
	}
	for i, found := range all {
		switch {
		case slices.Contains(all[:i], found):
		case found.Level == podnetwork.OK:
			f.add(found.Check, ok, "%s", found.Message)
		case found.Level == podnetwork.Warning:
			f.add(found.Check, warning, "%s", found.Message)
		case found.Level == podnetwork.Fixable:
			f.add(found.Check, failed, "%s. Run `casement network prepare`.", found.Message)
		default:
			f.add(found.Check, failed, "%s.", found.Message)
		}
	}
}
