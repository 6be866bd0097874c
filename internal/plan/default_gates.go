package plan

import "k8s.io/apimachinery/pkg/util/version"

// The minor versions of Kubernetes from which these feature gates are on by default.
const (
	winDSRSince       = 33
	nodeLogQuerySince = 36
)

// onByDefault reports whether a gate is on in the oldest kubelet or kube-proxy that the API server allows. It stands in for
// the version of WMCO's binaries, which is not known. Such a gate must not be named: one that has been removed stops the binary.
func (in Inputs) onByDefault(since uint) bool {
	server, err := version.ParseGeneric(in.serverVersion)
	return err == nil && server.AtLeast(version.MajorMinor(1, since+MaxKubeletLag))
}
