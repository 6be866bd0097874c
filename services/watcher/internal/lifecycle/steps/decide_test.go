package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestDecide(t *testing.T) {
	check(t, Decide, table{
		"accepted":                 {given(unaccepted), "done"},
		"refused":                  {given(unaccepted, refused(reason.Duplicate)), "done Duplicate"},
		"no facts":                 {given(func(v *hostview.View) { v.Status.Facts = nil }), "repeat"},
		"a dead Node has the name": {given(unaccepted, replacesNode), "wait deleting the Node"},
		"an odd host ID":           {given(unaccepted, func(v *hostview.View) { v.Status.Facts.HostID = "a b" }), "wait ForeignCluster"},
	})
}

func replacesNode(v *hostview.View) { v.Fleet.Replaces = v.Node }

func TestOnlyAnAcceptedHostGetsAnID(t *testing.T) {
	if id := recorded(Decide, unaccepted).HostID; id != "newid001" {
		t.Errorf("an accepted host has the ID %q", id)
	}
	if id := recorded(Decide, unaccepted, refused(reason.HostKeyChanged)).HostID; id != "" {
		t.Errorf("a refused host has the ID %q", id)
	}
}

func TestOnlyACordonedNodeThatIsReplacedPassesItsCordonOn(t *testing.T) {
	if !recorded(Decide, replacesNode).KeepCordon || recorded(Decide, replacesNode, uncordoned).KeepCordon {
		t.Error("keepCordon does not follow the old Node")
	}
}
