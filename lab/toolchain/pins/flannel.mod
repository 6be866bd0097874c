// Only what the Windows builds import is pinned, so refresh it with GOOS=windows go list -mod=mod -deps, not go mod tidy.
// client-go and its imports have the versions in kubernetes.mod, so that the two share a build cache.
module casement.dev/lab/flannel

go 1.26.8

require (
	github.com/containernetworking/plugins v1.10.0
	github.com/flannel-io/flannel v0.28.11
	golang.org/x/net v0.63.0
	golang.org/x/oauth2 v0.37.0
	golang.org/x/term v0.48.0
	golang.org/x/text v0.44.0
	golang.org/x/time v0.16.0
	k8s.io/api v0.37.2
	k8s.io/apimachinery v0.37.2
	k8s.io/client-go v0.37.2
)

replace go.yaml.in/yaml/v3 => go.yaml.in/yaml/v3 v3.0.4
