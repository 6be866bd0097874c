package plan

import (
	"crypto/tls"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/internal/text"
)

// ExporterService is windows_exporter's name as a service.
const ExporterService = "windows_exporter"

// exporterRule admits only the live part's ClusterAddresses, in stored revisions too.
const exporterRule = "Casement windows_exporter"

// exporterSettings is not a flag because a release before 0.31, which WMCO's may be, exits on that flag and ignores this key.
const exporterSettings = `collector:
  container:
    containerd-state-dir: %q
`

func addExporter(r *Revision, in Inputs, dirs layout) error {
	if !in.Exporter {
		return nil
	}
	download := exporterRelease.download(in.Payload.Exporter, exporterVersion, in.Payload.Mirror)
	dir := r.addComponent(dirs, ExporterService, download, "windows_exporter.exe")
	r.FirewallRules = append(r.FirewallRules, FirewallRule{Name: exporterRule, Port: ExporterPort})
	service := Service{
		Name:    ExporterService,
		Program: dir + `\windows_exporter.exe`,
		Args: []string{
			"--collectors.enabled=cpu,logical_disk,net,os,service,system,container,memory,cpu_info",
			"--web.config.file=" + exporterConfigPath,
		},
		// It reads its certificate for each connection, but chooses between HTTP and TLS only when it starts.
		ConfigFiles: []string{exporterConfigPath},
		LogPath:     logPath(ExporterService),
	}
	if dirs.moved() && !asksCRI(download.Version) {
		tasks := dirs.containerd + `\state\io.containerd.runtime.v2.task\k8s.io\`
		r.Files = append(r.Files, File{Path: exporterSettingsPath, Content: fmt.Sprintf(exporterSettings, tasks)})
		service.Args = append(service.Args, "--config.file="+exporterSettingsPath)
		service.ConfigFiles = append(service.ConfigFiles, exporterSettingsPath)
	}
	r.Services = append(r.Services, service)
	return nil
}

// asksCRI reports whether the exporter learns of pods over CRI. Such a release exits if it is given a state directory.
func asksCRI(exporter string) bool {
	v, err := version.ParseGeneric(exporter)
	return err == nil && v.AtLeast(version.MajorMinor(0, 32))
}

// exporterFiles always holds the web config, which a host still on an older revision may need.
func exporterFiles(cert, key []byte) ([]File, error) {
	if len(cert) == 0 && len(key) == 0 {
		return []File{{Path: exporterConfigPath, Content: "{}\n"}}, nil
	}
	cert, key = plainText(cert), plainText(key)
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		return nil, fmt.Errorf("the exporter's certificate: %w", err)
	}
	return []File{
		{Path: exporterCertPath, Content: string(cert)},
		{Path: exporterKeyPath, Content: string(key), Secret: true},
		{Path: exporterConfigPath, Content: "tls_server_config:\n  cert_file: '" + exporterCertPath + "'\n  key_file: '" + exporterKeyPath + "'\n"},
	}, nil
}

// plainText undoes a byte-order mark and UTF-16, in which the exporter finds no PEM. Comments in another code page do no harm.
func plainText(data []byte) []byte {
	if decoded, err := text.Decode(data); err == nil {
		return []byte(decoded)
	}
	return data
}
