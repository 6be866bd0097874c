package plan

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

const someDigest = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"

func inlineFile(path, content string) v1alpha1.HostFile {
	return v1alpha1.HostFile{Path: path, Content: &content}
}

func registryValue(key string, kind v1alpha1.RegistryType, value v1alpha1.RegistryData) v1alpha1.RegistryValue {
	return v1alpha1.RegistryValue{Key: key, Name: "N", Type: kind, Value: &value}
}

func planHost(t *testing.T, host v1alpha1.HostSettings, sources FileSources) Contents {
	t.Helper()
	spec := v1alpha1.PoolSpec{Host: host}
	in, err := NewInputs(spec, Cluster{}, "v1.34.3")
	if err != nil {
		t.Fatal(err)
	}
	in.SetHostSettings(host, sources)
	r, err := Resolve(in)
	live, liveErr := NewLive(spec, Cluster{}, Secrets{Files: sources})
	if invalid := Validate(spec); err != nil || liveErr != nil || invalid != nil {
		t.Fatal(err, liveErr, invalid)
	}
	return Contents{Revision: r.WithContents(in.Contents()), Live: live}
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestPathsThatAFileMayNotHave(t *testing.T) {
	for want, paths := range map[string][]string{
		"not a full path": {``, `app.json`, `\app.json`, `C:app.json`, `\\server\share\a`, `\\?\C:\a`, `\\.\pipe\a`, `%ProgramData%\a`, ` C:\a`},
		"is relative":     {`C:\a\..\ProgramData\Casement\state.json`, `C:\.\a`},
		"is a device":     {`C:\NUL`, `C:\a\con.txt`, `C:\com1\a`, `C:\LPT¹`, `C:\aux .log`, `C:\CONOUT$`},
		"does not allow":  {`C:\a:stream`, `C:\a.`, `C:\a \b`, `C:\a*`},
		"short name":      {`C:\PROGRA~3\Casement\state.json`},
		"has a variable":  {`C:\Users\%USERNAME%\a`},
		"a directory":     {`C:\`, `C:\a/`},
		"single quotes":   {"C:\temp\\a"},
		"Casement's own": {
			`c:/programdata//CASEMENT/config/a`, `C:\var\lib\kubelet\pki\a`, `C:\var\log\a`, `C:\var`, `D:\k8s\containerd\a`, `C:\a.casement-new`,
			`C:\ProgramData\ssh\administrators_authorized_keys`, `C:\Users\All Users\Casement\a`,
		},
	} {
		for _, path := range paths {
			host := v1alpha1.HostSettings{DataRoot: `D:\k8s`, Files: []v1alpha1.HostFile{inlineFile(path, "")}}
			t.Run(path, func(t *testing.T) { wantFault(t, Validate(v1alpha1.PoolSpec{Host: host}), want) })
		}
	}
	var allowed v1alpha1.HostSettings
	for _, path := range []string{
		`C:\ProgramData\Casement2\a`, `C:\console.log`, `C:\a~b`, `C:\etc\cni\net.d\10-own.conf`, `D:\José 100%\a`,
	} {
		allowed.Files = append(allowed.Files, inlineFile(path, ""))
	}
	c := planHost(t, allowed, nil)
	if err := c.Revision.CheckHostSettings(allowed, c.Live); err != nil {
		t.Error(err)
	}
}

func TestOtherFaultsInHostSettings(t *testing.T) {
	const key = `HKLM\SOFTWARE\Contoso`
	files := func(all ...v1alpha1.HostFile) v1alpha1.HostSettings { return v1alpha1.HostSettings{Files: all} }
	values := func(all ...v1alpha1.RegistryValue) v1alpha1.HostSettings {
		return v1alpha1.HostSettings{RegistryValues: all}
	}
	long := registryValue(key, "String", v1alpha1.RegistryData(strings.Repeat("x", maxRevisionBytes)))
	for want, host := range map[string]v1alpha1.HostSettings{
		`files[1]: the path C:\A is listed twice`: files(inlineFile(`C:\a`, ""), inlineFile(`c:/A`, "")),
		"cannot both be files":                    files(inlineFile(`C:\a\b`, ""), inlineFile(`C:\a`, "")),
		`512 KiB for those that have no url; the largest is C:\b`: files(
			inlineFile(`C:\a`, "x"), inlineFile(`C:\b`, strings.Repeat("x", maxFileBytes))),
		"must start with https://":        files(v1alpha1.HostFile{Path: `C:\a`, URL: "file:///keys/private-key.pem", SHA256: someDigest}),
		"has credentials":                 files(v1alpha1.HostFile{Path: `C:\a`, URL: "https://a.test/a?sig=1", SHA256: someDigest}),
		`must be below HKLM\SOFTWARE`:     values(registryValue(`HKCU\Software\A`, "String", "")),
		"own services":                    values(registryValue(`HKLM\SYSTEM\CurrentControlSet\Services\Kubelet`, "DWord", "1")),
		"from 0 to 4294967295":            values(registryValue(key, "DWord", "4294967296")),
		`"-1" must be a number`:           values(registryValue(key, "QWord", "-1")),
		`"00000010" must be a number`:     values(registryValue(key, "DWord", "00000010")),
		"pairs of hexadecimal digits":     values(registryValue(key, "Binary", "1,2")),
		"cannot hold an empty string":     values(v1alpha1.RegistryValue{Key: key, Type: "MultiString", Values: []string{"a", ""}}),
		"N is listed twice":               values(registryValue(key, "DWord", "1"), registryValue(`hklm:\software\contoso\`, "String", "")),
		"shorten host.registryValues":     values(long),
		`"IIS-WebServer, IIS" is not one`: {Features: []string{"IIS-WebServer, IIS"}},
	} {
		t.Run(want, func(t *testing.T) { wantFault(t, Validate(v1alpha1.PoolSpec{Host: host}), want) })
	}
}

func TestWhatOnlyTheRevisionShowsToBeCasementsIsRefused(t *testing.T) {
	r := &Revision{Overlay: &Overlay{Templates: []File{{Path: `C:\etc\cni\net.d\10-flannel.conf`}}}, Services: []Service{{Name: "kube-proxy"}}}
	err := r.CheckHostSettings(v1alpha1.HostSettings{
		Files:          []v1alpha1.HostFile{inlineFile(`c:/etc/cni/net.d/10-flannel.conf`, "")},
		RegistryValues: []v1alpha1.RegistryValue{registryValue(`HKLM\SYSTEM\CurrentControlSet\Services\kube-proxy`, "DWord", "1")},
	}, &Live{RootCertificates: [][]byte{make([]byte, maxLive+1)}})
	for _, want := range []string{"files[0]", "registryValues[0]", "the limit is 832 KiB"} {
		wantFault(t, err, want)
	}
}

func TestRegistryValuesAreSentAsWindowsStoresThem(t *testing.T) {
	const key = `Computer\HKEY_LOCAL_MACHINE\Software\Contoso`
	for _, c := range []struct {
		given v1alpha1.RegistryValue
		kind  uint32
		data  string
	}{
		{registryValue(key, "String", "é😀"), 1, "e9003dd800de0000"},
		{registryValue(key, "ExpandString", ""), 2, "0000"},
		{registryValue(key, "Binary", "hex:01,FF,\\\r\n  0a 0b0c"), 3, "01ff0a0b0c"},
		{registryValue(key, "DWord", "0xFFFFFFFE"), 4, "feffffff"},
		{v1alpha1.RegistryValue{Key: key, Type: "MultiString", Values: []string{"a", "b"}}, 7, "61000000620000000000"},
		{v1alpha1.RegistryValue{Key: key, Type: "MultiString"}, 7, "0000"},
		{registryValue(key, "QWord", "4294967296"), 11, "0000000001000000"},
	} {
		r := planHost(t, v1alpha1.HostSettings{RegistryValues: []v1alpha1.RegistryValue{c.given}}, nil).Revision
		got := Render(r, nil, Host{}).GetHostSettings().GetRegistryValues()[0]
		if got.GetKey() != `SOFTWARE\Contoso` || got.GetType() != c.kind || hex.EncodeToString(got.GetData()) != c.data {
			t.Errorf("a %s is sent as %v, want %s", c.given.Type, got, c.data)
		}
	}
}

func TestOnlyARealChangeThatIsNotLiveMakesARevision(t *testing.T) {
	base := func() v1alpha1.HostSettings {
		return v1alpha1.HostSettings{
			Files:          []v1alpha1.HostFile{inlineFile(`C:\a`, "a"), {Path: `C:\b`, URL: "https://a.test/b.zip", SHA256: someDigest}},
			RegistryValues: []v1alpha1.RegistryValue{registryValue(`HKLM\SOFTWARE\A`, "DWord", "16")},
		}
	}
	was := planHost(t, base(), nil)
	for name, c := range map[string]struct {
		edit           func(*v1alpha1.HostSettings)
		revision, live bool
	}{
		"other spellings": {edit: func(h *v1alpha1.HostSettings) {
			h.Files[0].Path, h.Files[1].SHA256, h.Features = "c:/a", strings.ToUpper(someDigest), []string{"containers"}
			h.RegistryValues[0] = registryValue(`HKLM:\Software\A\`, "DWord", "0x10")
			slices.Reverse(h.Files)
		}},
		"content":   {edit: func(h *v1alpha1.HostSettings) { h.Files[0] = inlineFile(`C:\a`, "a\n") }, revision: true},
		"a value":   {edit: func(h *v1alpha1.HostSettings) { h.RegistryValues[0].Type = "QWord" }, revision: true},
		"a feature": {edit: func(h *v1alpha1.HostSettings) { h.Features = []string{"IIS-WebServer"} }, revision: true},
		"a live file and value": {live: true, edit: func(h *v1alpha1.HostSettings) {
			h.Files = append(h.Files, v1alpha1.HostFile{Path: `C:\c`, URL: "https://a.test/c", SHA256: someDigest, Live: true})
			h.RegistryValues = append(h.RegistryValues, v1alpha1.RegistryValue{Key: `HKLM\SOFTWARE\B`, Type: "MultiString", Live: true})
		}},
	} {
		host := base()
		c.edit(&host)
		is := planHost(t, host, nil)
		revision, live := is.Revision.Name != was.Revision.Name, is.Live.Hash("") != was.Live.Hash("")
		if diff := Diff(was, is); revision != c.revision || live != c.live || (diff != "") != (revision || live) {
			t.Errorf("%s: new revision %t, new live part %t, diff %q", name, revision, live, diff)
		}
	}
}

func TestASecretsValueReachesOnlyTheHost(t *testing.T) {
	for _, live := range []bool{false, true} {
		host := v1alpha1.HostSettings{Files: []v1alpha1.HostFile{{Path: `C:\k`, SecretKeyRef: &v1alpha1.FileSource{}, Live: live}}}
		with := func(content, salt string) Contents {
			return planHost(t, host, FileSources{`C:\k`: {Content: []byte(content), Salt: salt}})
		}
		was, is, guess := with("hunter1", "uid"), with("hunter2", "uid"), with("hunter2", "")
		stored, _ := json.Marshal(is.Revision)
		diffs := Diff(Contents{}, is) + Diff(was, is)
		if strings.Contains(diffs+string(stored), "hunter") || strings.Contains(diffs, sha256Of([]byte("hunter2"))) ||
			!strings.Contains(diffs, "only a masked value changes") {
			t.Errorf("live %t: the diffs are\n%s", live, diffs)
		}
		if is.Revision.Name+is.Live.Hash("") == guess.Revision.Name+guess.Live.Hash("") {
			t.Errorf("live %t: a viewer could confirm a guess", live)
		}
		p := Render(is.Revision, is.Live, Host{})
		sent := slices.Concat(p.GetHostSettings().GetFiles(), p.GetLive().GetHostSettings().GetFiles())
		if len(sent) != 1 || string(sent[0].GetContent()) != "hunter2" || !sent[0].GetSecret() {
			t.Errorf("live %t: the host gets %v", live, sent)
		}
	}
}

func TestADiffShowsTextAndOnlyTheDigestOfOtherBytes(t *testing.T) {
	diff := Diff(planHost(t, v1alpha1.HostSettings{}, nil), planHost(t, v1alpha1.HostSettings{
		Files:          []v1alpha1.HostFile{inlineFile(`C:\text`, "level=2\n"), inlineFile(`C:\binary`, "\x1b[2J")},
		RegistryValues: []v1alpha1.RegistryValue{registryValue(`HKLM\SOFTWARE\A`, "DWord", "0x10")},
		Features:       []string{"IIS-WebServer"},
	}, nil))
	for _, want := range []string{
		`+++ file C:\text`, "+level=2", "+sha256 " + sha256Of([]byte("\x1b[2J")), `+++ registry HKLM\SOFTWARE\A N`, "+value 16",
		"+feature IIS-WebServer",
	} {
		if !strings.Contains(diff, want) || strings.Contains(diff, "\x1b") {
			t.Errorf("want %q in %q", want, diff)
		}
	}
}
