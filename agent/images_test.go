package agent_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	baseImage    = "images.test/base:1"
	privateImage = "images.test/private:1"
	gib          = 1 << 30
)

var imageLogin = host.Login{Server: "https://images.test", Auth: base64.StdEncoding.EncodeToString([]byte("user:hunter2"))}

// serveImages has every name stand for one image, and counts the pulls. privateImage needs imageLogin.
func (r *rig) serveImages(image simhost.RemoteImage) *atomic.Int32 {
	pulls := new(atomic.Int32)
	r.Set(func(s *simhost.Settings) {
		s.Registries = func(name string, login host.Login) (simhost.RemoteImage, error) {
			pulls.Add(1)
			if name == privateImage && login != imageLogin {
				pair, _ := base64.StdEncoding.DecodeString(login.Auth)
				return image, fmt.Errorf("401 Unauthorized: %s %s", pair, login.Auth)
			}
			if strings.Contains(name, "missing") {
				return image, errors.New("not found")
			}
			return image, nil
		}
	})
	return pulls
}

// askForImages changes the live part, and gives the resident agent time to see that.
func (r *rig) askForImages(plan *pb.Plan, list ...*pb.Image) *pb.ImageFacts {
	r.Helper()
	plan.Live.Hash += "+"
	plan.Live.Images = &pb.Images{List: list, TimeoutSeconds: 3600, EvictionPercent: 15}
	facts := r.ok("activate", &pb.AgentRequest{Plan: plan}).GetFacts().GetImages()
	time.Sleep(time.Minute)
	return facts
}

func (r *rig) wantImageFailure(code reason.Code, part string) string {
	r.Helper()
	failure := r.probe().GetImages().GetFailure()
	equal(r, "the reason", failure.GetReason(), string(code))
	r.wantIn(failure.GetMessage(), part)
	return failure.GetMessage()
}

func withLogin(login host.Login) *pb.Image {
	return &pb.Image{Name: privateImage, Login: login.Auth, Server: login.Server}
}

func TestImagesArePulledAndPinnedWhileServicesRunOn(t *testing.T) {
	onRig(t, func(r *rig) {
		pulls := r.serveImages(simhost.RemoteImage{Size: 10 * gib, Duration: 10 * time.Minute})
		plan := r.join()
		r.askForImages(plan, &pb.Image{Name: "images.test/missing:1"}, &pb.Image{Name: baseImage})
		time.Sleep(4 * time.Minute)
		// Another live change does not start the pull again.
		r.askForImages(plan, plan.GetLive().GetImages().GetList()...)
		facts := r.wantHealthy("one").GetImages()
		if done := facts.GetDownloadedBytes(); facts.GetPulling() != baseImage || done < 5*gib || done > 7*gib {
			r.Fatalf("after six minutes of ten: %v", facts)
		}
		time.Sleep(6 * time.Minute)
		equal(r, "images", r.Images(), map[string]bool{baseImage: true})
		r.wantImageFailure(reason.ImagePullFailed, "image images.test/missing:1: failed to pull")
		facts = r.probe().GetImages()
		equal(r, "wanted, present and failed", []uint32{facts.GetWanted(), facts.GetPresent(), facts.GetFailed()}, []uint32{2, 1, 1})

		r.askForImages(plan, &pb.Image{Name: baseImage})
		pulls.Store(0)
		equal(r, "changes on a settled host", r.changesDuring(func() { time.Sleep(5 * time.Minute) }), nil)
		equal(r, "pulls on a settled host", pulls.Load(), 0)
		r.wantEvents()
	})
}

func TestAnImageIsPutBackAndItsPinFollowsItsTag(t *testing.T) {
	onRig(t, func(r *rig) {
		plan, store := r.join(), r.Host().Images
		r.askForImages(plan, &pb.Image{Name: baseImage})
		r.must(store.Remove(r.Context(), pipe, baseImage))
		time.Sleep(time.Minute)
		equal(r, "images", r.Images(), map[string]bool{baseImage: true})

		first, err := store.Status(r.Context(), pipe, baseImage)
		r.must(err)
		r.serveImages(simhost.RemoteImage{Content: "newer"})
		r.must(store.Pull(r.Context(), pipe, baseImage, host.Login{}))
		time.Sleep(time.Minute)
		equal(r, "images after a pod's pull", r.Images(), map[string]bool{baseImage: true, first.ID: false})

		r.askForImages(plan)
		equal(r, "images that left the pool", r.Images(), map[string]bool{baseImage: false, first.ID: false})
		equal(r, "facts or a record", r.probe().GetImages() != nil || r.exists(home+`\images.json`), false)
	})
}

func TestAPullGoesOnAfterAPowerCutAndEndsAtItsTimeout(t *testing.T) {
	onRig(t, func(r *rig) {
		r.serveImages(simhost.RemoteImage{Duration: 2 * time.Hour})
		r.askForImages(r.join(), &pb.Image{Name: baseImage})
		time.Sleep(time.Hour)
		r.wantImageFailure(reason.ImagePullFailed, "did not end within 1h0m0s")
		r.PowerOff()
		r.serveImages(simhost.RemoteImage{})
		r.PowerOn()
		time.Sleep(time.Minute)
		equal(r, "images", r.Images(), map[string]bool{baseImage: true})
		equal(r, "a failure", r.probe().GetImages().GetFailure() != nil, false)
	})
}

func TestAPullStopsBeforeTheKubeletWouldEvictPods(t *testing.T) {
	onRig(t, func(r *rig) {
		setFree := func(bytes uint64) { r.Set(func(s *simhost.Settings) { s.FreeBytes = bytes }) }
		pulls := r.serveImages(simhost.RemoteImage{Size: 20 * gib, Duration: 10 * time.Minute})
		setFree(31 * gib)
		r.askForImages(r.join(), &pb.Image{Name: baseImage})
		r.wantImageFailure(reason.DiskFull, "must keep 32.0 GiB free")
		equal(r, "pulls with no room", pulls.Load(), 0)

		setFree(40 * gib)
		for range 180 {
			if time.Sleep(10 * time.Second); r.Settings().FreeBytes < 30*gib {
				r.Fatal("the pull took the drive below the kubelet's 15%")
			}
		}
		r.wantImageFailure(reason.DiskFull, "41.0 GiB free")
		equal(r, "pulls of an image that does not fit", pulls.Load(), 1)

		setFree(60 * gib)
		time.Sleep(25 * time.Minute)
		equal(r, "images", r.Images(), map[string]bool{baseImage: true})
	})
}

func TestAPrivateImageDoesNotOutlastItsLogin(t *testing.T) {
	onRig(t, func(r *rig) {
		r.serveImages(simhost.RemoteImage{})
		plan := r.join()
		wrong := host.Login{Server: imageLogin.Server, Auth: base64.StdEncoding.EncodeToString([]byte("user:hunter3"))}
		r.askForImages(plan, withLogin(wrong))
		if said := r.wantImageFailure(reason.ImagePullFailed, "401") + r.read(agentLog); strings.Contains(said, "hunter") ||
			strings.Contains(said, wrong.Auth) {
			r.Fatalf("the login is in %s", said)
		}

		for what, rest := range map[string][]*pb.Image{"it left the pool": nil, "it lost its login": {{Name: privateImage}}} {
			r.askForImages(plan, withLogin(imageLogin))
			equal(r, "images", r.Images(), map[string]bool{privateImage: true})
			equal(r, "deleting once "+what, r.askForImages(plan, rest...).GetDeleting(), true)
			equal(r, "images once "+what, r.Images(), map[string]bool{})
			equal(r, "still deleting", r.probe().GetImages().GetDeleting(), false)
		}

		r.askForImages(plan, withLogin(imageLogin), &pb.Image{Name: baseImage})
		equal(r, "images", r.Images(), map[string]bool{privateImage: true, baseImage: true})
		r.ok("remove", &pb.AgentRequest{})
		equal(r, "images on a host that has left", r.Images(), map[string]bool{baseImage: false})
		equal(r, "the agent's directory is left", r.exists(home), false)
	})
}
