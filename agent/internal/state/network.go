package state

import "time"

// Proxy is what the agent has seen of kube-proxy's load balancers.
type Proxy struct {
	// Outdated lists those that HNS held when kube-proxy was last started, until it has made one of its own.
	Outdated []string `json:"outdated,omitempty"`
	// WorkingSince is when the last kube-proxy that had made one started.
	WorkingSince time.Time `json:"workingSince,omitzero"`
}

// ForgetNetwork records that the pod network is down.
func (s *State) ForgetNetwork() {
	s.NetworkUpIn = ""
	s.NetworkID = ""
	s.Proxy = Proxy{}
}
