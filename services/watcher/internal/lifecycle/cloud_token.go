package lifecycle

import "github.com/casement-project/casement/internal/plan"

// cloudTokenDue reports whether the host lacks a token for its Node, or has one that is due for renewal.
func (m *machine) cloudTokenDue() bool {
	if m.Pool == nil || m.Pool.Live == nil || !m.Pool.Live.NeedsCloudToken() || m.node == nil {
		return false
	}
	return m.reached(plan.CloudTokenRenewal(m.s.Facts.LiveHash, string(m.node.UID)))
}
