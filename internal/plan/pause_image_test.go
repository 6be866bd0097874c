package plan

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestARevisionKnowsItsPauseImage(t *testing.T) {
	for want, payload := range map[string]v1alpha1.Payload{
		pauseImage:         {},
		"own.test/pause:1": {PauseImage: "own.test/pause:1"},
		"old.test/pause:1": {PauseImage: "old.test/pause:1", Containerd: &v1alpha1.Download{Version: "1.7.28"}},
	} {
		in, err := NewInputs(v1alpha1.PoolSpec{Payload: payload}, Cluster{}, "v1.35.0")
		if err != nil {
			t.Fatal(err)
		}
		revision, err := Resolve(in)
		if got := revision.PauseImage(); err != nil || got != want {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	}
}
