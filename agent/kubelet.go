package agent

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"

	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const maxCredentialFile = 1 << 20

// Go's quoting is a subset of YAML's.
const bootstrapForm = `apiVersion: v1
kind: Config
clusters:
- name: cluster
  cluster:
    certificate-authority: %q
    server: %q
users:
- name: bootstrap
  user:
    token: %q
contexts:
- name: bootstrap
  context:
    cluster: cluster
    user: bootstrap
current-context: bootstrap
`

func clientCertificatePath(kubelet *casementv1.Kubelet) string {
	return winpath.Join(kubelet.GetCertDir(), "kubelet-client-current.pem")
}

func (c *call) bootstrapKubeconfig() []byte {
	kubelet := c.state.Plan.GetKubelet()
	return fmt.Appendf(nil, bootstrapForm, kubelet.GetCaPath(), kubelet.GetApiServer(), c.request.GetJoinToken())
}

// tokenIsNew reports whether the request has a join token that the kubelet has not been given.
// The token is written only while the kubelet is stopped, so one that runs has read the file.
func (c *call) tokenIsNew() (bool, error) {
	if c.request.GetJoinToken() == "" {
		return false, nil
	}
	digest, err := c.disk.Digest(c.state.Plan.GetKubelet().GetBootstrapKubeconfigPath())
	return digest != disk.Sum(c.bootstrapKubeconfig()), err
}

// writeBootstrap hands a new join token to the stopped kubelet.
func (c *call) writeBootstrap(context.Context) error {
	if isNew, err := c.tokenIsNew(); !isNew || err != nil {
		return err
	}
	kubelet := c.state.Plan.GetKubelet()
	if !c.hasUsableCertificate() {
		if err := errors.Join(c.disk.Remove(kubelet.GetKubeconfigPath()), c.disk.Remove(clientCertificatePath(kubelet))); err != nil {
			return err
		}
	}
	// The kubelet writes its kubeconfig on our behalf, so removal deletes it. One that is there already is not ours.
	_ = c.claimFile(kubelet.GetKubeconfigPath(), "")
	if err := errors.Join(c.claimFile(kubelet.GetBootstrapKubeconfigPath(), ""), c.save()); err != nil {
		return err
	}
	if err := c.disk.Write(kubelet.GetBootstrapKubeconfigPath(), c.bootstrapKubeconfig()); err != nil {
		return err
	}
	c.did("wrote a join token to %s", kubelet.GetBootstrapKubeconfigPath())
	return nil
}

// hasUsableCertificate reports whether the kubelet has a current certificate for this node, with its key.
func (a *agent) hasUsableCertificate() bool {
	data, err := a.disk.Read(clientCertificatePath(a.state.Plan.GetKubelet()), maxCredentialFile)
	if err != nil {
		return false
	}
	pair, err := tls.X509KeyPair(data, data)
	return err == nil && a.System.Now().Before(pair.Leaf.NotAfter) && pair.Leaf.Subject.CommonName == "system:node:"+a.state.Plan.GetNodeName()
}

// clientCertificate returns nil if the kubelet has none that can be read.
func (a *agent) clientCertificate(kubelet *casementv1.Kubelet) *x509.Certificate {
	data, _ := a.disk.Read(clientCertificatePath(kubelet), maxCredentialFile)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate
		}
	}
	return nil
}

// pointKubeconfigs keeps the server in the kubelet's two kubeconfigs equal to the plan's.
func (a *agent) pointKubeconfigs(context.Context) error {
	kubelet := a.state.Plan.GetKubelet()
	if kubelet == nil {
		return nil
	}
	for _, path := range []string{kubelet.GetKubeconfigPath(), kubelet.GetBootstrapKubeconfigPath()} {
		data, err := a.disk.Read(path, maxCredentialFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		edited, err := withServer(data, kubelet.GetApiServer())
		if err != nil {
			return err
		}
		if edited == nil {
			continue
		}
		if err := a.disk.Write(path, edited); err != nil {
			return err
		}
		a.did("pointed %s at %s", path, kubelet.GetApiServer())
	}
	return nil
}
