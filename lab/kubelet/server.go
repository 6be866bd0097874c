package kubelet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/certificate"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

// server answers /healthz, /configz and /logs/ to clients that the client CA has signed.
type server struct {
	*kubelet
	certs    store
	listener net.Listener
	http     *http.Server
}

func (k *kubelet) listen(ctx context.Context) (*server, error) {
	address := k.config.Address
	if address == "" || net.ParseIP(address).IsUnspecified() {
		address = k.host.Addresses[0]
	}
	s := &server{kubelet: k, certs: store{ctx, k.host, k.certDir + `\kubelet-server-current.pem`, func() {}}}
	if _, err := s.clientCAs(); err != nil {
		return nil, err
	}
	if err := s.certs.checkReadable(); err != nil && k.config.ServerTLSBootstrap {
		return nil, fmt.Errorf("failed to initialize certificate manager: %w", err)
	}
	var err error
	s.listener, err = tls.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(int(k.config.Port))), &tls.Config{GetConfigForClient: s.tlsConfig})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	mux.HandleFunc("/configz", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]kubeletconfig.KubeletConfiguration{"kubeletconfig": k.config})
	})
	if enabled := k.config.EnableSystemLogHandler; enabled == nil || *enabled {
		mux.Handle("/logs/", http.StripPrefix("/logs/", http.FileServerFS(k.host.Logs)))
	}
	s.http = &http.Server{Handler: mux, ErrorLog: slog.NewLogLogger(k.log.Handler(), slog.LevelInfo)}
	go func() { _ = s.http.Serve(s.listener) }()
	return s, nil
}

func (s *server) close() {
	_ = s.listener.Close()
	_ = s.http.Close()
}

// clientCAs is read for each connection, as the real kubelet follows the file.
func (s *server) clientCAs() (*x509.CertPool, error) {
	pool, path := x509.NewCertPool(), s.config.Authentication.X509.ClientCAFile
	if path == "" {
		return pool, nil
	}
	data, err := s.host.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("unable to load client CA file: %w", err)
	}
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("client CA file %s holds no certificate", path)
	}
	return pool, nil
}

func (s *server) tlsConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	serving, err := s.certs.Current()
	if err != nil {
		return nil, err
	}
	clients, err := s.clientCAs()
	return &tls.Config{Certificates: []tls.Certificate{*serving}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}, err
}

func (s *server) requestCertificates(ctx context.Context) {
	if !s.config.ServerTLSBootstrap {
		return
	}
	manager, err := certificate.NewManager(&certificate.Config{
		ClientsetFn:      func(*tls.Certificate) (kubernetes.Interface, error) { return s.client, nil },
		Template:         &x509.CertificateRequest{Subject: s.subject(), DNSNames: []string{s.nodeName}, IPAddresses: []net.IP{net.ParseIP(s.nodeIP)}},
		SignerName:       certificatesv1.KubeletServingSignerName,
		GetUsages:        certificate.DefaultKubeletServingGetUsages,
		CertificateStore: s.certs,
		Ctx:              &ctx,
	})
	if err != nil {
		s.log.Error("Unable to start the serving certificate manager", "err", err)
		return
	}
	manager.Start()
}
