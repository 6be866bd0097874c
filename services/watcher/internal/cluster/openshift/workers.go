package openshift

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/casement-project/casement/internal/plan"
)

const (
	ecrConfigPath = "/etc/kubernetes/credential-providers/ecr-credential-provider.yaml"
	// maxWorkerFile bounds what goes into a revision, of which a pool stores a dozen in one Secret.
	maxWorkerFile = 32 << 10
)

// readWorkers follows the worker pool, since the newest rendered MachineConfig may be one that was reverted.
func (f *flavor) readWorkers(ctx context.Context) (setting, error) {
	var pool machineconfigv1.MachineConfigPool
	if err := f.get(ctx, "MachineConfigPool", "", workerPool, &pool); err != nil {
		return nil, err
	}
	name := pool.Spec.Configuration.Name
	if name == "" {
		return nil, errors.New("MachineConfigPool worker names no rendered MachineConfig yet")
	}
	if name == f.rendered {
		return f.workers, nil
	}
	var config machineconfigv1.MachineConfig
	if err := f.get(ctx, "MachineConfig", "", name, &config); err != nil {
		return nil, err
	}
	cloud, err := readIgnition(config.Spec.Config.Raw)
	if err != nil {
		return nil, fmt.Errorf("MachineConfig %s: %w", name, err)
	}
	f.rendered = name
	f.workers = func(c *plan.Cluster) {
		o := c.OpenShift
		o.CloudProvider = cloud.CloudProvider
		o.CloudConfig = cloud.CloudConfig
		o.CredentialProviders = cloud.CredentialProviders
	}
	return f.workers, nil
}

// ignition is the little that is read of an Ignition 3 config.
type ignition struct {
	Ignition struct{ Version string }
	Systemd  struct {
		Units []struct{ Name, Contents string }
	}
	Storage struct {
		Files []struct {
			Path     string
			Contents struct{ Source, Compression string }
		}
	}
}

// readIgnition returns the cloud settings of the Linux workers' kubelets.
func readIgnition(raw []byte) (cloud plan.OpenShift, err error) {
	var config ignition
	if err := json.Unmarshal(raw, &config); err != nil || !strings.HasPrefix(config.Ignition.Version, "3.") {
		return cloud, errors.New("it holds no Ignition 3 config")
	}
	flags := config.kubeletFlags()
	if len(flags) == 0 {
		return cloud, errors.New("it has no kubelet.service with flags")
	}
	cloud.CloudProvider = flags["--cloud-provider"]
	if path := flags["--cloud-config"]; path != "" {
		if cloud.CloudConfig, err = config.file(path); err != nil {
			return cloud, err
		} else if cloud.CloudConfig == "" {
			return cloud, fmt.Errorf("the kubelet's --cloud-config names %s, which is missing or empty", path)
		}
	}
	if cloud.CredentialProviders, err = config.file(ecrConfigPath); err != nil || cloud.CredentialProviders == "" {
		return cloud, err
	}
	if err := plan.CheckCredentialProviders(cloud.CredentialProviders); err != nil {
		return cloud, fmt.Errorf("%s: %w", ecrConfigPath, err)
	}
	return cloud, nil
}

func (c *ignition) kubeletFlags() map[string]string {
	flags := map[string]string{}
	for _, unit := range c.Systemd.Units {
		if unit.Name != "kubelet.service" {
			continue
		}
		for line := range strings.Lines(strings.ReplaceAll(unit.Contents, "\\\n", " ")) {
			if !strings.HasPrefix(strings.TrimSpace(line), "ExecStart=") {
				continue
			}
			for word := range strings.FieldsSeq(line) {
				if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(name, "--") {
					flags[name] = strings.Trim(value, `"'`)
				}
			}
		}
	}
	return flags
}

// file is empty for a path that the config lacks.
func (c *ignition) file(path string) (string, error) {
	for _, f := range c.Storage.Files {
		if f.Path == path {
			content, err := decodeFile(f.Contents.Source, f.Contents.Compression)
			if err != nil {
				return "", fmt.Errorf("%s: %w", path, err)
			}
			return string(content), nil
		}
	}
	return "", nil
}

// decodeFile quotes nothing of the file, which may hold a cloud's credentials.
func decodeFile(source, compression string) ([]byte, error) {
	header, escaped, whole := strings.Cut(source, ",")
	text, err := url.PathUnescape(escaped)
	data := []byte(text)
	if err == nil && strings.HasSuffix(header, ";base64") {
		data, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || !whole || !strings.HasPrefix(header, "data:") {
		return nil, errors.New("its source is not a data URL")
	}
	var content io.Reader = bytes.NewReader(data)
	if compression != "" {
		if content, err = gzip.NewReader(content); err != nil {
			return nil, err
		}
	}
	if data, err = io.ReadAll(io.LimitReader(content, maxWorkerFile+1)); len(data) > maxWorkerFile {
		return nil, fmt.Errorf("it is over %d KiB", maxWorkerFile>>10)
	}
	return data, err
}
