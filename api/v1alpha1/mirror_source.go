package v1alpha1

// MirrorSourcePolicy says whether hosts may pull from a registry itself. The words are OpenShift's.
//
// +kubebuilder:validation:Enum=NeverContactSource;AllowContactingSource
type MirrorSourcePolicy string

// The policies.
const (
	NeverContactSource    MirrorSourcePolicy = "NeverContactSource"
	AllowContactingSource MirrorSourcePolicy = "AllowContactingSource"
)
