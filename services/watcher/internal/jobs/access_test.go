package jobs

import (
	"fmt"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestWhichKeysAHostIsTriedWithAndWhenTheyMayChange(t *testing.T) {
	for name, c := range map[string]struct {
		hostID, machineKey string
		recorded           []string
		// want is the former keys, and whether an ad-hoc job and an operation may change keys.
		want string
	}{
		"a new host":             {"", "", nil, "[] false false"},
		"a new Machine":          {"", "born", nil, "[private-key.pem] false false"},
		"a move not yet stored":  {"id", "", nil, "[private-key.pem] false false"},
		"a move":                 {"id", "", []string{"a.pem", "dmz.pem"}, "[a.pem] false true"},
		"a host that has moved":  {"id", "", []string{"dmz.pem"}, "[] true true"},
		"a Machine that has too": {"id", "born", []string{"dmz.pem"}, "[private-key.pem] true true"},
	} {
		h := &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{HostID: c.hostID, SSHKeys: c.recorded, Facts: &v1alpha1.Facts{}}}
		h.Annotations = map[string]string{v1alpha1.AnnotationMachineKey: c.machineKey}
		a := Reach(h, &v1alpha1.PoolSpec{SSH: v1alpha1.SSH{Key: "dmz.pem"}}, "cluster")
		adHoc := a.GetRotateKey()
		allowKeyMove(a, h)
		if got := fmt.Sprint(a.GetFormerKeys(), adHoc, a.GetRotateKey()); got != c.want || a.GetKey() != "dmz.pem" {
			t.Errorf("%s: got %s with %s, want %s", name, got, a.GetKey(), c.want)
		}
	}
}
