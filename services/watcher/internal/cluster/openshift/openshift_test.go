package openshift

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestTheCloudConfigIsReadFromIgnition(t *testing.T) {
	zip := func(content string) string {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write([]byte(content))
		_ = w.Close()
		return `"compression": "gzip", "source": "data:;base64,` + base64.StdEncoding.EncodeToString(zipped.Bytes()) + `"`
	}
	const unit = "[Service]\nExecStartPre=/bin/x --cloud-provider=wrong\n" +
		"ExecStart=/usr/bin/kubelet \\\n  --cloud-provider=external \\\n  --cloud-config=/etc/cloud.conf\n"
	for name, c := range map[string]struct{ path, contents, want, fault string }{
		"escaped":    {path: "/etc/cloud.conf", contents: `"source": "data:,%5BGlobal%5D%20a+b"`, want: "[Global] a+b"},
		"compressed": {path: "/etc/cloud.conf", contents: zip("[Global]"), want: "[Global]"},
		"too large":  {path: "/etc/cloud.conf", contents: zip(strings.Repeat("x", maxWorkerFile+1)), fault: "over 32 KiB"},
		"remote":     {path: "/etc/cloud.conf", contents: `"source": "https://elsewhere.test/a,b"`, fault: "not a data URL"},
		"missing":    {path: "/etc/other.conf", contents: `"source": "data:,x"`, fault: "/etc/cloud.conf, which is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			cloud, err := readIgnition(fmt.Appendf(nil, `{"ignition": {"version": "3.5.0"},
				"systemd": {"units": [{"name": "kubelet.service", "contents": %q}]},
				"storage": {"files": [{"path": %q, "contents": {%s}}]}}`, unit, c.path, c.contents))
			if c.fault != "" {
				if err == nil || !strings.Contains(err.Error(), c.fault) {
					t.Errorf("got %v, want an error with %q", err, c.fault)
				}
			} else if err != nil || cloud.CloudProvider != "external" || cloud.CloudConfig != c.want {
				t.Errorf("got provider %q, config %q and error %v", cloud.CloudProvider, cloud.CloudConfig, err)
			}
		})
	}
}
