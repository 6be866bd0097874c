package plan_test

import (
	"crypto/tls"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/text/texttest"
)

func TestTheExportersCertificateIsReadHoweverItWasSaved(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("win.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	keys := texttest.SavedForms(string(key))
	for form, saved := range texttest.SavedForms(string(certificate)) {
		live, err := plan.NewLive(v1alpha1.PoolSpec{}, plan.Cluster{}, plan.Secrets{ExporterCert: saved, ExporterKey: keys[form]})
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		var gotCertificate, gotKey []byte
		for _, file := range live.Files {
			if strings.Contains(file.Content, "PRIVATE KEY") {
				gotKey = []byte(file.Content)
			} else if strings.Contains(file.Content, "BEGIN CERTIFICATE") {
				gotCertificate = []byte(file.Content)
			}
		}
		if pair, err := tls.X509KeyPair(gotCertificate, gotKey); err != nil || len(pair.Certificate) != 2 {
			t.Errorf("%s: the exporter would load %d of 2 certificates: %v", form, len(pair.Certificate), err)
		}
	}
}
