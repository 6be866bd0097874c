package plan_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const imageLogins = `{"auths": {
  "images.test/team": {"username": "team", "password": "hunter2"},
  "https://index.docker.io/v1/": {"username": "hub", "password": "hunter2"}}}`

func planImages(t *testing.T, pool string) (*plan.Revision, *plan.Live, error) {
	t.Helper()
	spec := poolFrom(t, pool)
	live, err := plan.NewLive(spec, plainCluster, plan.Secrets{RegistryAuth: []byte(imageLogins)})
	if err != nil {
		return nil, nil, err
	}
	in, err := plan.NewInputs(spec, plainCluster, plainCluster.Version)
	if err == nil {
		err = in.ProtectPrivateImages(live)
	}
	if err != nil {
		return nil, nil, err
	}
	r, err := plan.Resolve(in)
	return r, live, err
}

func mustPlanImages(t *testing.T, pool string) (*plan.Revision, *plan.Live) {
	t.Helper()
	r, live, err := planImages(t, pool)
	if err != nil {
		t.Fatal(err)
	}
	return r, live
}

func imagesFor(r *plan.Revision, live *plan.Live) *casementv1.Images {
	return plan.Render(r, live, plan.Host{}).GetLive().GetImages()
}

func TestImagesAreSpeltAsContainerdDoesAndGetTheirOwnLogin(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	r, live := mustPlanImages(t, `images: [" images.test/team/app:1 ", images.test/team/app:1, images.test/open/app,
  "images.test:5000/team/app:1`+digest+`", golang]`)
	var got []string
	for _, image := range imagesFor(r, live).GetList() {
		login, _ := base64.StdEncoding.DecodeString(image.GetLogin())
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", image.GetName(), login, image.GetServer())))
	}
	want := []string{
		"images.test/team/app:1 team:hunter2 https://images.test",
		"images.test/open/app:latest",
		"images.test:5000/team/app" + digest,
		"docker.io/library/golang:latest hub:hunter2 https://registry-1.docker.io",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	diff := plan.Diff(plan.Contents{}, plan.Contents{Live: live})
	if !strings.Contains(diff, "+pull images.test/team/app:1 with the login *****") || strings.Contains(diff, live.Images.List[0].Login) {
		t.Errorf("the preview is\n%s", diff)
	}
}

func TestAMalformedImageNameIsRefused(t *testing.T) {
	for _, name := range []string{"", "https://images.test/app", "images.test/App:1", "images.test/app:1 2", "images.test/app@sha256:ab"} {
		err := plan.Validate(poolFrom(t, fmt.Sprintf("images: [images.test/app, %q]", name)))
		if !strings.Contains(fmt.Sprint(err), "spec.images[1] is not a name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestOnlyTheFirstPrivateImageMakesARevisionAndNoEarlierOneGetsIt(t *testing.T) {
	none, noImages := mustPlanImages(t, `{}`)
	public, publicImages := mustPlanImages(t, `images: [images.test/open/app]`)
	private, live := mustPlanImages(t, `images: [images.test/open/app, images.test/team/app]`)
	more, _ := mustPlanImages(t, `images: [images.test/team/app, images.test/team/other]`)
	if public.Name != none.Name || private.Name == none.Name || more.Name != private.Name {
		t.Errorf("the revisions are %s, %s, %s and %s", none.Name, public.Name, private.Name, more.Name)
	}
	if imagesFor(none, noImages) != nil || publicImages.Hash("") == noImages.Hash("") {
		t.Error("the live part does not follow the images")
	}
	if before, after := imagesFor(public, live).GetList(), imagesFor(private, live).GetList(); len(before) != 1 || len(after) != 2 {
		t.Errorf("the earlier revision gets %v, and the new one %v", before, after)
	}
}

func TestAPrivateImageNeedsAKubeletThatChecksLogins(t *testing.T) {
	for settings, want := range map[string]string{
		`payload: {kubelet: {version: v1.35.0}}`:                                          "AlwaysVerify",
		`payload: {kubelet: {version: v1.33.0}}`:                                          "AlwaysVerify with the gate",
		`payload: {kubelet: {url: "https://files.test/kubelet.exe"}}`:                     "AlwaysVerify with the gate",
		`payload: {kubelet: {version: v1.32.9}}`:                                          "use 1.33 or later, or leave the image out",
		`kubelet: {imagePullCredentialsVerificationPolicy: NeverVerify}`:                  "make it NeverVerifyAllowlistedImages",
		`kubelet: {imagePullCredentialsVerificationPolicy: null}`:                         "make it NeverVerifyAllowlistedImages",
		`kubelet: {featureGates: {KubeletEnsureSecretPulledImages: false}}`:               "which imagePullCredentialsVerificationPolicy needs",
		`kubelet: {imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages}`: "NeverVerifyAllowlistedImages",
	} {
		r, _, err := planImages(t, "images: [images.test/team/app]\n"+settings)
		got := fmt.Sprint(err)
		if err == nil {
			config := fileNamed(t, r.Files, "kubelet.json").Content
			_, got, _ = strings.Cut(config, `"imagePullCredentialsVerificationPolicy": "`)
			if got, _, _ = strings.Cut(got, `"`); strings.Contains(config, `"KubeletEnsureSecretPulledImages": true`) {
				got += " with the gate"
			}
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestPullsKeepClearOfTheKubeletsEvictionThresholds(t *testing.T) {
	for kubelet, want := range map[string]string{
		`{}`: "15% 0",
		`{evictionHard: {imagefs.available: 20Gi}}`:                         "10% 21474836480",
		`{evictionHard: {imagefs.available: 100%, nodefs.available: 2.5%}}`: "2.5% 0",
	} {
		images := imagesFor(mustPlanImages(t, "images: [images.test/open/app]\nkubelet: "+kubelet))
		if got := fmt.Sprintf("%v%% %d", images.GetEvictionPercent(), images.GetEvictionBytes()); got != want {
			t.Errorf("%s: got %s, want %s", kubelet, got, want)
		}
	}
}
