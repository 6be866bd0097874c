// Package modes lists the network modes that the agent knows.
package modes

import (
	"fmt"

	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/network/calico"
	"github.com/casement-project/casement/agent/internal/network/flannel"
	"github.com/casement-project/casement/agent/internal/network/hybridoverlay"
)

// Lookup returns the mode that Overlay.mode names.
func Lookup(name string) (network.Mode, error) {
	switch name {
	case "":
		return hybridoverlay.Mode{}, nil
	case "calico":
		return calico.Mode{}, nil
	case "flannel":
		return flannel.Mode{}, nil
	}
	return nil, fmt.Errorf("this agent does not know the network mode %q", name)
}
