package verbs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	metadataTimeout = 10 * time.Second
	maxMetadata     = 4 << 10
	// maxNodeName is that of a label's value, since the kubelet labels its Node with the name.
	maxNodeName = 63
)

var (
	hostnameForm = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?$`)
	dnsNameForm  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)
)

// mustRename reports whether the machine has yet to take a host name.
func (c *call) mustRename(hostname string) bool {
	return hostname != "" && !strings.Contains(strings.ToLower(c.fullName(c.Info.Hostname)), strings.ToLower(hostname))
}

func (c *call) fullName(hostname string) string {
	return strings.TrimSuffix(hostname+"."+c.Info.DNSSuffix, ".")
}

// rename gives a machine the plan's host name before it first joins. A node keeps the name that it has.
func (c *call) rename(context.Context) error {
	hostname := c.request.GetPlan().GetHostname()
	if !c.mustRename(hostname) || c.State.Plan.Plan != nil || c.migration.Started() {
		return nil
	}
	if err := c.Naming.Rename(hostname); err != nil {
		return fmt.Errorf("renaming the machine to %s: %w", hostname, err)
	}
	c.Changed("renamed the machine to %s, from its next boot", hostname)
	c.result.RebootRequired = true
	return nil
}

// nodeName returns the name by which the platform knows the machine, or will once it is renamed.
func (c *call) nodeName(ctx context.Context, naming *casementv1.Naming) (name string, err error) {
	if name = c.Info.Hostname; c.mustRename(naming.GetHostname()) {
		name = naming.GetHostname()
	}
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	switch naming.GetSource() {
	case "hostname":
	case "fqdn":
		name = c.fullName(name)
	case "aws":
		name, err = c.awsName(ctx, naming.GetMetadataUrl())
	case "gcp":
		name, err = c.gcpName(ctx, naming.GetMetadataUrl())
	default:
		err = fmt.Errorf("this agent knows no source of names called %q", naming.GetSource())
	}
	if err != nil {
		return "", err
	}
	if !dnsNameForm.MatchString(name) {
		return "", errors.New("the name that the platform gives is empty, or not a DNS name")
	}
	return strings.ToLower(name), nil
}

// awsName asks with a session token, or without one where the instance gives none.
func (c *call) awsName(ctx context.Context, base string) (string, error) {
	header := http.Header{}
	lifetime := http.Header{"X-Aws-Ec2-Metadata-Token-Ttl-Seconds": {"60"}}
	if token, err := c.askMetadata(ctx, http.MethodPut, base, "/latest/api/token", lifetime); err == nil {
		header.Set("X-Aws-Ec2-Metadata-Token", token)
	}
	names, err := c.askMetadata(ctx, http.MethodGet, base, "/latest/meta-data/local-hostname", header)
	// A DHCP option set with several domains gives several names.
	name, _, _ := strings.Cut(names, " ")
	return name, err
}

func (c *call) gcpName(ctx context.Context, base string) (string, error) {
	header := http.Header{"Metadata-Flavor": {"Google"}}
	name, err := c.askMetadata(ctx, http.MethodGet, base, "/computeMetadata/v1/instance/hostname", header)
	if len(name) > maxNodeName {
		name, _, _ = strings.Cut(name[:maxNodeName], ".")
	}
	return name, err
}

// askMetadata uses no proxy and follows no redirect: only the service itself knows which machine asks.
func (c *call) askMetadata(ctx context.Context, method, base, path string, header http.Header) (string, error) {
	url := strings.TrimSuffix(base, "/") + path
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := (&http.Transport{DialContext: c.Naming.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("asking %s: %w", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered with status %d", url, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMetadata))
	return strings.TrimSpace(string(body)), err
}
