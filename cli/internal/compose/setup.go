// Package compose does for compose.yaml what Helm and the kubelet do in a cluster:
// it installs Casement, and keeps each service's volume filled with that service's credentials.
package compose

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/internal/kube"
	"github.com/casement-project/casement/internal/natsd"
)

// passwordFiles says where each NATS user's password is kept.
var passwordFiles = map[bus.User]string{
	bus.Watcher:                            "watcher/nats-password",
	bus.Configurator(v1alpha1.DefaultSite): "configurator/nats-password",
	bus.Drainer:                            "drainer/nats-password",
	bus.Approver:                           "csr-approver/nats-password",
	bus.Reader:                             "nats/reader-password",
}

// Volumes is a directory in which each service's volume is mounted, under the service's name.
type Volumes struct {
	dir, namespace string
	api            *rest.Config
	client         client.Client
}

// Open takes an administrator's credentials, and refuses those that cannot work in a container.
func Open(dir, namespace string, api *rest.Config) (*Volumes, error) {
	if server, err := url.Parse(api.Host); err == nil && (server.Hostname() == "localhost" || net.ParseIP(server.Hostname()).IsLoopback()) {
		return nil, fmt.Errorf("the kubeconfig's server is %s, which in a container is that container; use an address that other machines can reach", api.Host)
	}
	if api.ExecProvider != nil {
		return nil, fmt.Errorf("the kubeconfig logs in with the program %s, which the image does not have; use a token or a client certificate", api.ExecProvider.Command)
	}
	if err := rest.LoadTLSFiles(api); err != nil {
		return nil, err
	}
	c, err := kube.NewClient(api)
	return &Volumes{dir: dir, namespace: namespace, api: api, client: c}, err
}

// Setup installs Casement and fills the volumes. Running it again changes no password and no pool.
func (v *Volumes) Setup(ctx context.Context) error {
	if err := install.Base(ctx, v.client, v.namespace); err != nil {
		return err
	}
	if err := install.DefaultPool(ctx, v.client, v1alpha1.PoolSpec{}); err != nil {
		return err
	}
	if err := install.ServiceAccounts(ctx, v.client, v.namespace); err != nil {
		return err
	}
	for _, service := range install.Services {
		if err := v.writeKubeconfig(service); err != nil {
			return err
		}
	}
	_, err := v.renewTokens(ctx)
	return errors.Join(err, v.writeNATS(), v.copyKeys(ctx))
}

// writeKubeconfig names a token file, which a client reads again every minute.
func (v *Volumes) writeKubeconfig(service string) error {
	tls := v.api.TLSClientConfig
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"cluster": {
			Server: v.api.Host, CertificateAuthorityData: tls.CAData, TLSServerName: tls.ServerName, InsecureSkipTLSVerify: tls.Insecure,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{service: {TokenFile: tokenFile}},
		Contexts:       map[string]*clientcmdapi.Context{service: {Cluster: "cluster", AuthInfo: service, Namespace: v.namespace}},
		CurrentContext: service,
	})
	if err != nil {
		return err
	}
	return v.write(service+"/kubeconfig", data)
}

func (v *Volumes) writeNATS() error {
	passwords := map[bus.User]string{}
	for user, name := range passwordFiles {
		password, err := os.ReadFile(filepath.Join(v.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			password = []byte(rand.Text())
			err = v.write(name, password)
		}
		if err != nil {
			return err
		}
		passwords[user] = string(password)
	}
	config, err := natsd.Config(passwords)
	if err != nil {
		return err
	}
	return v.write("nats/nats.conf", config)
}

// write replaces a file in one step. Any user may read it: the volume, not the mode, keeps it from other services.
func (v *Volumes) write(name string, data []byte) error {
	path := filepath.Join(v.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
