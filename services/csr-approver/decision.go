package csrapprover

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// approvedReason is the reason of every approval.
const approvedReason = "CasementApproved"

// decision is the result for one of Casement's requests.
type decision struct {
	approved        bool
	reason, message string
}

// decide returns false for a request that is not Casement's. The answer is nil if there was no question.
func decide(r request, answer *casementv1.AuthorizeResponse) (decision, bool) {
	host, objection := answer.GetHost(), answer.GetObjection()
	switch {
	case r.kind != join && host == "":
		return decision{}, false
	case r.fault != nil:
		return decision{reason: string(reason.Of(r.fault, reason.RequestMalformed)), message: r.fault.Error()}, true
	case objection != nil:
		return decision{reason: cmp.Or(objection.GetReason(), string(reason.NameNotOwned)), message: objection.GetMessage()}, true
	case host == "":
		return decision{reason: string(reason.CredentialMismatch), message: fmt.Sprintf("no host is joining as node %s", r.node)}, true
	}
	why := map[kind]string{
		join:    "the join token was issued to host %s for node %s",
		renewal: "host %s renews the client certificate of its node %s",
		serving: "host %s, node %s, has every name and address asked for",
	}
	return decision{approved: true, reason: approvedReason, message: fmt.Sprintf(why[r.kind], host, r.node)}, true
}

// denies reports whether a refused request is marked Denied, or left pending. A kubelet that is denied asks again within a minute,
// and OpenShift's approver stops for all nodes once an hour has brought too many requests that were not approved.
func denies(k kind, signer, serverVersion string) bool {
	if signer != clientSigner && signer != servingSigner {
		return false // Denying takes the right to approve for that signer, which would let us make any user's certificate.
	}
	// k0s approves any serving request that stays pending.
	return k == join || k == serving && strings.Contains(serverVersion, "+k0s")
}
