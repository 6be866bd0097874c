package v1alpha1

import "k8s.io/apimachinery/pkg/util/validation"

// MaxSiteName is the length limit of a site's name. The marker on HostSpec.Site repeats it for the CRD.
const MaxSiteName = 40

// IsSiteName reports whether a host may name this site. Such a name is also one token of a NATS subject.
func IsSiteName(name string) bool {
	return len(name) <= MaxSiteName && len(validation.IsDNS1123Label(name)) == 0
}
