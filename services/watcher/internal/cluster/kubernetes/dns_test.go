package kubernetes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func service(name, label, ip string, port int32) corev1.Service {
	return corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"k8s-app": label}},
		Spec:       corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Port: port}}},
	}
}

func TestTheDNSServiceIsFoundAndNeverGuessed(t *testing.T) {
	coreDNS := service("coredns", "kube-dns", "10.233.0.3", 53)
	second := service("second", "kube-dns", "10.233.0.4", 53)
	metrics := service("metrics", "kube-dns", "10.233.0.9", 9153)
	for name, c := range map[string]struct {
		services      []corev1.Service
		want, unknown string
	}{
		"by name, before any label": {services: []corev1.Service{coreDNS, service("kube-dns", "", "10.96.0.53", 53)}, want: "10.96.0.53"},
		"by label":                  {services: []corev1.Service{coreDNS}, want: "10.233.0.3"},
		"beside one for metrics":    {services: []corev1.Service{coreDNS, metrics}, want: "10.233.0.3"},
		"beside a headless one":     {services: []corev1.Service{coreDNS, service("kube-dns", "kube-dns", "None", 53)}, want: "10.233.0.3"},
		"none":                      {services: []corev1.Service{service("other", "other", "10.96.0.10", 53)}, unknown: "no Service"},
		"two alike":                 {services: []corev1.Service{coreDNS, second}, unknown: "coredns, second"},
	} {
		servers, unknown := dnsOfServices(c.services)
		if strings.Join(servers, ",") != c.want || !strings.Contains(unknown, c.unknown) || (unknown == "") != (c.unknown == "") {
			t.Errorf("%s: got %q and %q", name, servers, unknown)
		}
	}
}
