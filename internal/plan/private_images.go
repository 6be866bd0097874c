package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

// The minor versions from which the kubelet can check a pod's login for an image that is on the node, and needs no gate to.
const (
	verifiesLoginsSince  = 33
	verifiesUngatedSince = 35
)

const (
	alwaysVerify = `{"imagePullCredentialsVerificationPolicy": "AlwaysVerify"}`
	verifyGate   = `{"featureGates": {"KubeletEnsureSecretPulledImages": true}}`
)

// ProtectPrivateImages has the kubelet check pods' logins if one of the pool's images has a login.
// By default it lets any pod run an image that it did not pull itself.
func (in *Inputs) ProtectPrivateImages(live *Live) error {
	name := live.Images.firstPrivate()
	if name == "" {
		return nil
	}
	if err := in.verifyLogins(); err != nil {
		return fmt.Errorf("spec.images: %s has a login in registryAuthSecret, and pods that lack it could run the image: %w", name, err)
	}
	return nil
}

func (in *Inputs) verifyLogins() (err error) {
	var kubelet string
	if in.Payload.Kubelet != nil {
		kubelet = in.Payload.Kubelet.Version
	}
	if known := cmp.Or(kubelet, in.serverVersion); olderThan(known, verifiesLoginsSince) {
		return fmt.Errorf("kubelet %s cannot check that; use 1.%d or later, or leave the image out", known, verifiesLoginsSince)
	}
	if olderThan(kubelet, verifiesUngatedSince) || kubelet == "" && !in.onByDefault(verifiesUngatedSince) {
		if in.Kubelet, err = layOver(verifyGate, in.Kubelet); err != nil {
			return err
		}
	}
	if in.Kubelet, err = layOver(alwaysVerify, in.Kubelet); err != nil {
		return err
	}
	_, config, err := kubeletConfig(*in)
	if err == nil && !verifiesLogins(config, kubelet) {
		return errors.New("take imagePullCredentialsVerificationPolicy out of spec.kubelet, or make it NeverVerifyAllowlistedImages")
	}
	return err
}

// verifiesLogins need not look at the gate: a kubelet that knows the policy does not start with the gate off.
func verifiesLogins(config *kubeletconfig.KubeletConfiguration, kubeletVersion string) bool {
	policy := config.ImagePullCredentialsVerificationPolicy
	strict := policy == kubeletconfig.AlwaysVerify || policy == kubeletconfig.NeverVerifyAllowlistedImages
	return strict && !olderThan(kubeletVersion, verifiesLoginsSince)
}

// olderThan is false for a version that is not known.
func olderThan(given string, minor uint) bool {
	v, err := version.ParseGeneric(given)
	return err == nil && v.LessThan(version.MajorMinor(1, minor))
}

// kubeletConfig reads the revision's config back, so that what follows from it holds for stored revisions too.
func (r *Revision) kubeletConfig() *kubeletconfig.KubeletConfiguration {
	config := new(kubeletconfig.KubeletConfiguration)
	for _, file := range r.Files {
		if file.Path == kubeletConfigPath {
			_ = json.Unmarshal([]byte(file.Content), config) // It was decoded strictly when the revision was made.
		}
	}
	return config
}
