package openshift

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
)

func waitPoolReason(e *labtest.Env, code reason.Code, words string) {
	e.T.Helper()
	e.WaitPool("the reason "+string(code), func(p *v1alpha1.WindowsPool) bool {
		return p.Status.Reason == code && strings.Contains(p.Status.Message, words)
	})
}

func TestASourceStaysForbiddenUntilThePoolChoosesWhileHostsJoin(t *testing.T) {
	const imagesFile = hostConfig + `registries\images.lab.test\hosts.toml`
	e := labtest.Exclusive(t)
	renamed := &configv1.ImageDigestMirrorSet{ObjectMeta: objectMeta("", "renamed")}
	renamed.Spec.ImageDigestMirrors = []configv1.ImageDigestMirrors{{
		Source: "images.lab.test/windows/servercore", Mirrors: []configv1.ImageMirror{"mirror.lab.test/base/core"},
		MirrorSourcePolicy: configv1.NeverContactSource,
	}}
	policy := &operatorv1alpha1.ImageContentSourcePolicy{ObjectMeta: objectMeta("", "older")}
	policy.Spec.RepositoryDigestMirrors = []operatorv1alpha1.RepositoryDigestMirrors{
		{Source: "images.lab.test/app", Mirrors: []string{"mirror.lab.test/copies/app"}},
	}
	e.Must(e.Client.Create(e.Ctx, renamed))
	afterwards(e, func(ctx context.Context) error {
		return errors.Join(e.Client.Delete(ctx, renamed), e.Client.Delete(ctx, policy))
	})
	h := e.Join(1)[0]
	waitPoolReason(e, reason.RegistryBlocked, "images.lab.test/windows/servercore (ImageDigestMirrorSet renamed)")
	waitFile(e, imagesFile, `server = "https://source-is-forbidden.invalid"`, h)

	e.Must(e.Client.Create(e.Ctx, policy))
	waitFile(e, imagesFile, `server = "https://mirror.lab.test/v2/copies"`, h)

	choose := func(choice v1alpha1.MirrorSourcePolicy) {
		e.SetPool(func(pool *v1alpha1.PoolSpec) {
			pool.MirrorSourcePolicies = map[string]v1alpha1.MirrorSourcePolicy{"images.lab.test": choice}
		})
	}
	choose(v1alpha1.NeverContactSource)
	waitPoolReason(e, "", "")
	waitFile(e, imagesFile, "server = ", h)
	choose(v1alpha1.AllowContactingSource)
	e.Eventually("the source to be allowed", func() error {
		file, err := h.ReadFile(imagesFile)
		if err == nil && !strings.HasPrefix(string(file), `[host."https://mirror.lab.test/v2/copies"]`) {
			return errors.New(string(file))
		}
		return err
	})
}

func TestADamagedCertificateIsNamedAndTheRestOfItsBundleIsUsed(t *testing.T) {
	e := labtest.Exclusive(t)
	good := pki.NewCA("registry").Cert
	controller := &machineconfigv1.ControllerConfig{ObjectMeta: objectMeta("", "machine-config-controller")}
	afterwards(e, func(ctx context.Context) error {
		return e.Client.Patch(ctx, controller, mergePatch(`{"spec":{"imageRegistryBundleUserData":[]}}`))
	})
	bundle := base64.StdEncoding.EncodeToString(slices.Concat(good[:100], []byte("\n"), good))
	patch(e, controller, `{"spec":{"imageRegistryBundleUserData":[{"file":"mirror.lab.test","data":%q}]}}`, bundle)

	waitFile(e, hostConfig+"trusted-cas.crt", string(good), e.Join(1)...)
	waitPoolReason(e, reason.CertificateIgnored, `"mirror.lab.test": block 1`)
}
