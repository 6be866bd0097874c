package v1alpha1

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestMaxUnavailableIsTheSameQuotedOrNot(t *testing.T) {
	for given, want := range map[*intstr.IntOrString]int{
		nil:                           1,
		new(intstr.FromInt32(3)):      3,
		new(intstr.FromString("3")):   3,
		new(intstr.FromString("25%")): 2,
		new(intstr.FromString("1%")):  1,
	} {
		spec := PoolSpec{Rollout: Rollout{MaxUnavailable: given}}
		if got := spec.MaxUnavailable(10); got != want {
			t.Errorf("%v of 10 hosts is %d, want %d", given, got, want)
		}
	}
}
