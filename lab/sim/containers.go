package sim

import (
	"encoding/json"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/lab/kubelet"
)

// runContainers gives the runtime a pod's containers, with the annotations that the kubelet's labels.go puts on them.
func (h *Host) runContainers(pod *corev1.Pod, address string) {
	exitTakes, _ := time.ParseDuration(pod.Annotations[kubelet.ShutdownAnnotation])
	for _, c := range pod.Spec.Containers {
		annotations := map[string]string{}
		if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
			annotations["io.kubernetes.pod.terminationGracePeriod"] = fmt.Sprint(*grace)
		}
		if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
			hook, _ := json.Marshal(c.Lifecycle.PreStop)
			annotations["io.kubernetes.container.preStopHandler"] = string(hook)
		}
		if len(c.Ports) > 0 {
			ports, _ := json.Marshal(c.Ports)
			annotations["io.kubernetes.container.ports"] = string(ports)
		}
		h.RunContainer(simhost.Container{PodUID: string(pod.UID), ExitTakes: exitTakes, Container: host.Container{
			ID: path.Join(string(pod.UID), c.Name, h.Settings().BootID), Name: path.Join(pod.Namespace, pod.Name, c.Name),
			PodIP: address, Annotations: annotations,
		}})
	}
}
