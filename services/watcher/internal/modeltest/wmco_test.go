package modeltest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/nodeproof"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// inheritance is what a machine has of WMCO's.
type inheritance struct {
	stage v1alpha1.Migration
	// requested is true once someone has asked for the machine to be taken over, and mayFinish once they gave up the way back.
	requested, mayFinish bool
	// stranded is true after a boot with nothing to start WMCO's services.
	stranded bool
}

func (i inheritance) runsWMCO() bool {
	return i.stage == v1alpha1.MigrationPending || i.stage == v1alpha1.MigrationSecured
}

// authority signs the certificates of WMCO's kubelets. They all have its key, which nothing compares.
type authority struct {
	key         ed25519.PrivateKey
	certificate *x509.Certificate
	pem         string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var nodeCA = sync.OnceValue(func() *authority {
	ca := &authority{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	ca.certificate = &x509.Certificate{Subject: pkix.Name{CommonName: "nodes"}, IsCA: true, BasicConstraintsValid: true}
	ca.pem = string(ca.sign(ca.certificate))
	return ca
})

func (ca *authority) sign(c *x509.Certificate) []byte {
	c.SerialNumber, c.NotAfter = big.NewInt(1), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	der := must(x509.CreateCertificate(rand.Reader, c, ca.certificate, ca.key.Public(), ca.key))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func (ca *authority) credential(node string) []byte {
	certificate := ca.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}})
	return slices.Concat(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(ca.key))}))
}

// configureAsWMCO makes a machine a serving node of WMCO's.
func (w *world) configureAsWMCO(m *machine) {
	m.stage, m.credential, m.certificate = v1alpha1.MigrationPending, nodeCA().credential(m.name), w.now.AddDate(1, 0, 0)
	m.started = w.now.Add(-time.Hour)
	w.runMachine(m)
}

// wmcoNode is the Node that a kubelet of WMCO's registers.
func (w *world) wmcoNode(m *machine) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.name, UID: types.UID(w.id()), Labels: map[string]string{corev1.LabelOSStable: "windows"}},
		Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{SystemUUID: m.uuid}, Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: m.ip}},
		},
	}
}

func (w *world) wmcoRuns() bool { return w.cluster.WMCO != "" }

func (w *world) runWMCO(running bool) {
	w.logf("WMCO runs: %t", running)
	w.cluster.WMCO = ""
	if running {
		w.cluster.WMCO = "wmco"
	}
}

// runDaemon plays WMCO's daemon, whose certificate is taken to lapse as soon as WMCO stops, and the agent in its place.
func (w *world) runDaemon(m *machine) {
	if m.stranded && (w.wmcoRuns() || m.stage != v1alpha1.MigrationPending) {
		m.stranded, m.started = false, w.now
	}
}

func (m *machine) prove(challenge string) *casementv1.CheckResults {
	if challenge == "" || m.stage == "" {
		return nil
	}
	certificates, signature, err := nodeproof.Sign(m.credential, challenge)
	return must(&casementv1.CheckResults{KubeletCertificates: certificates, Signature: signature}, err)
}

// migrate plays the agent's verbs of a migration.
func (m *machine) migrate(w *world, verb v1alpha1.Verb, r *casementv1.AgentRequest) *casementv1.Failure {
	switch {
	case verb == v1alpha1.VerbSecure && m.runsWMCO():
		m.enroll(r)
		m.stage, m.liveHash = v1alpha1.MigrationSecured, r.GetPlan().GetLive().GetHash()
	case verb == v1alpha1.VerbSecure && m.plan != nil, verb == v1alpha1.VerbFinish && m.stage == "":
	case verb == v1alpha1.VerbFinish && m.stage == v1alpha1.MigrationMoved:
		if !m.mayFinish {
			w.fatalf("%s loses its way back, which nobody asked for after its move", m.name)
		}
		m.stage = ""
	case verb == v1alpha1.VerbRevert && m.stage != "":
		m.revert(w)
	default:
		return failure(reason.AgentFailed)
	}
	return nil
}

func (m *machine) revert(w *world) {
	w.logf("%s goes back to WMCO", m.name)
	if m.stage == v1alpha1.MigrationMoved {
		w.checkEmpty(m.name, "its return to WMCO")
		m.started = w.now
	}
	certificate := m.certificate
	m.wipe()
	m.stage, m.certificate, m.mayFinish = v1alpha1.MigrationPending, certificate, false
}

// checkRequested fails the test if something is done to a machine of WMCO's that nobody has asked for.
func (w *world) checkRequested(m *machine, act string) {
	if m.stage != "" && !m.requested {
		w.fatalf("%s is WMCO's, yet gets %s", m.name, act)
	}
}

// checkYields fails the test if any work but a revert is started while WMCO runs.
func (w *world) checkYields(h *v1alpha1.WindowsHost, op *v1alpha1.Operation) {
	was := h.Status.Operation
	if w.wmcoRuns() && op != nil && op.Verb != v1alpha1.VerbRevert && (was == nil || was.ID != op.ID) {
		w.fatalf("%s starts %s while WMCO runs", h.Name, op.Verb)
	}
}

// askOfMachine annotates each of a machine's WindowsHosts.
func (w *world) askOfMachine(m *machine, action v1alpha1.Action) {
	listed, _ := w.keys(m)
	for _, key := range listed {
		h := w.hosts[key]
		if h == nil {
			continue
		}
		w.ask(key, action, w.id())
		m.requested = m.requested || action == v1alpha1.ActionStartMigration
		// A move that is under way may end before the watcher sees the request.
		moved := m.stage == v1alpha1.MigrationMoved || h.Status.Task != nil && h.Status.Task.Step == v1alpha1.StepActivate
		m.mayFinish = m.mayFinish || action == v1alpha1.ActionFinishMigration && moved
	}
}

// drainByHand is an administrator's oc adm drain.
func (w *world) drainByHand(m *machine) {
	if n := w.nodes[m.name]; n != nil {
		w.logf("someone drains node %s", m.name)
		n.Spec.Unschedulable = true
		delete(w.pods, m.name)
	}
}
