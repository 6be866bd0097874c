package monitoring

import (
	"fmt"
	"testing"

	"github.com/casement-project/casement/lab/labtest"
)

func TestACertificatesLifetimeIsWhatTheClusterSignedFor(t *testing.T) {
	e := labtest.Shared(t)
	p := startPrometheus(e, "")
	name := e.WindowsHost(e.Join(1)[0]).Name
	// The controller manager signs for a year, and backdates by five minutes.
	p.await(fmt.Sprintf(`abs(casement_host_certificate_lifetime_seconds{host=%q} - 365 * 86400) <= 300`, name), true)
}
