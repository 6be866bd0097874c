package shutdown

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
)

// The kubelet puts these on a container, as JSON, so that it can stop one whose pod it has forgotten.
const (
	preStopAnnotation = "io.kubernetes.container.preStopHandler"
	portsAnnotation   = "io.kubernetes.container.ports"
)

// hook is a LifecycleHandler. The agent links none of Kubernetes' types.
type hook struct {
	Exec    *struct{ Command []string }
	Sleep   *struct{ Seconds uint32 }
	HTTPGet *httpGet
}

type httpGet struct {
	Scheme, Host, Path string
	// Port is a number or a name.
	Port        json.RawMessage
	HTTPHeaders []struct{ Name, Value string }
}

func (s stopper) preStop(ctx context.Context, c host.Container) error {
	var h hook
	if err := json.Unmarshal([]byte(cmp.Or(c.Annotations[preStopAnnotation], "{}")), &h); err != nil {
		return err
	}
	switch {
	case h.Exec != nil:
		return s.Containers.Exec(ctx, s.pipe, c.ID, h.Exec.Command)
	case h.HTTPGet != nil:
		return s.get(ctx, c, h.HTTPGet)
	case h.Sleep != nil:
		select {
		case <-ctx.Done():
		case <-time.After(seconds(h.Sleep.Seconds)):
		}
	}
	return nil
}

// get takes any answer for success, and checks no certificate, as the kubelet does.
func (s stopper) get(ctx context.Context, c host.Container, get *httpGet) error {
	port, err := findPort(c, get.Port)
	if err != nil {
		return err
	}
	target, err := url.Parse(get.Path)
	if err != nil {
		target = &url.URL{Path: get.Path}
	}
	target.Scheme = strings.ToLower(cmp.Or(get.Scheme, "http"))
	target.Host = net.JoinHostPort(cmp.Or(get.Host, c.PodIP, s.Info.DefaultRouteAddress), port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = request.Header.Get("Host")
	transport := &http.Transport{
		DialContext: s.Containers.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, io.LimitReader(response.Body, 10<<10))
	return errors.Join(err, response.Body.Close())
}

func findPort(c host.Container, given json.RawMessage) (string, error) {
	name := strings.Trim(string(given), `"`)
	if _, err := strconv.Atoi(name); err == nil {
		return name, nil
	}
	var ports []struct {
		Name          string
		ContainerPort int
	}
	_ = json.Unmarshal([]byte(c.Annotations[portsAnnotation]), &ports) // A container with no ports has none.
	for _, port := range ports {
		if port.Name == name {
			return strconv.Itoa(port.ContainerPort), nil
		}
	}
	return "", fmt.Errorf("the container has no port named %q", name)
}
