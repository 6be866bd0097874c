package chart

import (
	"fmt"
	"strings"
)

const prometheusCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: prometheuses.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: Prometheus, plural: prometheuses}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`

const prometheus = `{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main, namespace: kube-public}}`

func findPrometheus(r *rig) {
	for _, manifest := range []string{prometheusCRD, prometheus} {
		r.Eventually("kubectl to apply", func() error {
			apply := r.Kubectl(r.Ctx, "apply", "--namespace=kube-public", "-f", "-")
			apply.Stdin = strings.NewReader(manifest)
			if out, err := apply.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	text, err := helm(r.T, r.Kubeconfig, "install", "casement", chart, "--namespace=casement", "--dry-run=server",
		"--set=defaultPool.create=false")
	r.Must(err)
	if !strings.Contains(text, "kubernetes.io/metadata.name: kube-public") ||
		strings.Contains(text, "kubernetes.io/metadata.name: monitoring") {
		r.T.Error("the network policies do not admit exactly the namespace of the cluster's Prometheus")
	}
}
