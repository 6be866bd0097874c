package agent_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/winpath"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	home          = `C:\ProgramData\Casement`
	statePath     = home + `\state.json`
	kubeletConfig = home + `\config\kubelet.json`
	runtimeConfig = home + `\config\containerd.toml`
	caFile        = home + `\config\ca.crt`
	mirrorFile    = home + `\config\registries\mirror\hosts.toml`
	cniFile       = `C:\etc\cni\net.d\10-casement.conf`
	kubeletHome   = `C:\var\lib\kubelet`
	kubeconfig    = kubeletHome + `\kubeconfig`
	bootstrap     = kubeletHome + `\bootstrap-kubeconfig`
	clientCert    = kubeletHome + `\pki\kubelet-client-current.pem`
	kubeletLog    = `C:\var\log\kubelet\kubelet.log`
	agentLog      = `C:\var\log\casement-agent\casement-agent.log`
	pipe          = `\\.\pipe\containerd-containerd`
	token         = "secret.join.token"
)

func target() *pb.Identity {
	return &pb.Identity{HostId: "host-1", ClusterId: "cluster-1", SmbiosUuid: uuid}
}

// plan makes a typical plan. runtime and kubelet are the two binaries' contents.
func (r *rig) plan(revision, runtime, kubelet string) *pb.Plan {
	containerd := r.component("containerd", map[string]string{"containerd.exe": runtime, "shim.exe": "daemon shim"})
	node := r.component("kubelet", map[string]string{"kubelet.exe": kubelet})
	return &pb.Plan{
		Revision: revision, NodeName: "win-1",
		Folders: []*pb.Folder{
			{Path: kubeletHome, Restricted: true, Disposal: pb.Disposal_DISPOSAL_PURGE},
			{Path: `C:\var\log\kubelet`, Disposal: pb.Disposal_DISPOSAL_KEEP},
			{Path: `D:\k8s\containerd`, Restricted: true, Disposal: pb.Disposal_DISPOSAL_KEEP},
			{Path: `C:\opt\cni\bin`},
		},
		Components: []*pb.Component{containerd, node},
		Files: []*pb.File{
			{Path: kubeletConfig, Content: []byte("line\r\nline\n")}, {Path: runtimeConfig, Content: []byte("toml")}, {Path: cniFile, Content: []byte("cni")},
		},
		Services: []*pb.Service{
			{Name: "containerd", Program: containerd.GetFolder() + `\containerd.exe`, ConfigFiles: []string{runtimeConfig},
				LogPath: `C:\var\log\containerd\containerd.log`, CriPipe: pipe},
			{Name: "kubelet", Program: node.GetFolder() + `\kubelet.exe`, Args: []string{"--labels=a b&c"}, Env: []string{"NO_PROXY=.svc"},
				DependsOn: []string{"containerd"}, ConfigFiles: []string{kubeletConfig}, LogPath: kubeletLog},
		},
		Features:           []string{"Containers"},
		FirewallRules:      []*pb.FirewallRule{{Name: "Casement kubelet", Port: 10250}},
		DefenderExclusions: []string{`D:\k8s`},
		Kubelet: &pb.Kubelet{Service: "kubelet", ApiServer: "https://api.lab.test:6443", CaPath: caFile,
			BootstrapKubeconfigPath: bootstrap, KubeconfigPath: kubeconfig, CertDir: kubeletHome + `\pki`},
		Live: &pb.Live{Hash: "live-1", RootCertificates: [][]byte{[]byte("root 1")}, Files: []*pb.File{
			{Path: caFile, Content: []byte("ca 1")}, {Path: mirrorFile, Content: []byte("password"), Secret: true},
		}},
	}
}

func (r *rig) component(name string, files map[string]string) *pb.Component {
	component := &pb.Component{Name: name, Folder: home + `\bin\` + name + "-" + digest(files[name+".exe"])[:8]}
	for _, file := range []string{name + ".exe", "shim.exe"} {
		if content, ok := files[file]; ok {
			component.Files = append(component.Files, file)
			r.content[digest(content)], r.content[winpath.Join(component.GetFolder(), file)] = content, content
		}
	}
	return component
}

func (r *rig) stageRequest(plan *pb.Plan) *pb.AgentRequest {
	request := &pb.AgentRequest{Plan: proto.CloneOf(plan)}
	request.Plan.Live = nil
	for _, component := range plan.GetComponents() {
		for _, file := range component.GetFiles() {
			path := winpath.Join(component.GetFolder(), file)
			request.Binaries = append(request.Binaries, &pb.Binary{Path: path, Sha256: digest(r.content[path]), Size: int64(len(r.content[path]))})
		}
	}
	return request
}

func kubeletBinary(plan *pb.Plan) string { return plan.GetServices()[1].GetProgram() }

// certificate is what a kubelet keeps in its current file: a certificate and its key.
func (r *rig) certificate(node string, expires time.Time) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	r.must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "system:node:" + node}, NotAfter: expires}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	r.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	r.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})) + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}
