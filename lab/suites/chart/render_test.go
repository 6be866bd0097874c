package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/operate"
)

// manifests holds each rendered object under "Kind/name", with "@namespace" added outside the release's.
type manifests map[string][]byte

func template(t *testing.T, namespace string, args ...string) (string, error) {
	return helm(t, os.DevNull, append([]string{"template", "casement", chart, "--kube-version=1.34.0", "--namespace=" + namespace}, args...)...)
}

func render(t *testing.T, namespace string, args ...string) manifests {
	t.Helper()
	text, err := template(t, namespace, args...)
	if err != nil {
		t.Fatal(err)
	}
	all := manifests{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		key := object.Kind + "/" + object.Name
		if object.Namespace != "" && object.Namespace != namespace {
			key += "@" + object.Namespace
		}
		if all[key] != nil {
			t.Errorf("%s is rendered twice", key)
		}
		all[key] = []byte(document)
	}
	return all
}

func decode[T any](t *testing.T, all manifests, key string) (object T) {
	t.Helper()
	if err := yaml.Unmarshal(all[key], &object); err != nil || all[key] == nil {
		t.Fatalf("%s is missing or malformed: %v", key, err)
	}
	return object
}

// poolManifest is what the chart's Job applies.
func poolManifest(t *testing.T, all manifests) []byte {
	t.Helper()
	return []byte(decode[corev1.ConfigMap](t, all, "ConfigMap/casement-default-pool").Data["pool.yaml"])
}

func defaultPool(t *testing.T, all manifests) v1alpha1.WindowsPool {
	t.Helper()
	return decode[v1alpha1.WindowsPool](t, manifests{"the pool": poolManifest(t, all)}, "the pool")
}

func podsOf(t *testing.T, all manifests) map[string]corev1.PodTemplateSpec {
	templates := map[string]corev1.PodTemplateSpec{}
	for key := range all {
		if kind, _, _ := strings.Cut(key, "/"); kind == "Deployment" || kind == "StatefulSet" || kind == "Job" {
			templates[key] = decode[appsv1.Deployment](t, all, key).Spec.Template
		}
	}
	if len(templates) != 7 {
		t.Fatalf("%d kinds of pod, want the four services, NATS and two Jobs", len(templates))
	}
	return templates
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAPoolsPasswordIsNotRenderedWithNoCluster(t *testing.T) {
	for setting, refused := range map[string]bool{
		"proxy.httpProxy=http://me:hunter2@proxy.lab.test":        true,
		"payload.mirror=https://files.lab.test/?sig=hunter2":      true,
		"payload.mirror=https://files.lab.test/?raw&sig=hunter2":  true,
		"payload.mirror=https://files.lab.test/?raw=1&ref=stable": false,
	} {
		text, err := template(t, "casement", "--set=defaultPool.spec."+setting)
		if (err != nil) != refused || strings.Contains(fmt.Sprint(text, err), "hunter2") {
			t.Errorf("%s gave: %v", setting, err)
		}
	}
}

func TestTwoRenderingsAreIdenticalAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	first := must(template(t, "casement", "--values=testdata/everything.yaml"))
	for range 3 {
		equal(t, "a later rendering", must(template(t, "casement", "--values=testdata/everything.yaml")), first)
	}
	if strings.Contains(first, "\nkind: Secret\n") {
		t.Error("the chart renders a Secret")
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"watcher.replica=3":                     "replica",
		"nats.replicas=2":                       "/nats/replicas",
		"sites={Plant.A}":                       "/sites/0",
		"cluster.apiServer=http://api.lab.test": "/cluster/apiServer",
		"nats.external.url=nats://u:p@lab.test": "/nats/external/url",
		"nats.existingSecrets.wacher=mine":      `there is no NATS user "wacher"`,
	} {
		if _, err := template(t, "casement", "--set="+setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", setting, want, err)
		}
	}
}

func TestEveryPodIsConfinedAndTakesTheSharedSettings(t *testing.T) {
	t.Parallel()
	for key, pod := range podsOf(t, render(t, "casement", "--values=testdata/everything.yaml")) {
		s := pod.Spec
		equal(t, key+" node selector", s.NodeSelector, map[string]string{corev1.LabelOSStable: "linux", "role": "infra"})
		equal(t, key+" settings", []string{pod.Labels["team"], pod.Annotations["note"], s.PriorityClassName, s.Tolerations[0].Key, s.ImagePullSecrets[0].Name},
			[]string{"windows", "a: b", "high", "infra", "pull"})
		for _, c := range s.Containers {
			if !strings.HasPrefix(c.Image, "mirror.lab.test:5000/") || !*c.SecurityContext.ReadOnlyRootFilesystem || c.Resources.Limits.Memory().IsZero() {
				t.Errorf("%s: want the mirror, a read-only root and a memory limit: %v", key, c)
			}
		}
	}
}

func TestTheCLICanFindTheWatchersPodsAndPort(t *testing.T) {
	selector, err := labels.Parse(operate.PodSelector)
	if err != nil {
		t.Fatal(err)
	}
	for key, pod := range podsOf(t, render(t, "casement")) {
		hasPort := slices.ContainsFunc(pod.Spec.Containers[0].Ports, func(p corev1.ContainerPort) bool { return p.Name == operate.PortName })
		equal(t, key+" is found", selector.Matches(labels.Set(pod.Labels)) && hasPort, key == "Deployment/casement-watcher")
	}
}

func TestOpenShiftIsRecognisedAndChoosesTheUsers(t *testing.T) {
	t.Parallel()
	all := render(t, "casement", "--api-versions=config.openshift.io/v1", "--values=testdata/everything.yaml")
	for key, pod := range podsOf(t, all) {
		if s := pod.Spec.SecurityContext; s.RunAsUser != nil || s.RunAsGroup != nil || s.FSGroup != nil {
			t.Errorf("%s names a user or group", key)
		}
	}
	payload := defaultPool(t, all).Spec.Payload
	equal(t, "the pool's payload", payload, v1alpha1.Payload{WMCO: "file:///wmco/0123456789ab", Mirror: "file:///payload/"})
	equal(t, "WMCO images copied", len(podsOf(t, all)["Deployment/casement-configurator"].Spec.InitContainers), 2)
	equal(t, "who reads OpenShift's settings", decode[rbacv1.RoleBinding](t, all, "RoleBinding/casement-openshift@openshift-config").Subjects[0].Name, "casement-watcher")
	for _, kind := range []string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding"} {
		object := decode[metav1.PartialObjectMetadata](t, all, kind+"/casement-cloud-node-manager")
		equal(t, "an uninstall's way with the hosts' "+kind, object.Annotations["helm.sh/resource-policy"], "keep")
	}
	sameRules(t, all, "openshift-rules")
}

func TestOnOpenShiftTheExporterServesTheCertificateThatPrometheusExpects(t *testing.T) {
	t.Parallel()
	args := []string{"--api-versions=config.openshift.io/v1", "--values=testdata/everything.yaml"}
	all := render(t, "windows", args...)
	service := decode[corev1.Service](t, all, "Service/casement-windows-exporter")
	equal(t, "the pool's exporter", defaultPool(t, all).Spec.Exporter,
		&v1alpha1.Exporter{TLSSecret: service.Annotations["service.beta.openshift.io/serving-cert-secret-name"]})
	monitor := decode[struct {
		Spec struct {
			Endpoints []struct{ TLSConfig struct{ ServerName string } }
		}
	}](t, all, "ServiceMonitor/casement-windows-exporter")
	equal(t, "the name that Prometheus verifies", monitor.Spec.Endpoints[0].TLSConfig.ServerName, service.Name+".windows.svc")
	equal(t, "who may find the services", decode[rbacv1.RoleBinding](t, all, "RoleBinding/casement-prometheus").Subjects[0].Name, "prometheus-k8s")

	for _, off := range []string{"openshift.exporter=false", "openshift.enabled=false"} {
		all := render(t, "windows", append(args, "--set="+off)...)
		if defaultPool(t, all).Spec.Exporter != nil || all["Service/"+service.Name] != nil {
			t.Errorf("%s leaves the exporter on", off)
		}
	}
}

func sameRules(t *testing.T, all manifests, name string) {
	t.Helper()
	rule := decode[struct{ Spec json.RawMessage }](t, all, "PrometheusRule/casement-"+name)
	const label = `"namespace":"casement",`
	got, want := string(rule.Spec), string(must(yaml.YAMLToJSON(must(os.ReadFile(chart+"/files/"+name+".yaml")))))
	equal(t, name, strings.ReplaceAll(got, label, ""), want)
	equal(t, name+" with the namespace's label", strings.Count(got, label), strings.Count(want, `"alert":`))
}

func TestMonitoringCarriesThePlainFilesAndNamesTheNamespaceInEachAlert(t *testing.T) {
	t.Parallel()
	all := render(t, "casement", "--values=testdata/everything.yaml")
	sameRules(t, all, "alerts")
	equal(t, "the dashboard", decode[corev1.ConfigMap](t, all, "ConfigMap/casement-dashboard").Data["casement.json"], string(must(os.ReadFile(chart+"/files/dashboard.json"))))
	monitor := decode[struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}](t, all, "ServiceMonitor/casement")
	equal(t, "the ServiceMonitor's label", monitor.Metadata.Labels["release"], "prometheus")
	for _, name := range binaries[1:] {
		service := decode[corev1.Service](t, all, "Service/"+name)
		equal(t, name+"'s port", service.Spec.Ports[0].Name, monitor.Spec.Endpoints[0].Port)
		for label, value := range monitor.Spec.Selector.MatchLabels {
			equal(t, name+"'s label", service.Labels[label], value)
		}
	}
}

func TestThePayloadVolumeIsMountedWhereTheMirrorPoints(t *testing.T) {
	t.Parallel()
	pod := podsOf(t, render(t, "casement", "--values=testdata/everything.yaml"))["Deployment/casement-configurator"].Spec
	mounted := slices.ContainsFunc(pod.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == "payload" && m.MountPath == "/payload" })
	if !mounted || !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "payload" && v.PersistentVolumeClaim.ClaimName == "files" }) {
		t.Errorf("the claim is not at /payload: %v", pod)
	}
}

func TestNATSAdmitsOutsidersOnlyWhenThereAreSites(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string][]string{"sites=null": nil, "sites={a}": {"everybody"}, "sites={a},networkPolicy.sitesFrom[0].ipBlock.cidr=192.0.2.0/24": {"192.0.2.0/24"}} {
		var outsiders []string
		for _, rule := range decode[networkingv1.NetworkPolicy](t, render(t, "casement", "--set="+setting), "NetworkPolicy/casement-nats").Spec.Ingress {
			if len(rule.From) == 0 {
				outsiders = append(outsiders, "everybody")
			} else if block := rule.From[0].IPBlock; block != nil {
				outsiders = append(outsiders, block.CIDR)
			}
		}
		equal(t, setting, outsiders, want)
	}
}

func TestInANamespaceThatRolesAlsoNameTheRulesAreJoined(t *testing.T) {
	t.Parallel()
	rules := decode[rbacv1.Role](t, render(t, "kube-system"), "Role/casement-watcher").Rules
	for _, name := range []string{"casement-join", "kubelet-config"} {
		if !slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.ResourceNames, name) }) {
			t.Errorf("no rule names %s", name)
		}
	}
}
