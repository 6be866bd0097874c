package v1alpha1

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAHostSaysWhoRemovesIt(t *testing.T) {
	for name, c := range map[string]struct {
		source      string
		annotations map[string]string
		want        Owner
	}{
		"an entry's": {source: SourceConfigMap, annotations: map[string]string{"casement.dev/machine-node": "n"}},
		"any source's": {
			source:      "other",
			annotations: map[string]string{"casement.dev/owner": "Server/a"},
			want:        Owner{Kind: "Server", Name: "a"},
		},
		"stored with no owner": {
			source:      "machine",
			annotations: map[string]string{"casement.dev/machine": "a", "casement.dev/machine-node": "n"},
			want:        Owner{Kind: "Machine", Name: "a", Node: "n"},
		},
	} {
		h := WindowsHost{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{LabelSource: c.source}, Annotations: c.annotations}}
		if h.Owner() != c.want || h.RemovedByOwner() != (c.want != Owner{}) {
			t.Errorf("%s: the owner is %+v", name, h.Owner())
		}
	}
}
