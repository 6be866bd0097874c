package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ChecksNamespace is where test pods run. It holds no Secret.
const ChecksNamespace = "casement-checks"

// LabelTestPod is on every test pod, and says what it was made for.
const (
	LabelTestPod     = "casement.dev/test-pod"
	TestPodForTask   = "task"
	TestPodForVerify = "verify"
)

// TestPod is how a node shows that it runs pods before it is put in service. Changing it drains nothing.
type TestPod struct {
	// Disabled turns off both the test pod and the wait for the node's HostProcess DaemonSet pods.
	Disabled bool `json:"disabled,omitempty"`
	// Template is a pod template, with metadata.labels and spec. The default runs the pause image.
	// The pod must become Ready or, if its restartPolicy is Never or OnFailure, succeed.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Type=object
	Template *runtime.RawExtension `json:"template,omitempty"`
	// Timeout is how long the DaemonSet pods may take, and then the test pod. The default is 10m.
	Timeout *Duration `json:"timeout,omitempty"`
}

// TestPodTimeout is testPod.timeout or its default.
func (s *PoolSpec) TestPodTimeout() time.Duration { return s.TestPod.Timeout.Or(10 * time.Minute) }

// TestPodAttempt is the one test pod that should exist for a task.
type TestPodAttempt struct {
	Name      string      `json:"name"`
	StartedAt metav1.Time `json:"startedAt"`
	// LastFailure is what became of the pod before this one.
	LastFailure string `json:"lastFailure,omitempty"`
}
