// Package helm embeds the chart's plain files, so that casement serve and the lab use the very same ones.
package helm

import "embed"

// Files holds crds/*.yaml, files/nats-permissions.yaml, files/cloud-node-manager-policy.yaml and files/rbac/SERVICE.yaml.
// An RBAC file has rules for the "cluster", for Casement's "own" namespace, and for other "namespaces" by name.
//
//go:embed crds files/checks-namespace.yaml files/nats-permissions.yaml files/cloud-node-manager-policy.yaml files/rbac
var Files embed.FS
