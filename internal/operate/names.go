package operate

// How a client finds the admin API and proves who it is.
const (
	// PodSelector finds the watcher's pods. Each listens on its port named PortName, or else on Port.
	Port        = 9443
	PortName    = "admin"
	PodSelector = "app.kubernetes.io/name=casement,app.kubernetes.io/component=watcher"

	// ConfigMap, in Casement's namespace, has the API's CA under CAKey.
	// A watcher that made its own certificate also lists addresses to try, one a line, under AddressesKey.
	ConfigMap    = "casement-admin-ca"
	CAKey        = "ca.crt"
	AddressesKey = "addresses"

	// Lease, in Casement's namespace, is held by the watcher that leads.
	Lease = "casement-watcher"

	// Audience makes a token good for the admin API and for nothing else.
	Audience = "casement-admin"
	// UserHeader carries the name of a person who borrows an account. Nothing proves it.
	UserHeader = "casement-user-bin"
)

// The roles, as install.Account takes them.
const (
	Viewer = "viewer"
	Admin  = "admin"
)

// ServerName is in the API's certificate, however the API is reached.
func ServerName(namespace string) string { return "casement-admin." + namespace + ".svc" }
