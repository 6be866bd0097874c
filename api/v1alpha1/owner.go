package v1alpha1

import "strings"

// What a source writes on a host whose machine belongs to another controller.
const (
	// AnnotationOwner names the object, as KIND/NAME, whose controller drains the node and destroys the machine.
	AnnotationOwner = "casement.dev/owner"
	// AnnotationOwnerNode is the Node that the owner has, or had.
	AnnotationOwnerNode = "casement.dev/machine-node"
	// AnnotationReplacementHold says why a machine that its owner must replace is not replaced yet.
	AnnotationReplacementHold = "casement.dev/machine-hold"
)

// Owner is the object whose controller made a host's machine, such as an OpenShift Machine.
// +kubebuilder:object:generate=false
type Owner struct {
	Kind string
	Name string
	// Node is empty until the owner has had one.
	Node string
}

// Owner is the zero value for a host that Casement drains and cleans itself.
func (h *WindowsHost) Owner() Owner {
	node := h.Annotations[AnnotationOwnerNode]
	if kind, name, _ := strings.Cut(h.Annotations[AnnotationOwner], "/"); kind != "" && name != "" {
		return Owner{Kind: kind, Name: name, Node: node}
	}
	// Hosts that were stored with no AnnotationOwner say it through their source.
	if h.Labels[LabelSource] == SourceMachine {
		return Owner{Kind: "Machine", Name: h.Annotations[AnnotationMachine], Node: node}
	}
	return Owner{}
}

// RemovedByOwner reports whether another controller drains the node and destroys the machine, so that Casement does neither.
func (h *WindowsHost) RemovedByOwner() bool { return h.Owner().Kind != "" }
