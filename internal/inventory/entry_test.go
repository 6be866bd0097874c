package inventory

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	testKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	privateKey = string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(testKey, ""))))
	publicKey  = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(testKey.Public())))))
)

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, s string) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(s))
}

func parse(data map[string]string) []Entry { return ParseConfigMap(&corev1.ConfigMap{Data: data}) }

func TestEveryWayOfTypingAnEntryGivesTheCleanResult(t *testing.T) {
	want := v1alpha1.HostSpec{
		Address: "win-1.example.com", User: "Admin", Port: 2222, Pool: "blue", Site: "east",
		NodeName: "node-1", NodeIP: "192.0.2.1", HostKey: publicKey,
	}
	clean := "username=Admin\nport=2222\npool=blue\nsite=east\nnodeName=node-1\nnodeIP=192.0.2.1\nhostKey=" + publicKey
	for name, value := range map[string]string{
		"clean":              clean,
		"CRLF":               strings.ReplaceAll(clean+"\n", "\n", "\r\n"),
		"byte-order mark":    "\ufeff" + clean,
		"blank and # lines":  "# rack 4\n\n" + strings.ReplaceAll(clean, "\n", "\n  \n # port=1\n"),
		"spaces":             " " + strings.ReplaceAll(clean, "=", " \t=\u00a0") + " ",
		"letter case":        strings.NewReplacer("username", "UserName", "nodeIP", "NODEIP", "node-1", "NODE-1.", "blue", "Blue").Replace(clean),
		"quotes":             strings.NewReplacer("Admin", `"Admin"`, "2222", "'2222'", "blue", "“blue”").Replace(clean),
		"quotes round all":   `"` + clean + `"`,
		"quotes round lines": `"` + strings.ReplaceAll(clean, "\n", "\"\n\"") + `"`,
		"trailing comments":  strings.NewReplacer("Admin", `"Admin" #Bo's`, "\n", "  # was port=22\n").Replace(clean) + " #",
		"a repeated field":   clean + "\nport=2222",
		"UTF-16":             utf16(unicode.LittleEndian, unicode.UseBOM, clean),
	} {
		for _, key := range []string{"win-1.example.com", "WIN-1.Example.COM."} {
			for _, cm := range []*corev1.ConfigMap{{Data: map[string]string{key: value}}, {BinaryData: map[string][]byte{key: []byte(value)}}} {
				if got := ParseConfigMap(cm); !reflect.DeepEqual(got, []Entry{{Key: key, Name: want.Address, Spec: want}}) {
					t.Errorf("%s under %s: got %+v", name, key, got)
				}
			}
		}
	}
}

func TestUserNamesAreKeptAsWritten(t *testing.T) {
	for _, user := range []string{"Administrator", `CORP\admin`, `CORP\nick`, `.\local`, "corp/admin", "ops@corp.example", "José Núñez", "Администратор", "O'Brien", "adm#1", "build #2", "a=b", "svc$", "$(reboot) & x"} {
		if e := parse(map[string]string{"192.0.2.1": "username=" + user})[0]; e.Err != nil || e.Spec.User != user {
			t.Errorf("%s: got %q, %v", user, e.Spec.User, e.Err)
		}
	}
}

func TestAUserNameIsReadAsItWasMeant(t *testing.T) {
	for typed, want := range map[string]string{
		"Administrator # rack 4":    "Administrator",
		"O'Brien\t#ops":             "O'Brien",
		`"a # b" # c`:               "a # b",
		"Jose\u0301\u00a0Nu\u0301n": "José Nún",
	} {
		if e := parse(map[string]string{"win": "username=" + typed})[0]; e.Err != nil || e.Spec.User != want {
			t.Errorf("%q: got %q, %v", typed, e.Spec.User, e.Err)
		}
	}
	if got := read(hostHead + "spec: {address: a, user: Jose\u0301\u00a0N}").Hosts; len(got) != 1 || got[0].Spec.User != "José N" {
		t.Errorf("in a WindowsHost: got %+v", got)
	}
}

func TestABadEntryNamesItsCauseAndAffectsNoOther(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct{ key, value, want string }{
		{"win", "", "username is missing"},
		{"win", "port=22", "username is missing"},
		{"win", "username=", "username is empty"},
		{"win", secret, `line 1: there is no "="`},
		{"win", "usernme=" + secret, `unknown field "usernme"`},
		{"win", "username=a\n" + secret + "==", "line 2: unknown field: "},
		{"win", "username=a\npassword=" + secret, "a password is not used"},
		{"win", "username=a password=" + secret, "followed by another field"},
		{"win", `username=a\nport=22`, "followed by another field"},
		{"win", "username=a\nusername=" + secret, "given twice"},
		{"win", `username="` + secret, "stray quotation mark"},
		{"win", "username=a:" + secret, "holds a stray"},
		{"win", "username==a", "holds a stray"},
		{"win", "username=a,\nport=22", "holds a stray"},
		{"win", "username=<name>", "holds the placeholder"},
		{"win", "username= # to do", "username is empty"},
		{"win", `username=CORP\\a`, "more than one backslash"},
		{"win", "username=CORP\tom", "control character"},
		{"win", "username=Jos\xe9", "not UTF-8"},
		{"win", "username=" + strings.Repeat("a", 257), "over 256"},
		{"win", "username=a\nport=0", "port must be a number"},
		{"win", "username=a\nport=65536", "port must be a number"},
		{"win", "username=a\npool=a.b", "pool must be"},
		{"win", "username=a\nsite=" + strings.Repeat("a", 41), "site must be at most 40"},
		{"win", "username=a\nnodeName=a_b", "nodeName must be"},
		{"win", "username=a\nnodeIP=fe80::1%eth0", "nodeIP must be an IP address"},
		{"win", "username=a\nhostKey=" + secret, "hostKey must be a public key"},
		{"win", "username=a\nhostKey=" + privateKey, "holds a private key"},
		{"win", "username=a\n#" + strings.Repeat("x", MaxEntryBytes), "over 8 KiB"},
		{"192.0.2.256", "username=a", "not an IPv4 address"},
		{"192.0.2.010", "username=a", "leading zeros"},
		{"win:22", "username=a", "must not hold a port"},
		{"win..example", "username=a", "neither a DNS name"},
		{"win 1", "username=a", "neither a DNS name"},
	} {
		entries := parse(map[string]string{c.key: c.value, "zz": "username=good"})
		bad, good := entries[0], entries[1]
		message := fmt.Sprint(bad.Err)
		if reason.Of(bad.Err, "") != reason.InvalidEntry || !strings.Contains(message, c.want) || !strings.Contains(message, `"`+c.key+`"`) || strings.Contains(message, secret) {
			t.Errorf("%s: %.40q: got %q, want %q", c.key, c.value, message, c.want)
		}
		if good.Err != nil || good.Spec.User != "good" {
			t.Errorf("%s: %.40q spoiled its neighbour: %+v", c.key, c.value, good)
		}
		checkStorable(t, bad)
	}
}

func TestTwoSpellingsOfAnAddressAreOneEntry(t *testing.T) {
	if got := parse(map[string]string{"win": "username=a", "WIN.": "Username = a"}); len(got) != 1 || got[0].Err != nil || got[0].Spec.User != "a" {
		t.Errorf("entries that agree: got %+v", got)
	}
	for _, other := range []string{"username=b", "typo"} {
		got := parse(map[string]string{"win": "username=a", "WIN.": other})
		if len(got) != 1 || !strings.Contains(fmt.Sprint(got[0].Err), `"WIN." and "win"`) {
			t.Errorf("beside %q: got %+v", other, got)
		}
	}
}

// Stored objects carry these names, so they must never change.
func TestHostNamesAreStable(t *testing.T) {
	for address, want := range map[string]string{
		"Win-1.Example.com.": "win-1.example.com",
		"192.0.2.1":          "192.0.2.1",
		"win_1":              "win-1-dfb346e649128638.addr",
		"2001:DB8:0::1":      "2001-db8-1-5afd19e856d1c18d.addr",
	} {
		if got := HostName(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
	if got := MachineHostName("worker-a"); got != "worker-a.machine" {
		t.Errorf("got %s", got)
	}
}

func TestHostNamesNeverCollide(t *testing.T) {
	long := strings.Repeat("a.", 125)
	var names []string
	for _, address := range []string{"win-1", "win_1", "win__1", "_", "__", "w.machine", "w.addr", HostName("win_1"), long + "_a", long + "_b"} {
		names = append(names, HostName(address))
	}
	for _, machine := range []string{"w", "win-1", long + "a", long + "b", strings.TrimSuffix(MachineHostName(long+"a"), machineSuffix)} {
		names = append(names, MachineHostName(machine))
	}
	seen := map[string]bool{}
	for _, name := range names {
		if faults := validation.IsDNS1123Subdomain(name); seen[name] || len(faults) > 0 {
			t.Errorf("%s: repeated: %t, faults: %v", name, seen[name], faults)
		}
		seen[name] = true
	}
}

func checkStorable(t *testing.T, e Entry) {
	t.Helper()
	host := must(runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.WindowsHost{Spec: e.Spec}))
	if errs := must(hostSchema()).check(host); len(errs) > 0 || len(validation.IsDNS1123Subdomain(e.Name)) > 0 {
		t.Errorf("the API server would refuse %+v: %v", e, errs)
	}
	if e.Spec.User == "" || e.Spec.Pool == "" || e.Spec.Site == "" {
		t.Errorf("a default is missing: %+v", e)
	}
}

func FuzzParseConfigMap(f *testing.F) {
	f.Add("win-1.example.com", "username=Administrator")
	f.Add("WIN_1.", "\ufeffUserName = 'CORP\\é'\r\n# x\r\nport=22\npool=a\nsite=b\nnodeName=c\nnodeIP=::1\nhostKey="+publicKey)
	f.Add("::ffff:192.0.2.1", "\xff\xfeu\x00")
	f.Add("", `"`)
	f.Fuzz(func(t *testing.T, key, value string) {
		e := parse(map[string]string{key: value})[0]
		checkStorable(t, e)
		if e.Err != nil {
			return
		}
		if err := ValidateHost(e.Spec); err != nil {
			t.Errorf("ValidateHost refuses what the parser accepts: %v", err)
		}
		if name := HostName(e.Spec.Address); name != e.Name {
			t.Errorf("the entry is named %s, and its address %s", e.Name, name)
		}
	})
}
