package migration

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestAMoveNeedsTheOverlayAndNoOlderKubelet(t *testing.T) {
	for name, c := range map[string]struct {
		running string
		overlay *plan.Overlay
		want    string
	}{
		"the same version": {running: "v1.34.3+abc", overlay: &plan.Overlay{}},
		"an upgrade":       {running: "v1.33.0", overlay: &plan.Overlay{}},
		"no Node":          {overlay: &plan.Overlay{}},
		"a downgrade":      {running: "v1.35.0", overlay: &plan.Overlay{}, want: "back from v1.35.0 to v1.34.3"},
		"another network":  {running: "v1.34.3", want: "ovn-hybrid-overlay"},
	} {
		got := strings.Join(moveFaults(c.running, &plan.Revision{KubeletVersion: "v1.34.3", Overlay: c.overlay}), "; ")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
