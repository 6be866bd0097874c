package install

import (
	"bytes"
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/deploy/helm"
	"github.com/casement-project/casement/internal/openshift"
)

const cloudPolicyFile = "files/cloud-node-manager-policy.yaml"

// onOpenShift calls install if the cluster is OpenShift.
func onOpenShift(c client.Client, install func() error) error {
	_, err := c.RESTMapper().KindFor(configv1.GroupVersion.WithResource("infrastructures"))
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("find out whether the cluster is OpenShift: %w", err)
	}
	return install()
}

// cloudNodeManager creates the account of Azure's cloud-node-manager, after the policy that holds each of its tokens to one Node.
func cloudNodeManager(ctx context.Context, c client.Client, namespace string) error {
	spec, err := helm.Files.ReadFile(cloudPolicyFile)
	if err != nil {
		return err
	}
	name := metav1.ObjectMeta{Name: openshift.CloudNodeManager}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name}
	if err := yaml.UnmarshalStrict(bytes.ReplaceAll(spec, []byte("NAMESPACE"), []byte(namespace)), &policy.Spec); err != nil {
		return fmt.Errorf("%s: %w", cloudPolicyFile, err)
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName:        policy.Name,
		ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	if err := applyAll(ctx, c, policy, binding); err != nil {
		return err
	}
	return Account(ctx, c, namespace, "cloud-node-manager")
}
