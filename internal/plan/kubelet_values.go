package plan

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"
)

// checkKubeletValues refuses what stops a Windows kubelet. Its own validation is in k8s.io/kubernetes, which is no library.
// A rule that depends on a feature gate's default differs between versions, and is left to the canary.
func checkKubeletValues(c *kubeletconfig.KubeletConfiguration) error {
	return errors.Join(slices.Concat(
		checkKubeletNumbers(c), checkKubeletDurations(c), checkKubeletChoices(c), checkKubeletPairs(c),
		checkKubeletPaths(c), checkLinuxSettings(c), checkKubeletResources(c), checkNeededGates(c),
	)...)
}

// inRange passes an absent value, which the kubelet replaces with its default.
func inRange(field string, value *int32, low, high int32) error {
	switch {
	case value == nil || low <= *value && *value <= high:
		return nil
	case high == math.MaxInt32:
		return fmt.Errorf("%s must be at least %d", field, low)
	}
	return fmt.Errorf("%s must be from %d to %d", field, low, high)
}

func atLeast(field string, value *int32, low int32) error {
	return inRange(field, value, low, math.MaxInt32)
}

func checkKubeletNumbers(c *kubeletconfig.KubeletConfiguration) []error {
	errs := []error{
		atLeast("containerLogMaxFiles", c.ContainerLogMaxFiles, 2),
		atLeast("containerLogMaxWorkers", c.ContainerLogMaxWorkers, 1),
		atLeast("eventBurst", &c.EventBurst, 0),
		atLeast("eventRecordQPS", c.EventRecordQPS, 0),
		atLeast("kubeAPIBurst", &c.KubeAPIBurst, 0),
		atLeast("kubeAPIQPS", c.KubeAPIQPS, 0),
		atLeast("maxOpenFiles", new(int32(cmp.Compare(c.MaxOpenFiles, 0))), 0),
		atLeast("maxParallelImagePulls", c.MaxParallelImagePulls, 1),
		atLeast("maxPods", &c.MaxPods, 0),
		atLeast("nodeLeaseDurationSeconds", &c.NodeLeaseDurationSeconds, 0),
		atLeast("nodeStatusMaxImages", c.NodeStatusMaxImages, -1),
		atLeast("podsPerCore", &c.PodsPerCore, 0),
		atLeast("registryBurst", &c.RegistryBurst, 0),
		atLeast("registryPullQPS", c.RegistryPullQPS, 0),
		inRange("healthzPort", c.HealthzPort, 0, 65535),
		inRange("imageGCHighThresholdPercent", c.ImageGCHighThresholdPercent, 0, 100),
		inRange("imageGCLowThresholdPercent", c.ImageGCLowThresholdPercent, 0, 100),
		inRange("iptablesDropBit", c.IPTablesDropBit, 0, 31),
		inRange("iptablesMasqueradeBit", c.IPTablesMasqueradeBit, 0, 31),
		inRange("oomScoreAdj", c.OOMScoreAdj, -1000, 1000),
		inRange("port", new(cmp.Or(c.Port, KubeletPort)), 1, 65535),
		inRange("readOnlyPort", &c.ReadOnlyPort, 0, 65535),
	}
	if factor := ptr.Deref(c.MemoryThrottlingFactor, 1); factor <= 0 || factor > 1 {
		errs = append(errs, errors.New("memoryThrottlingFactor must be above 0 and at most 1"))
	}
	if _, err := cpuset.Parse(c.ReservedSystemCPUs); err != nil {
		errs = append(errs, errors.New("reservedSystemCPUs must list CPUs, as in 0-1,4"))
	}
	return errs
}

func checkKubeletDurations(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	const unbounded = time.Duration(math.MaxInt64)
	for _, d := range []struct {
		field     string
		value     *metav1.Duration
		low, high time.Duration
	}{
		{"containerLogMonitorInterval", c.ContainerLogMonitorInterval, 3 * time.Second, unbounded},
		{"cpuCFSQuotaPeriod", c.CPUCFSQuotaPeriod, time.Millisecond, time.Second},
		{"crashLoopBackOff.maxContainerRestartPeriod", c.CrashLoopBackOff.MaxContainerRestartPeriod, time.Second, 5 * time.Minute},
		{"imageMaximumGCAge", &c.ImageMaximumGCAge, 0, unbounded},
		{"imageMinimumGCAge", &c.ImageMinimumGCAge, 0, unbounded},
		{"shutdownGracePeriod", unlessZero(c.ShutdownGracePeriod), time.Second, unbounded},
		{"shutdownGracePeriodCriticalPods", unlessZero(c.ShutdownGracePeriodCriticalPods), time.Second, unbounded},
	} {
		switch {
		case d.value == nil:
		case d.value.Duration < d.low:
			errs = append(errs, fmt.Errorf("%s must be at least %s", d.field, d.low))
		case d.value.Duration > d.high:
			errs = append(errs, fmt.Errorf("%s must be at most %s", d.field, d.high))
		}
	}
	return errs
}

func unlessZero(d metav1.Duration) *metav1.Duration {
	if d.Duration == 0 {
		return nil
	}
	return &d
}

// oneOf passes an empty value, which the kubelet replaces with its default.
func oneOf[T ~string](field string, value T, choices ...string) error {
	if value == "" || slices.Contains(choices, string(value)) {
		return nil
	}
	return fmt.Errorf("%s has %.60q, and must have one of %s", field, value, strings.Join(choices, ", "))
}

func checkKubeletChoices(c *kubeletconfig.KubeletConfiguration) []error {
	errs := []error{
		oneOf("authorization.mode", c.Authorization.Mode, "Webhook", "AlwaysAllow"),
		oneOf("configMapAndSecretChangeDetectionStrategy", c.ConfigMapAndSecretChangeDetectionStrategy, "Watch", "Cache", "Get"),
		oneOf("hairpinMode", c.HairpinMode, "promiscuous-bridge", "hairpin-veth", "none"),
		oneOf("imagePullCredentialsVerificationPolicy", c.ImagePullCredentialsVerificationPolicy,
			"NeverVerify", "NeverVerifyPreloadedImages", "NeverVerifyAllowlistedImages", "AlwaysVerify"),
		oneOf("logging.format", c.Logging.Format, "text", "json"),
		oneOf("memoryReservationPolicy", c.MemoryReservationPolicy, "None", "TieredReservation"),
		oneOf("memorySwap.swapBehavior", c.MemorySwap.SwapBehavior, "NoSwap", "LimitedSwap"),
		oneOf("tlsMinVersion", c.TLSMinVersion, "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"),
		oneOf("topologyManagerPolicy", c.TopologyManagerPolicy, "none", "best-effort", "restricted", "single-numa-node"),
		oneOf("topologyManagerScope", c.TopologyManagerScope, "container", "pod"),
	}
	for _, name := range c.TLSCipherSuites {
		// The kubelet also takes the ChaCha20 suites by their older names.
		named := func(s *tls.CipherSuite) bool {
			return s.Name == name || strings.HasSuffix(name, "POLY1305") && s.Name == name+"_SHA256"
		}
		if !slices.ContainsFunc(slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()), named) {
			errs = append(errs, fmt.Errorf("tlsCipherSuites has %.60q, and must have IANA names such as TLS_AES_128_GCM_SHA256", name))
		}
	}
	return errs
}

// checkKubeletPairs compares settings with each other, or with the kubelet's default for one that is absent.
func checkKubeletPairs(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	refuse := func(broken bool, format string, args ...any) {
		if broken {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	low, high := ptr.Deref(c.ImageGCLowThresholdPercent, 80), ptr.Deref(c.ImageGCHighThresholdPercent, 85)
	refuse(low >= high, "imageGCLowThresholdPercent (%d) must be less than imageGCHighThresholdPercent (%d): set both", low, high)
	youngest, oldest := cmp.Or(c.ImageMinimumGCAge.Duration, 2*time.Minute), c.ImageMaximumGCAge.Duration
	refuse(oldest > 0 && oldest <= youngest, "imageMaximumGCAge (%s) must be more than imageMinimumGCAge (%s)", oldest, youngest)
	refuse(ptr.Deref(c.SerializeImagePulls, false) && ptr.Deref(c.MaxParallelImagePulls, 1) > 1,
		"maxParallelImagePulls cannot be above 1 with serializeImagePulls")
	refuse(c.ShutdownGracePeriodCriticalPods.Duration > c.ShutdownGracePeriod.Duration,
		"shutdownGracePeriodCriticalPods must not be more than shutdownGracePeriod")
	refuse(len(c.ShutdownGracePeriodByPodPriority) > 0 && c.ShutdownGracePeriod.Duration > 0,
		"shutdownGracePeriodByPodPriority cannot be used with shutdownGracePeriod")
	refuse(ptr.Deref(c.EnableSystemLogQuery, false) && !ptr.Deref(c.EnableSystemLogHandler, true),
		"enableSystemLogQuery needs enableSystemLogHandler")
	refuse(c.SystemCgroups != "" && c.CgroupRoot == "", "systemCgroups needs cgroupRoot, and Windows has no cgroups: leave it out")
	refuse(c.ReservedSystemCPUs != "" && c.SystemReservedCgroup+c.KubeReservedCgroup != "",
		"reservedSystemCPUs cannot be used with systemReservedCgroup or kubeReservedCgroup")
	refuse(len(c.PreloadedImagesVerificationAllowlist) > 0 && c.ImagePullCredentialsVerificationPolicy != "NeverVerifyAllowlistedImages",
		"preloadedImagesVerificationAllowlist needs the imagePullCredentialsVerificationPolicy NeverVerifyAllowlistedImages")
	refuse(c.RunOnce, "runOnce cannot be used on a node that joins a cluster")
	return errs
}

var fromRoot = regexp.MustCompile(`^([A-Za-z]:)?/`)

func checkKubeletPaths(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	for _, p := range []struct{ field, value string }{
		{"podLogsDir", c.PodLogsDir},
		{"resolvConf", ptr.Deref(c.ResolverConfig, "")},
		{"staticPodPath", c.StaticPodPath},
		{"tlsCertFile", c.TLSCertFile},
		{"tlsPrivateKeyFile", c.TLSPrivateKeyFile},
		{"volumePluginDir", c.VolumePluginDir},
	} {
		if strings.HasPrefix(p.value, "/") && !strings.HasPrefix(p.value, "//") {
			errs = append(errs, fmt.Errorf(`%s is the Linux path %.100q: leave it out, or give a path that starts with a drive, as in C:\`,
				p.field, p.value))
		}
	}
	if strings.HasPrefix(c.ImageServiceEndpoint, "unix:") || strings.HasPrefix(c.ImageServiceEndpoint, "/") {
		errs = append(errs, errors.New("imageServiceEndpoint is a Linux socket: leave it out, or give an npipe:// address"))
	}
	if c.PodLogsDir != "" && !isPlainPath(c.PodLogsDir) {
		errs = append(errs, errors.New(`podLogsDir must be a full path in ASCII with no "..", and no backslash at its end, such as D:\logs`))
	}
	return errs
}

func isPlainPath(windowsPath string) bool {
	p := strings.ReplaceAll(windowsPath, `\`, "/")
	if strings.HasPrefix(p, "//") { // A share.
		p = p[1:]
	}
	isClean := path.Clean(p) == p || p == fromRoot.FindString(p)
	return fromRoot.MatchString(p) && isClean && !strings.ContainsFunc(p, func(r rune) bool { return r > unicode.MaxASCII })
}

func checkLinuxSettings(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	for _, s := range []struct {
		field string
		set   bool
	}{
		{"defaultPodSysctls", len(c.DefaultPodSysctls) > 0},
		{"singleProcessOOMKill", c.SingleProcessOOMKill != nil},
		{"userNamespaces", c.UserNamespaces != nil},
	} {
		if s.set {
			errs = append(errs, fmt.Errorf("%s is for Linux, and a Windows kubelet does not start with it: leave it out", s.field))
		}
	}
	if !startsWithEnforcement(c) {
		errs = append(errs, errors.New("enforceNodeAllocatable needs cgroups, and a Windows kubelet does not start with it: leave it out"))
	}
	return errs
}

// startsWithEnforcement is true for settings that would be valid on Linux, since a Windows kubelet then ignores them.
func startsWithEnforcement(c *kubeletconfig.KubeletConfiguration) bool {
	levels := c.EnforceNodeAllocatable
	if levels == nil {
		levels = []string{"pods"}
	}
	if slices.Equal(levels, []string{"none"}) {
		return true
	}
	usable := map[string]bool{"pods": true, "system-reserved": c.SystemReservedCgroup != "", "kube-reserved": c.KubeReservedCgroup != ""}
	for _, level := range levels {
		level = strings.Replace(level, "-reserved-compressible", "-reserved", 1)
		if !usable[level] || !ptr.Deref(c.CgroupsPerQOS, true) {
			return false
		}
		usable[level] = false // Each may be named once.
	}
	return true
}
