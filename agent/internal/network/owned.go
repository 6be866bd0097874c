package network

import (
	"errors"
	"slices"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ValidateOwned checks an overlay whose network one of the plan's services makes.
func ValidateOwned(plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	isMaker := func(service *casementv1.Service) bool { return service.GetName() == overlay.GetService() }
	if !slices.ContainsFunc(plan.GetServices(), isMaker) || !slices.Contains(overlay.GetNetworks(), overlay.GetNetwork()) {
		return errors.New("the overlay lacks its service or its network")
	}
	return nil
}

// OwnMaker is the Maker of such an overlay. Those services make their network only as they start.
func OwnMaker(plan *casementv1.Plan) Maker {
	service := plan.GetOverlay().GetService()
	return Maker{Name: service, Service: service}
}
