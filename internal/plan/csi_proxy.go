package plan

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/api/v1alpha1"
)

const csiProxyService = "csi-proxy"

// addCSIProxy runs the one that the pool names or, on OpenShift, WMCO's.
func addCSIProxy(r *Revision, in Inputs, dirs layout) error {
	from := fromWMCO
	if given := in.Payload.CSIProxy; given != nil {
		from = *given
		from.SHA256 = strings.ToLower(from.SHA256)
	} else if in.OpenShift == nil {
		return nil
	}
	args := []string{"--v=2"}
	if dirs.moved() {
		args = append(args, "--kubelet-path="+dirs.kubelet) // It refuses every path outside this one.
	}
	r.Services = append(r.Services, Service{
		Name:    csiProxyService,
		Program: r.addComponent(dirs, csiProxyService, from, "csi-proxy.exe") + `\csi-proxy.exe`,
		Args:    args,
		LogPath: logPath(csiProxyService),
	})
	return nil
}

func validateCSIProxy(d *v1alpha1.Download) error {
	if d == nil {
		return nil
	}
	if d.URL == "" {
		return errors.New("spec.payload.csiProxy needs a url and its checksum, since the project publishes no binary")
	}
	if v, err := version.ParseGeneric(d.Version); err == nil && v.Major() < 1 {
		return errors.New("spec.payload.csiProxy must be version 1.0 or later")
	}
	return errors.Join(validateURL("spec.payload.csiProxy.url", d.URL), validateURL("spec.payload.csiProxy.sha256URL", d.SHA256URL))
}
