package v1alpha1

// NodeRegistration is what a Node has from its first moment, which a cloud's controller may depend on.
type NodeRegistration struct {
	// Labels are set by the kubelet when it creates the Node, and not kept in step afterwards.
	// +kubebuilder:validation:MaxProperties=20
	Labels map[string]string `json:"labels,omitempty"`
	// ExternalCloudProvider runs the kubelet with --cloud-provider=external, for hosts that are VMs of the cluster's cloud.
	ExternalCloudProvider bool `json:"externalCloudProvider,omitempty"`
}
