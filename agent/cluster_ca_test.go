package agent_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// joinWithCAReader marks the kubelet only once it runs, as upgrading Casement does.
func (r *rig) joinWithCAReader() (withNewCA *pb.Plan) {
	r.Helper()
	plan := r.join()
	r.takeEvents()
	plan.Services[1].RestartOnNewCa = true
	r.apply(plan)
	r.wantEvents()
	withNewCA = proto.CloneOf(plan)
	withNewCA.Live.Hash, withNewCA.Live.Files[0].Content = "live-2", []byte("ca 2")
	return withNewCA
}

func TestANewClusterCARestartsItsReadersOnceAndNothingElse(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinWithCAReader()
		r.apply(plan)
		r.wantEvents("-kubelet", "+kubelet")

		plan.Live.Hash, plan.Live.Files[1].Content = "live-3", []byte("another password")
		r.apply(plan)
		time.Sleep(time.Minute)
		r.wantEvents()
		equal(r, "repairs", r.wantHealthy(plan.GetRevision()).GetRepairs(), nil)
	})
}

// issueWithNewCA returns a server's certificate and its CA's.
func issueWithNewCA(t *testing.T) (server, ca string) {
	_, caKey, caErr := ed25519.GenerateKey(rand.Reader)
	serverKey, _, serverErr := ed25519.GenerateKey(rand.Reader)
	if err := errors.Join(caErr, serverErr); err != nil {
		t.Fatal(err)
	}
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true}
	sign := func(template *x509.Certificate, key crypto.PublicKey) string {
		der, err := x509.CreateCertificate(rand.Reader, template, authority, key, caKey)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "apps.test"}, BasicConstraintsValid: true}
	return sign(leaf, serverKey), sign(authority, caKey.Public())
}

func TestARenewedIngressCertificateInTheClustersBundleRestartsNothing(t *testing.T) {
	ingress, ca := issueWithNewCA(t)
	renewed, otherCA := issueWithNewCA(t)
	onRig(t, func(r *rig) {
		plan := r.joinWithCAReader()
		give := func(hash, bundle string) {
			plan.Live.Hash, plan.Live.Files[0].Content = hash, []byte(bundle)
			r.apply(plan)
			equal(r, "the CA file", r.read(caFile), bundle)
		}
		give("first", ca+ingress)
		r.wantEvents("-kubelet", "+kubelet")
		give("renewed", ca+renewed)
		r.wantEvents()
		give("another CA", ca+renewed+otherCA)
		r.wantEvents("-kubelet", "+kubelet")
	})
}

func TestTheRestartForANewCAWaitsForTheFileAndOutlastsAFailedActivation(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinWithCAReader()
		r.Intercept(func(change simhost.Change) error {
			if strings.HasPrefix(change.Target, caFile) {
				return errors.New("the file cannot be written")
			}
			return nil
		})
		if r.send("activate", &pb.AgentRequest{Plan: plan}).GetFailure() == nil {
			r.Fatal("the activation succeeded")
		}
		time.Sleep(5 * time.Minute)
		r.wantEvents()

		r.Intercept(nil)
		time.Sleep(time.Minute)
		r.wantEvents("-kubelet", "+kubelet")
		equal(r, "the CA", r.read(caFile), "ca 2")
	})
}
