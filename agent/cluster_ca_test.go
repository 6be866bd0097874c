package agent_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	certutil "k8s.io/client-go/util/cert"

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

func TestARenewedIngressCertificateInTheClustersBundleRestartsNothing(t *testing.T) {
	// issue returns a server's certificate and a new CA.
	issue := func() (server, ca string) {
		chain, _, err := certutil.GenerateSelfSignedCertKey("apps.test", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		server, ca, _ = strings.Cut(string(chain), "\n-----BEGIN")
		return server + "\n", "-----BEGIN" + ca
	}
	ingress, ca := issue()
	renewed, otherCA := issue()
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
