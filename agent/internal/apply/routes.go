package apply

import "context"

// EnsureRoutes puts back the routes that are lost when the adapter moves to a virtual switch, and at each boot.
func (a *Applier) EnsureRoutes(ctx context.Context, addresses []string) error {
	routes := a.RouteList()
	routes.routine = true
	return routes.Ensure(ctx, addresses)
}

// RouteList is the host's routes to single addresses.
func (a *Applier) RouteList() SharedList {
	return SharedList{
		machine: a.Machine, set: a.Routes, journal: &a.State.Journal.Routes,
		describe: func(address string) string { return "the route to " + address },
	}
}
