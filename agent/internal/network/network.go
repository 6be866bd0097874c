// Package network is what the agent knows of pod networks. Each mode is a directory here, behind Mode.
package network

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/casement-project/casement/agent/host"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Mode is one way in which a host gets its pod network.
type Mode interface {
	// Validate checks the overlay of a plan.
	Validate(plan *casementv1.Plan) error
	// Prepare adds to the network what no other binary does. It can be repeated.
	Prepare(hns host.HNS, overlay *casementv1.Overlay) error
	// Observe reads the network and changes nothing. A missing network or endpoint is fs.ErrNotExist.
	Observe(hns host.HNS, overlay *casementv1.Overlay) (Status, error)
	// Maker says who makes the network.
	Maker(plan *casementv1.Plan) Maker
	// Tolerates reports whether something that Casement did not set up may share a host with this mode.
	Tolerates(found Finding) bool
}

// Maker is whatever makes a network.
type Maker struct {
	// Name is for people.
	Name string
	// Service is the entry of Plan.services whose restart brings a lost network back.
	Service string
	// ReplacesAtBoot means that it deletes the network that it finds after a boot, so the last boot's cannot be relied on.
	ReplacesAtBoot bool
}

// Status describes a network that is up.
type Status struct {
	// ID changes whenever what kube-proxy rests on is made again.
	ID           string
	Subnet       netip.Prefix
	ManagementIP netip.Addr
	SourceVIP    netip.Addr
}

// Read returns the status of a network, without its source VIP.
func Read(hns host.HNS, name string) (Status, error) {
	found, err := hns.Network(name)
	if err != nil {
		return Status{}, fmt.Errorf("reading the HNS network %s: %w", name, err)
	}
	subnet, _ := netip.ParsePrefix(found.Subnet)
	management, _ := netip.ParseAddr(found.ManagementIP)
	if !subnet.Addr().Is4() || !management.Is4() {
		return Status{}, fmt.Errorf("the HNS network %s is not complete: its subnet is %q and its management address %q",
			name, found.Subnet, found.ManagementIP)
	}
	return Status{ID: found.ID, Subnet: subnet, ManagementIP: management}, nil
}

// SetSourceVIP takes an address as HNS reports it.
func (s *Status) SetSourceVIP(address string) error {
	if s.SourceVIP, _ = netip.ParseAddr(address); !s.SourceVIP.Is4() {
		return fmt.Errorf("the HNS network is not complete: its source VIP is %q", address)
	}
	return nil
}

// Fill replaces the placeholders of one of Overlay.templates.
func (s Status) Fill(template []byte) []byte {
	return []byte(strings.NewReplacer(
		"${POD_SUBNET}", s.Subnet.String(),
		"${MANAGEMENT_IP}", s.ManagementIP.String(),
		"${SOURCE_VIP}", s.SourceVIP.String(),
		"${POD_RANGE_START}", s.SourceVIP.Next().String(),
	).Replace(string(template)))
}
