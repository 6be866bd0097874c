package e2e

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestThePeriodicProbeReportsWhatTheAgentRepaired(t *testing.T) {
	const config = `C:\ProgramData\Casement\config\kubelet.json`
	e := labtest.Own(t, lab.Options{Flags: map[lab.Service][]string{lab.Watcher: {"--probe-interval=1s"}}})
	h := e.Join(1)[0]
	sent, err := h.ReadFile(config)
	e.Must(errors.Join(err, h.WriteFile(config, []byte("{}")), h.Sim.Host().Services.Stop("kubelet")))

	e.Eventually("an Event that names both repairs", func() error {
		var events corev1.EventList
		err := e.Client.List(e.Ctx, &events, client.MatchingFields{"reason": "Repaired", "involvedObject.name": e.WindowsHost(h).Name})
		var told string
		for _, event := range events.Items {
			told += event.Message
		}
		if err == nil && (!strings.Contains(told, "wrote "+config) || !strings.Contains(told, "started kubelet, which was stopped")) {
			err = errors.New("they say: " + told)
		}
		return err
	})
	e.WaitFor(h, "a healthy host with its repairs", func(record *v1alpha1.WindowsHost) bool {
		return record.Status.Facts.Healthy && len(record.Status.Facts.Repairs) > 0
	})
	if now, err := h.ReadFile(config); !slices.Equal(now, sent) {
		t.Errorf("the config is %q: %v", now, err)
	}
}

func TestANodeWhoseCertificateExpiredWhileItWasOffGetsANewOne(t *testing.T) {
	const current = `C:\var\lib\kubelet\pki\kubelet-client-current.pem`
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	node := e.Node(h)
	h.PowerOff()

	// The test cannot wait out a certificate, or the node controller's patience, so it does what time would.
	pemData, err := h.ReadFile(current)
	e.Must(err)
	e.Must(h.WriteFile(current, expiredCopy(e, pemData)))
	silent := `{"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}]}}`
	e.Must(e.Client.Status().Patch(e.Ctx, node, client.RawPatch(types.StrategicMergePatchType, []byte(silent))))
	e.WaitFor(h, "NotReady", func(record *v1alpha1.WindowsHost) bool { return record.Status.Phase == v1alpha1.PhaseNotReady })

	e.Must(h.PowerOn(e.Ctx))
	e.WaitReady(h)
	pemData, err = h.ReadFile(current)
	e.Must(err)
	if pair, err := tls.X509KeyPair(pemData, pemData); err != nil || pair.Leaf.NotAfter.Before(time.Now()) || e.Node(h).UID != node.UID {
		t.Errorf("want a current certificate under the same Node: %v", err)
	}
}

// expiredCopy returns a kubelet's certificate and key, with the certificate ending yesterday.
func expiredCopy(e *labtest.Env, pemData []byte) []byte {
	pair, err := tls.X509KeyPair(pemData, pemData)
	e.Must(err)
	key, template := pair.PrivateKey.(*ecdsa.PrivateKey), pair.Leaf
	template.NotBefore, template.NotAfter = time.Now().AddDate(-1, 0, 0), time.Now().AddDate(0, 0, -1)
	template.SignatureAlgorithm = x509.UnknownSignatureAlgorithm
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	e.Must(err)
	_, keyPEM := pem.Decode(pemData)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM...)
}

func TestARemovalThatLosesPowerFinishesAfterTheNextBoot(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	for _, foreign := range []string{`C:\etc\theirs.txt`, `C:\var\lib\kubelet\theirs.txt`, `C:\opt\cni\bin\theirs.exe`} {
		e.Must(h.WriteFile(foreign, []byte("a user's")))
	}
	before := e.Files(h)
	e.List(h)
	e.WaitReady(h)

	atFirstChange(h, "firewall-remove", func() error { h.Sim.CutPowerAfter(0); return nil })
	e.Unlist(h)
	e.WaitReason(h, reason.RemovalBlocked)
	e.Node(h) // It stays for as long as the host is not clean.
	e.Must(h.PowerOn(e.Ctx))
	e.WaitGone(h)
	checkCleaned(e, h, before)
}
