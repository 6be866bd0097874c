package sim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
)

func (h *Host) runExporter(ctx context.Context, p *simhost.Process, version string) error {
	h.exporterPort.Lock()
	defer h.exporterPort.Unlock()
	flags := pflag.NewFlagSet("windows_exporter", pflag.ContinueOnError)
	flags.SetOutput(p.Output)
	flags.String("log.level", "", "")
	flags.String("log.file", "", "")
	flags.StringSlice("collectors.enabled", nil, "")
	address := flags.String("web.listen-address", ":9182", "")
	webConfig := flags.String("web.config.file", "", "")
	settings := flags.String("config.file", "", "")
	if err := flags.Parse(arguments(p)); err != nil {
		return err
	}
	if *settings != "" {
		if _, err := (disk{p}).ReadFile(*settings); err != nil {
			return fmt.Errorf("failed to load configuration file: %w", err)
		}
	}
	_, port, err := net.SplitHostPort(*address)
	if err != nil {
		return err
	}
	info := h.Settings().Info
	listener, err := net.Listen("tcp", net.JoinHostPort(info.Addresses[0], port))
	if err != nil {
		return err
	}
	defer listener.Close()
	if *webConfig != "" {
		// The real one reads its certificate for each connection too.
		load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return exporterCertificate(disk{p}, *webConfig) }
		certificate, err := load(nil)
		if err != nil {
			return err
		}
		if certificate != nil {
			listener = tls.NewListener(listener, &tls.Config{GetCertificate: load})
		}
	}
	server := &http.Server{ErrorLog: log.New(p.Output, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "windows_exporter_build_info{version=%q} 1\n", version)
		fmt.Fprintf(w, "windows_os_hostname{hostname=%q} 1\n", info.Hostname)
		fmt.Fprintf(w, "windows_logical_disk_free_bytes{volume=\"C:\"} %d\n", h.Settings().FreeBytes)
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	return server.Serve(listener)
}

// exporterCertificate returns nil for a config that asks for no TLS.
func exporterCertificate(d disk, webConfig string) (*tls.Certificate, error) {
	var config struct {
		TLS struct {
			CertFile string `json:"cert_file"`
			KeyFile  string `json:"key_file"`
		} `json:"tls_server_config"`
	}
	data, err := d.ReadFile(webConfig)
	if err := errors.Join(err, yaml.Unmarshal(data, &config)); err != nil {
		return nil, err
	}
	if config.TLS.CertFile == "" && config.TLS.KeyFile == "" {
		return nil, nil
	}
	read := func(path string) ([]byte, error) {
		if winpath.Check(path) != nil { // relative to the config file
			path = winpath.Join(winpath.Dir(webConfig), path)
		}
		return d.ReadFile(path)
	}
	cert, certErr := read(config.TLS.CertFile)
	key, keyErr := read(config.TLS.KeyFile)
	pair, err := tls.X509KeyPair(cert, key)
	return &pair, errors.Join(certErr, keyErr, err)
}
