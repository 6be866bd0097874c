package cluster

import (
	certutil "k8s.io/client-go/util/cert"

	"github.com/casement-project/casement/internal/certbundle"
	"github.com/casement-project/casement/internal/plan"
)

// cleanCAs leaves in the bundles that kubelets read only what they can parse, and names the rest.
func cleanCAs(c *plan.Cluster) {
	clean := func(name, text string) string {
		usable := certbundle.Parse([]byte(text)).ForKubernetes()
		if len(usable.Faults) > 0 {
			c.IgnoredCertificates = append(c.IgnoredCertificates, name+": "+usable.Problems())
		}
		// A bundle that needs no change keeps its bytes, since services restart for a new one.
		if len(usable.Certificates) == 0 || asKubernetesReadsIt(text) == usable.PEM() {
			return text
		}
		return usable.PEM()
	}
	c.CA = clean("the API server's CA", c.CA)
	c.KubeletClientCA = clean("the kubelet's client CA", c.KubeletClientCA)
	c.NodeCA = clean("the nodes' CA", c.NodeCA)
}

func asKubernetesReadsIt(text string) string {
	parsed, err := certutil.ParseCertsPEM([]byte(text))
	if err != nil {
		return ""
	}
	var read certbundle.Bundle
	for _, certificate := range parsed {
		read.Add(certificate.Raw)
	}
	return read.PEM()
}
