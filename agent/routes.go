package agent

import "context"

// ensureRoutes puts back the routes that are lost when the adapter moves to a virtual switch, and at each boot.
func (a *agent) ensureRoutes(ctx context.Context, addresses []string) error {
	changes := a.changes
	defer func() { a.changes = changes }()
	return a.routes().ensure(ctx, addresses)
}

func (a *agent) routes() sharedList {
	return sharedList{a, a.Routes, &a.state.Journal.Routes, func(address string) string { return "the route to " + address }}
}
