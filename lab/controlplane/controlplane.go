// Package controlplane runs a real Kubernetes control plane on one local
// address, set up as kubeadm would: etcd in process, and the API server,
// controller manager and scheduler as child processes.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/toolchain"
)

// Each control plane has an address to itself, so its ports are fixed.
const (
	apiPort  = 16443
	etcdPort = 12379
	peerPort = 12380
)

// The Service network. Nothing dials it.
const (
	ServiceCIDR = "10.96.0.0/16"
	ClusterDNS  = "10.96.0.10"
)

// Config describes a control plane.
type Config struct {
	Dir      string // holds certificates, etcd's data and logs
	Address  string // a local IP address that no other control plane uses
	Programs toolchain.Kubernetes
	// PodCIDR, if set, is divided among the Nodes, as with kubeadm's --pod-network-cidr.
	PodCIDR string
	// CertificateLifetime is how long signed certificates last. Zero means a year.
	CertificateLifetime time.Duration
	// NodeGracePeriod is how long a silent Node stays Ready. Zero means 50 s.
	NodeGracePeriod time.Duration
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	URL        string               // of the API server
	CA         []byte               // the cluster's CA certificate, in PEM form
	Kubeconfig string               // path of an administrator's kubeconfig
	REST       *rest.Config         // the same credentials
	Client     kubernetes.Interface // the same credentials

	config   Config
	etcd     *embed.Etcd
	follower atomic.Pointer[Follower]

	mu          sync.Mutex
	apiServer   *child.Process
	controllers []*child.Process
}

// Start returns once the API server is ready. The controller manager and the
// scheduler are then still starting.
func Start(ctx context.Context, config Config) (*ControlPlane, error) {
	c := &ControlPlane{config: config, URL: "https://" + hostPort(config.Address, apiPort)}
	steps := []func(context.Context) error{c.writeCredentials, c.startEtcd, c.startAPIServer, c.startControllers, c.seed}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, fmt.Errorf("starting the control plane: %w", err)
		}
	}
	return c, nil
}

// Stop ends every part at once.
func (c *ControlPlane) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.killChildren()
	if c.etcd != nil {
		c.etcd.Close()
		c.etcd = nil
	}
}

// RestartAPIServer kills the API server and returns when a new one is ready.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	c.StopAPIServer()
	return c.StartAPIServer(ctx)
}

// StopAPIServer kills the API server.
func (c *ControlPlane) StopAPIServer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apiServer.Kill()
	c.apiServer = nil
}

// StartAPIServer undoes StopAPIServer.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apiServer != nil {
		return nil
	}
	return c.startAPIServer(ctx)
}

func (c *ControlPlane) killChildren() {
	for _, p := range append(c.controllers, c.apiServer) {
		p.Kill()
	}
	c.controllers, c.apiServer = nil, nil
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.config.Dir, name) }

func (c *ControlPlane) run(binary string, args ...string) (*child.Process, error) {
	// Memory is traded for a quicker start.
	return child.Start(c.path(binary+".log"), []string{"GOGC=300"}, c.config.Programs[binary], args...)
}

func (c *ControlPlane) writeCredentials(context.Context) error {
	ca := pki.NewCA("casement-lab")
	serving := ca.Server(c.config.Address, "kubernetes.default.svc")
	admin := ca.Client("lab-admin", "system:masters")
	kubeletClient := ca.Client("kube-apiserver-kubelet-client", "system:masters")
	files := map[string][]byte{
		"ca.crt": ca.Cert, "ca.key": ca.Key,
		"serving.crt": serving.Cert, "serving.key": serving.Key,
		"kubelet-client.crt": kubeletClient.Cert, "kubelet-client.key": kubeletClient.Key,
		"service-accounts.key": pki.NewCA("service-accounts").Key,
	}
	if err := os.MkdirAll(c.config.Dir, 0o755); err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(c.path(name), data, 0o600); err != nil {
			return err
		}
	}
	c.CA, c.Kubeconfig = ca.Cert, c.path("admin.kubeconfig")
	c.REST = &rest.Config{Host: c.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: ca.Cert, CertData: admin.Cert, KeyData: admin.Key}}
	client, err := kubernetes.NewForConfig(c.REST)
	if err != nil {
		return err
	}
	c.Client = client
	return WriteKubeconfig(c.Kubeconfig, c.REST, "default")
}

func (c *ControlPlane) startAPIServer(ctx context.Context) (err error) {
	c.apiServer, err = c.run("kube-apiserver",
		"--etcd-servers=http://"+hostPort(c.config.Address, etcdPort),
		"--bind-address="+c.config.Address, "--secure-port="+strconv.Itoa(apiPort),
		"--advertise-address="+c.config.Address, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path("serving.crt"), "--tls-private-key-file="+c.path("serving.key"),
		"--client-ca-file="+c.path("ca.crt"),
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("service-accounts.key"),
		"--service-account-signing-key-file="+c.path("service-accounts.key"),
		"--service-cluster-ip-range="+ServiceCIDR,
		"--kubelet-certificate-authority="+c.path("ca.crt"),
		"--kubelet-client-certificate="+c.path("kubelet-client.crt"), "--kubelet-client-key="+c.path("kubelet-client.key"),
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged", "--enable-priority-and-fairness=false", "--profiling=false",
		"--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	)
	if err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

func (c *ControlPlane) awaitAPIServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-c.apiServer.Done():
			err = c.apiServer.Wait()
		case <-ctx.Done():
		}
		return fmt.Errorf("kube-apiserver is not ready: %w\n%s", err, child.Tail(c.path("kube-apiserver.log"), 15))
	}
}

// controllers are those that nodes, certificates and workloads need.
var controllers = []string{
	"certificatesigningrequest-approving", "certificatesigningrequest-signing", "clusterrole-aggregation",
	"daemonset", "deployment", "disruption", "endpointslice", "garbage-collector", "job", "namespace",
	"node-lifecycle", "pod-garbage-collector", "replicaset", "root-ca-certificate-publisher",
	"serviceaccount", "statefulset", "taint-eviction",
}

func (c *ControlPlane) startControllers(context.Context) error {
	common := []string{
		"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=2000",
	}
	enabled := strings.Join(controllers, "-controller,") + "-controller"
	if c.config.PodCIDR != "" {
		enabled += ",node-ipam-controller"
	}
	for binary, args := range map[string][]string{
		"kube-scheduler": nil,
		"kube-controller-manager": {
			"--controllers=" + enabled,
			"--allocate-node-cidrs=" + strconv.FormatBool(c.config.PodCIDR != ""), "--cluster-cidr=" + c.config.PodCIDR,
			"--root-ca-file=" + c.path("ca.crt"),
			"--cluster-signing-cert-file=" + c.path("ca.crt"), "--cluster-signing-key-file=" + c.path("ca.key"),
			"--cluster-signing-duration=" + cmp.Or(c.config.CertificateLifetime, 365*24*time.Hour).String(),
			"--node-monitor-grace-period=" + cmp.Or(c.config.NodeGracePeriod, 50*time.Second).String(),
			"--flex-volume-plugin-dir=" + c.path("flexvolume"),
		},
	} {
		p, err := c.run(binary, append(args, common...)...)
		if err != nil {
			return err
		}
		c.controllers = append(c.controllers, p)
	}
	return nil
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
