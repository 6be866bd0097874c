package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestKubeletsGetOnlyTheCAsThatTheyCanParse(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("../../../../internal/certbundle/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	plain, old := read("plain.pem"), read("negative-serial.pem")
	c := plan.Cluster{CA: "# root\n" + plain + plain, KubeletClientCA: old + plain, NodeCA: "\ufeff" + plain}
	cleanCAs(&c)
	if c.CA != "# root\n"+plain+plain || c.KubeletClientCA != plain || c.NodeCA != plain {
		t.Errorf("got %+v", c)
	}
	if len(c.IgnoredCertificates) != 1 || !strings.Contains(c.IgnoredCertificates[0], "the kubelet's client CA: certificate 1") {
		t.Errorf("named %q", c.IgnoredCertificates)
	}
}
