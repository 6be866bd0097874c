package podnetwork

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
)

// Level says what a finding asks of people.
type Level int

// The levels. From Pending on, Windows pods would have no working network.
const (
	OK Level = iota
	Warning
	// Pending goes away by itself.
	Pending
	// Fixable has a Fix.
	Fixable
	// Manual is beyond casement network prepare.
	Manual
)

// The checks that findings belong to.
const (
	checkCNI       = "cni"
	checkKubeProxy = "kube-proxy"
	checkCalico    = "calico"
	checkFlannel   = "flannel"
)

// Finding is the outcome of one rule.
type Finding struct {
	Check   string
	Level   Level
	Message string
	Fix     Fix
}

// Fix is a change to the cluster.
type Fix struct {
	Object Object
	// Description says what is set, and Interrupts what running pods notice, if anything.
	Description string
	Interrupts  string
	// Patch is a JSON merge patch. It is empty for a restart.
	Patch string
	// Create makes the object from the patch if it is missing.
	Create bool
	// Restart replaces a DaemonSet's pods.
	Restart bool
}

// Object names an object in the cluster.
type Object struct{ APIVersion, Kind, Namespace, Name string }

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// Findings are in the order in which their fixes must be made.
type Findings []Finding

// AtLeast returns the findings of this level or a graver one.
func (f Findings) AtLeast(level Level) Findings {
	return slices.DeleteFunc(slices.Clone(f), func(found Finding) bool { return found.Level < level })
}

// Only returns the findings of one level.
func (f Findings) Only(level Level) Findings {
	return slices.DeleteFunc(slices.Clone(f), func(found Finding) bool { return found.Level != level })
}

func (f Findings) String() string {
	var messages []string
	for _, found := range f {
		messages = append(messages, found.Message)
	}
	return strings.Join(messages, "; ")
}

func (f *Findings) add(check string, level Level, format string, args ...any) {
	*f = append(*f, Finding{Check: check, Level: level, Message: fmt.Sprintf(format, args...)})
}

func (f *Findings) addFix(check string, fix Fix, format string, args ...any) {
	*f = append(*f, Finding{Check: check, Level: Fixable, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// Check applies every rule for a pool in a mode.
func (s *State) Check(pool string, mode v1alpha1.NetworkMode) Findings {
	var f Findings
	if s.ReadError != "" {
		f.add(checkCNI, Manual, "the cluster's pod network cannot be read: %s", s.ReadError)
		return f
	}
	switch mode {
	case v1alpha1.NetworkCalico:
		f = s.calicoSettings(pool, true)
		s.checkCalicoDaemonSet(&f, pool)
	case v1alpha1.NetworkFlannel:
		f = s.flannelSettings(true)
		if rival := s.find(pool, plugins...); rival != nil {
			f.add(checkCNI, Manual, "DaemonSet %s brings a second network plugin: delete it, or set spec.network.mode to external", rival.Name)
		} else {
			f.add(checkCNI, OK, "Casement runs flanneld and installs the CNI plugins on each host")
		}
	default:
		return append(s.externalDaemonSets(pool), s.Settings(pool, mode)...)
	}
	if rival := s.find(pool, KubeProxy); rival != nil {
		f.add(checkKubeProxy, Manual, "DaemonSet %s brings a second kube-proxy: delete it, or set spec.network.mode to external", rival.Name)
	} else {
		f.add(checkKubeProxy, OK, "Casement runs kube-proxy on each host")
	}
	return f
}

// Settings applies only the rules for Calico's or Flannel's own settings. It finds nothing on any other network.
func (s *State) Settings(pool string, mode v1alpha1.NetworkMode) Findings {
	switch {
	case s.Flannel != nil:
		return s.flannelSettings(mode == v1alpha1.NetworkFlannel)
	case s.Calico != nil:
		return s.calicoSettings(pool, mode == v1alpha1.NetworkCalico)
	}
	return nil
}

func (s *State) externalDaemonSets(pool string) Findings {
	var f Findings
	plugin := s.find(pool, plugins...)
	if plugin == nil {
		f.add(checkCNI, Manual, "no HostProcess DaemonSet looks like a network plugin, and a node is not Ready without one")
	} else {
		f.addDaemonSet(checkCNI, plugin)
	}
	switch proxy := s.find(pool, KubeProxy); {
	case proxy != nil && proxy.LoopbackServer != "":
		f = append(f, s.LoopbackKubeProxy(pool)...)
	case proxy != nil:
		f.addDaemonSet(checkKubeProxy, proxy)
	case plugin != nil && plugin.Program == Antrea:
		f.add(checkKubeProxy, Warning, "there is none for Windows, so Antrea must run with proxyAll")
	default:
		f.add(checkKubeProxy, Manual, "no HostProcess DaemonSet runs kube-proxy, and Windows pods cannot reach Services without it")
	}
	return f
}

// LoopbackKubeProxy finds a kube-proxy that is sent to the local proxy which, with Kubespray, only Linux nodes run.
func (s *State) LoopbackKubeProxy(pool string) Findings {
	var f Findings
	if proxy := s.find(pool, KubeProxy); proxy != nil && proxy.LoopbackServer != "" {
		f.add(checkKubeProxy, Manual, "DaemonSet %s looks for the API server at %s, from ConfigMap kube-proxy, and Windows hosts have none "+
			"there: give it a ConfigMap of its own or, with Calico, delete it", proxy.Name, proxy.LoopbackServer)
	}
	return f
}

func (f *Findings) addDaemonSet(check string, set *DaemonSet) {
	if set.Untolerated != "" {
		f.add(check, Manual, "DaemonSet %s must tolerate %s:NoSchedule to start on a joining node", set.Name, set.Untolerated)
	} else {
		f.add(check, OK, "DaemonSet %s", set.Name)
	}
}

// patch returns a JSON merge patch that sets one field, given by its path.
func patch[T any](value T, path ...string) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only strings, numbers and what was decoded from JSON come here.
	}
	text := string(data)
	for _, field := range slices.Backward(path) {
		text = fmt.Sprintf("{%q:%s}", field, text)
	}
	return text
}
