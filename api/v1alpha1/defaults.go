package v1alpha1

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Duration is written as in 90s, 10m or 1h30m.
// It stays text so that one bad value cannot stop a whole list of pools from decoding.
// A bare number passes the schema only so that the rule can refuse it with the right spelling.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:XValidation:rule=`type(self) == string && self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')`,message=`must be a duration in h, m, s or ms with no spaces, such as 90s, 10m or 1h30m; a day is 24h`
type Duration string

// Or returns the duration, or fallback when it is absent or not positive.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d != nil {
		if v, err := time.ParseDuration(string(*d)); err == nil && v > 0 {
			return v
		}
	}
	return fallback
}

// Port is the SSH port of a host in this pool.
func (s *PoolSpec) Port(host HostSpec) int32 { return cmp.Or(host.Port, s.SSHPort, 22) }

// MaxUnavailable is how many of a pool's hosts may be out of service at once.
func (s *PoolSpec) MaxUnavailable(hosts int) int {
	given := ptr.Deref(s.Rollout.MaxUnavailable, intstr.FromInt32(1))
	unquoted := intstr.Parse(given.String())
	n, _ := intstr.GetScaledValueFromIntOrPercent(&unquoted, hosts, false) // The CRD admits nothing that fails.
	return max(n, 1)
}

// MinReady is minReadySeconds or its default.
func (s *PoolSpec) MinReady() time.Duration {
	return time.Duration(ptr.Deref(s.Rollout.MinReadySeconds, 15)) * time.Second
}

// HealthTimeout is rollout.healthTimeout or its default.
func (s *PoolSpec) HealthTimeout() time.Duration { return s.Rollout.HealthTimeout.Or(5 * time.Minute) }

// DrainTimeout is drain.timeout or its default.
func (s *PoolSpec) DrainTimeout() time.Duration { return s.Drain.Timeout.Or(10 * time.Minute) }

// DrainRetryDelay is drain.retryDelay or its default.
func (s *PoolSpec) DrainRetryDelay() time.Duration { return s.Drain.RetryDelay.Or(5 * time.Minute) }

// RebootTimeout is reboot.timeout or its default.
func (s *PoolSpec) RebootTimeout() time.Duration { return s.Reboot.Timeout.Or(90 * time.Minute) }
