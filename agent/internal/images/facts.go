package images

import (
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Facts compares the record with a plan, which the resident agent may not have seen yet. It is nil if neither has an image.
func Facts(d disk.Disk, plan *casementv1.Plan) *casementv1.ImageFacts {
	wanted := plan.GetLive().GetImages().GetList()
	facts := &casementv1.ImageFacts{Wanted: uint32(len(wanted))}
	if record, err := state.LoadImages(d); err == nil {
		count(facts, record, plan)
	}
	if len(wanted) == 0 && !facts.GetDeleting() {
		return nil
	}
	return facts
}

func count(facts *casementv1.ImageFacts, record *state.Images, plan *casementv1.Plan) {
	for name, entry := range record.ByName {
		if entry.Private && outdated(plan, name, entry) {
			facts.Deleting = true
			addFailure(facts, entry, plan)
		}
	}
	for _, image := range plan.GetLive().GetImages().GetList() {
		switch entry := record.ByName[image.GetName()]; {
		case entry == nil || outdated(plan, image.GetName(), entry):
		case entry.Present:
			facts.Present++
		case addFailure(facts, entry, plan):
			facts.Failed++
		}
	}
	if find(plan, record.Pulling) != nil {
		facts.Pulling, facts.DownloadedBytes = record.Pulling, record.DownloadedBytes
	}
}

// addFailure passes over one from before the live part changed, which may have been its cure.
func addFailure(facts *casementv1.ImageFacts, entry *state.Image, plan *casementv1.Plan) bool {
	failed := entry.Reason != "" && entry.FailedIn == plan.GetLive().GetHash()
	if failed && facts.GetFailure() == nil {
		facts.Failure = &casementv1.Failure{Reason: entry.Reason, Message: entry.Message}
	}
	return failed
}

// outdated reports whether an image has left the plan, or has lost its login.
func outdated(plan *casementv1.Plan, name string, entry *state.Image) bool {
	image := find(plan, name)
	return image == nil || entry.Private && image.GetLogin() == ""
}

func find(plan *casementv1.Plan, name string) *casementv1.Image {
	for _, image := range plan.GetLive().GetImages().GetList() {
		if image.GetName() == name {
			return image
		}
	}
	return nil
}
