package podnetwork

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

type edit func(*State)

func cluster(edits ...edit) *State {
	s := &State{APIServer: "https://api.test:6443", ServiceCIDRs: []string{"198.18.0.0/16"}}
	for _, e := range edits {
		e(s)
	}
	return s
}

func withFlannel(backend string) edit {
	return func(s *State) {
		s.Flannel = &Flannel{NetConf: `{"Network":"198.19.0.0/16","Backend":{` + backend + `}}`}
	}
}

var preparedFlannel = withFlannel(`"Type":"vxlan","VNI":4096,"Port":4789`)

func calico(spec string, pool IPPool) edit {
	return func(s *State) {
		pool.CIDR = "198.19.0.0/16"
		s.Calico = &Calico{Installation: new(Installation), IPPools: []IPPool{pool}, HasEndpoint: true, StrictAffinity: true}
		if err := json.Unmarshal([]byte(spec), s.Calico.Installation); err != nil {
			panic(err)
		}
	}
}

func windowsCalico(bgp, encapsulation string, pool IPPool) edit {
	return calico(`{"serviceCIDRs":["198.18.0.0/16"],"calicoNetwork":{"windowsDataplane":"HNS","bgp":"`+bgp+
		`","ipPools":[{"cidr":"198.19.0.0/16","encapsulation":"`+encapsulation+`"}]}}`, pool)
}

var preparedCalico = windowsCalico("Disabled", "VXLAN", IPPool{VXLANMode: "Always"})

func stockCalico(s *State) {
	calico(`{"calicoNetwork":{"ipPools":[{"cidr":"198.19.0.0/16","encapsulation":"VXLANCrossSubnet","blockSize":26}]}}`,
		IPPool{VXLANMode: "CrossSubnet"})(s)
	s.Calico.HasEndpoint, s.Calico.StrictAffinity = false, false
}

func daemonSet(name, image string, edits ...func(*corev1.PodSpec)) edit {
	set := appsv1.DaemonSet{}
	set.Name = name
	pod := &set.Spec.Template.Spec
	pod.SecurityContext = &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}}
	pod.Containers = []corev1.Container{{Image: image}}
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for _, e := range edits {
		e(pod)
	}
	return func(s *State) { s.Windows = append(s.Windows, WindowsDaemonSets([]appsv1.DaemonSet{set})...) }
}

var (
	calicoWindows = daemonSet("calico-node-windows", "calico/node-windows")
	calicoWithBGP = daemonSet("calico-node-windows", "calico/node-windows", func(p *corev1.PodSpec) {
		p.Containers[0].Env = []corev1.EnvVar{{Name: "CALICO_NETWORKING_BACKEND", Value: "windows-bgp"}}
	})
	kubeProxy = daemonSet("proxy", "sigwindowstools/kube-proxy:v1.34.3-calico-hostprocess")
)

func forPool(name string) func(*corev1.PodSpec) {
	return func(p *corev1.PodSpec) { p.NodeSelector = map[string]string{v1alpha1.NodeLabelPool: name} }
}

func TestANewPoolGetsTheModeThatItsClusterHas(t *testing.T) {
	onLinux := func(p *corev1.PodSpec) { p.SecurityContext = nil }
	for name, c := range map[string]struct {
		state *State
		want  v1alpha1.NetworkMode
	}{
		"an unknown network":           {cluster(), "external"},
		"stock Flannel":                {cluster(withFlannel(`"Type":"vxlan"`)), "flannel"},
		"stock Calico":                 {cluster(stockCalico), "calico"},
		"Calico with no kube-proxy":    {cluster(preparedCalico, calicoWindows), "calico"},
		"Calico with a kube-proxy":     {cluster(preparedCalico, calicoWindows, kubeProxy), "external"},
		"Flannel's Windows DaemonSet":  {cluster(preparedFlannel, daemonSet("kube-flannel-windows", "x")), "external"},
		"Calico's policy over Flannel": {cluster(preparedFlannel, preparedCalico), "external"},
		"Antrea":                       {cluster(daemonSet("antrea-agent-windows", "x")), "external"},
		"Linux's kube-proxy":           {cluster(preparedFlannel, daemonSet("kube-proxy", "x", onLinux)), "flannel"},
		"an unrelated DaemonSet":       {cluster(preparedFlannel, daemonSet("exporter", "x")), "flannel"},
		"another pool's kube-proxy":    {cluster(preparedCalico, daemonSet("kube-proxy", "x", forPool("red"))), "calico"},
		"this pool's kube-proxy":       {cluster(preparedCalico, daemonSet("kube-proxy", "x", forPool("blue"))), "external"},
	} {
		if got := c.state.Mode("blue"); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestEachRuleNamesItsSettingAndWhoMustAct(t *testing.T) {
	oldVNI := func(s *State) { s.Flannel.NodeByVNI = map[uint32]string{1: "linux-1", 4096: "linux-2"} }
	for name, c := range map[string]struct {
		state *State
		mode  v1alpha1.NetworkMode
		level Level
		// words has one entry for each finding above OK.
		words []string
	}{
		"prepared Flannel": {cluster(preparedFlannel), "flannel", OK, nil},
		"stock Flannel":    {cluster(withFlannel(`"Type":"vxlan"`)), "flannel", Fixable, []string{"VNI 1 and Backend.Port 8472", "restart"}},
		"Linux's port":     {cluster(withFlannel(`"Type":"vxlan","VNI":5000`)), "flannel", Fixable, []string{"Port 8472", "restart"}},
		"no restart yet":   {cluster(preparedFlannel, oldVNI), "flannel", Fixable, []string{"linux-1 has not restarted"}},
		"a restart under way": {
			cluster(preparedFlannel, oldVNI, func(s *State) { s.Flannel.Restarting = true }), "flannel", Pending, []string{"still restarting"},
		},
		"host-gw": {cluster(withFlannel(`"Type":"host-gw"`)), "flannel", Manual, []string{"host-gw"}},
		"direct routing": {
			cluster(withFlannel(`"Type":"vxlan","VNI":4096,"Port":4789,"directRouting":true`)), "flannel", Manual, []string{"Direct"},
		},
		"broken JSON":   {cluster(withFlannel(`"`)), "flannel", Manual, []string{"no usable net-conf.json"}},
		"no pod ranges": {cluster(preparedFlannel, func(s *State) { s.Flannel.NoPodCIDRs = true }), "flannel", Manual, []string{"podCIDR"}},
		"no Service range": {
			cluster(preparedFlannel, func(s *State) { s.ServiceCIDRs = nil }), "flannel", Manual, []string{"ServiceCIDR"},
		},
		"no Flannel":      {cluster(), "flannel", Manual, []string{"no DaemonSet runs Flannel"}},
		"a second plugin": {cluster(preparedFlannel, calicoWindows), "flannel", Manual, []string{"second network plugin"}},

		"prepared Calico": {cluster(preparedCalico, calicoWindows), "calico", OK, nil},
		"stock Calico": {cluster(stockCalico), "calico", Fixable, []string{
			"strictAffinity", "kubernetes-services-endpoint", "serviceCIDRs", "windowsDataplane", "not VXLANCrossSubnet", "bgp", "vxlanMode",
		}},
		"a slow operator":     {cluster(preparedCalico), "calico", Pending, []string{"calico-node-windows"}},
		"an outdated backend": {cluster(preparedCalico, calicoWithBGP), "calico", Pending, []string{"from BGP to VXLAN"}},
		"a second kube-proxy": {cluster(preparedCalico, calicoWindows, kubeProxy), "calico", Manual, []string{"second kube-proxy"}},
		"no operator":         {cluster(preparedCalico, func(s *State) { s.Calico.Installation = nil }), "calico", Manual, []string{"operator"}},
		"IP-in-IP": {
			cluster(windowsCalico("Disabled", "VXLAN", IPPool{IPIPMode: "Always"}), calicoWindows), "calico", Fixable, []string{"IP-in-IP"},
		},
		"IPv6 routed by BGP": {
			cluster(windowsCalico("Enabled", "VXLAN", IPPool{VXLANMode: "Always"}), func(s *State) {
				s.Calico.IPPools = append(s.Calico.IPPools, IPPool{CIDR: "2001:db8::/64"})
			}), "calico", Manual, []string{"routes from BGP"},
		},

		"VXLAN with BGP left on": {
			cluster(windowsCalico("Enabled", "VXLAN", IPPool{VXLANMode: "Always"}), calicoWithBGP, kubeProxy), "external", Fixable, []string{"bgp"},
		},
		"BGP with no encapsulation": {
			cluster(windowsCalico("Enabled", "None", IPPool{}), calicoWithBGP, kubeProxy), "external", Warning, []string{"Remote Access"},
		},
		"no DaemonSets": {cluster(), "external", Manual, []string{"network plugin", "runs kube-proxy"}},
		"Antrea":        {cluster(daemonSet("antrea-agent-windows", "x")), "external", Warning, []string{"proxyAll"}},
		"no tolerations": {
			cluster(daemonSet("cni", "x", func(p *corev1.PodSpec) { p.Tolerations = nil }), kubeProxy),
			"external", Manual, []string{"must tolerate"},
		},
	} {
		got := c.state.Check("blue", c.mode).AtLeast(Warning)
		if !slices.EqualFunc(got, c.words, func(f Finding, word string) bool { return f.Level == c.level && strings.Contains(f.Message, word) }) {
			t.Errorf("%s: got %+v, want level %d and %q", name, got, c.level, c.words)
		}
	}
}

// casement network prepare goes on only if a second reading gives the fixes that it showed.
func TestTheSameSettingsGiveTheSameFixes(t *testing.T) {
	for _, s := range []*State{cluster(withFlannel(`"Type":"vxlan","MTU":1400`)), cluster(stockCalico)} {
		first := s.Settings("", s.Mode(""))
		for range 50 {
			if again := s.Settings("", s.Mode("")); !slices.Equal(first, again) {
				t.Fatalf("got %+v, then %+v", first, again)
			}
		}
	}
}

func TestAFixKeepsTheSettingsThatItIsNotAbout(t *testing.T) {
	s := cluster(withFlannel(`"Type":"vxlan","VNI":5000,"MTU":1400`))
	var patch struct{ Data map[string]string }
	if err := json.Unmarshal([]byte(s.Settings("", "flannel")[0].Fix.Patch), &patch); err != nil {
		t.Fatal(err)
	}
	s.Flannel.NetConf = patch.Data[FlannelConfigKey]
	settings, _ := s.FlannelSettings()
	if left := s.Check("", "flannel").AtLeast(Warning); len(left) > 0 || settings.VNI != 5000 || !strings.Contains(s.Flannel.NetConf, "1400") {
		t.Errorf("the config became %s, with the findings %q", s.Flannel.NetConf, left)
	}

	const want = `{"spec":{"calicoNetwork":{"ipPools":[{"blockSize":26,"cidr":"198.19.0.0/16","encapsulation":"VXLAN"}]}}}`
	if fixes := cluster(stockCalico).Settings("", "calico"); !slices.ContainsFunc(fixes, func(f Finding) bool { return f.Fix.Patch == want }) {
		t.Errorf("no patch is %s: %+v", want, fixes)
	}
}
