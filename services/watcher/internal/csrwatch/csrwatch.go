// Package csrwatch follows kubelets' certificate requests, to say why one got no certificate.
package csrwatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

type request = certificatesv1.CertificateSigningRequest

const (
	// patience is how long approving and signing may take.
	patience = time.Minute
	// relevance is twice the time after which a kubelet asks anew, and less than the hour for which an issued request is kept.
	// So a request that was left behind is not taken for the latest.
	relevance = 30 * time.Minute

	nodePrefix    = "system:node:"
	credentialKey = "authentication.kubernetes.io/credential-id"
)

// Requests holds the cluster's requests by who made them. The zero value is empty.
type Requests struct {
	mu sync.Mutex
	// byRequester maps a node's user name, or the ID of any other credential, to requests by name.
	byRequester map[string]map[string]*request
	// objections holds the watcher's last answer about each node's serving certificate, if that was a refusal.
	objections map[string]reason.Finding
}

// Trim drops the bulk of a request.
func Trim(csr *request) {
	csr.Spec.Request = nil
	if len(csr.Status.Certificate) > 0 {
		csr.Status.Certificate = []byte{0}
	}
}

func requester(csr *request) string {
	if strings.HasPrefix(csr.Spec.Username, nodePrefix) {
		return csr.Spec.Username
	}
	return strings.Join(csr.Spec.Extra[credentialKey], ",")
}

// Record takes a change from the watch. It returns the node that made the request, or nothing if no node did.
func (r *Requests) Record(before, after *request) (node string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if before != nil {
		key := requester(before)
		delete(r.byRequester[key], before.Name)
		if len(r.byRequester[key]) == 0 && after == nil {
			delete(r.byRequester, key)
			delete(r.objections, key)
		}
	}
	key := requester(cmp.Or(after, before))
	if after != nil {
		if r.byRequester == nil {
			r.byRequester = map[string]map[string]*request{}
		}
		if r.byRequester[key] == nil {
			r.byRequester[key] = map[string]*request{}
		}
		r.byRequester[key][after.Name] = after
	}
	if node, isNode := strings.CutPrefix(key, nodePrefix); isNode {
		return node
	}
	return ""
}

// Answered notes the watcher's answer about a node's serving certificate. objection is zero if it had none.
func (r *Requests) Answered(node string, objection reason.Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !objection.Found() {
		delete(r.objections, nodePrefix+node)
		return
	}
	if r.objections == nil {
		r.objections = map[string]reason.Finding{}
	}
	r.objections[nodePrefix+node] = objection
}

// Fault says why the host's kubelet lacks a certificate that it asked for. changesAt is when time alone may change that, or zero.
func (r *Requests) Fault(s *v1alpha1.HostStatus, now time.Time) (fault reason.Finding, changesAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	user := nodePrefix + s.NodeName
	all := slices.Collect(maps.Values(r.byRequester[user]))
	if s.Join != nil && s.Join.ID != "" {
		for _, csr := range r.byRequester[s.Join.ID] {
			if s.Join.SpentBy == "" || s.Join.SpentBy == string(csr.UID) {
				all = append(all, csr)
			}
		}
	}
	for _, csr := range outstanding(all) {
		created := csr.CreationTimestamp.Time
		if !now.Before(created.Add(relevance)) {
			continue
		}
		if found := explain(csr, r.objections[user], !now.Before(created.Add(patience))); found.Found() {
			return found, created.Add(relevance)
		}
		changesAt = created.Add(patience)
	}
	return reason.Finding{}, changesAt
}

// outstanding returns, newest first, the requests that no certificate of the same kind has followed.
func outstanding(all []*request) []*request {
	issued := map[string]time.Time{}
	for _, csr := range all {
		if signer := csr.Spec.SignerName; len(csr.Status.Certificate) > 0 && csr.CreationTimestamp.After(issued[signer]) {
			issued[signer] = csr.CreationTimestamp.Time
		}
	}
	all = slices.DeleteFunc(all, func(csr *request) bool {
		return kinds[csr.Spec.SignerName] == "" || !csr.CreationTimestamp.After(issued[csr.Spec.SignerName])
	})
	slices.SortFunc(all, func(a, b *request) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return all
}

var kinds = map[string]string{
	certificatesv1.KubeAPIServerClientKubeletSignerName: "client",
	certificatesv1.KubeletServingSignerName:             "serving",
}

// explain names no request, so that the message stays the same while a kubelet asks again and again.
func explain(csr *request, objection reason.Finding, overdue bool) reason.Finding {
	what := fmt.Sprintf("the kubelet's request for a %s certificate", kinds[csr.Spec.SignerName])
	approved := false
	for _, c := range csr.Status.Conditions {
		switch c.Type {
		case certificatesv1.CertificateDenied:
			return reason.CertificateNotIssued.Findingf("%s was denied (%s): %s", what, c.Reason, c.Message)
		case certificatesv1.CertificateFailed:
			return reason.CertificateNotIssued.Findingf("%s could not be signed (%s): %s", what, c.Reason, c.Message)
		case certificatesv1.CertificateApproved:
			approved = true
		}
	}
	switch {
	case !overdue:
		return reason.Finding{}
	case approved:
		return reason.CertificateNotIssued.Findingf("%s was approved, but nothing in the cluster signs for %s", what, csr.Spec.SignerName)
	case objection.Found() && csr.Spec.SignerName == certificatesv1.KubeletServingSignerName:
		return reason.CertificateNotIssued.Findingf("%s is refused: %s", what, objection.Message)
	}
	return reason.CertificateNotIssued.Findingf("%s is not approved; read csr-approver's log", what)
}
