package plan

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const containerdService = "containerd"

// containerdV2 is the config of containerd 1.x. Later releases still read it.
const containerdV2 = `version = 2
root = %[1]s
state = %[2]s%[9]s

[grpc]
address = %[3]s

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %[4]s
image_pull_progress_timeout = "30m"

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = %[5]s

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = %[6]s
conf_dir = %[7]s

[plugins."io.containerd.internal.v1.opt"]
path = %[8]s
`

// containerdV3 needs 2.1, which added bin_dirs.
const containerdV3 = `version = 3
root = %[1]s
state = %[2]s%[9]s

[grpc]
address = %[3]s

[plugins."io.containerd.cri.v1.images"]
image_pull_progress_timeout = "30m"

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = %[4]s

[plugins."io.containerd.cri.v1.images".registry]
config_path = %[5]s

[plugins."io.containerd.cri.v1.runtime".cni]
bin_dirs = [%[6]s]
conf_dir = %[7]s

[plugins."io.containerd.internal.v1.opt"]
path = %[8]s
`

func addContainerd(r *Revision, in Inputs, dirs layout) error {
	download := containerdRelease.download(in.Payload.Containerd, containerdVersion, in.Payload.Mirror)
	format := containerdV2
	if v, err := version.ParseGeneric(download.Version); err == nil && v.AtLeast(version.MajorMinor(2, 1)) {
		format = containerdV3
	}
	// containerd looks for its shim on the PATH first.
	dir := r.addComponent(dirs, containerdService, download, "containerd.exe", "containerd-shim-runhcs-v1.exe")
	env := append(in.proxyEnv(), "PATH="+dir)
	tempSetting := ""
	if needsOwnTemp(in.Host) {
		temp := dirs.containerd + `\tmp`
		tempSetting = "\ntemp = " + tomlString(temp)
		// For that setting 1.7 sets only TEMP and TMP, which Windows passes over in a process of SYSTEM's.
		env = append(env, "SystemTemp="+temp)
	}
	config := fmt.Sprintf(format,
		tomlString(dirs.containerd+`\root`), tomlString(dirs.containerd+`\state`), tomlString(criPipe),
		tomlString(cmp.Or(in.Payload.PauseImage, pauseImage)), tomlString(registriesDir),
		tomlString(cmp.Or(dirs.cniBin, cniBinDir)), tomlString(cmp.Or(dirs.cniConf, cniConfDir)),
		// containerd puts this directory on its PATH, and its default does not follow root into a restricted place.
		tomlString(dirs.containerd+`\root\opt`), tempSetting)

	r.Files = append(r.Files, File{Path: containerdConfigPath, Content: config})
	r.Services = append(r.Services, Service{
		Name:        containerdService,
		Program:     dir + `\containerd.exe`,
		Args:        []string{"--config", containerdConfigPath},
		Env:         env,
		ConfigFiles: []string{containerdConfigPath},
		LogPath:     logPath(containerdService),
		CRIPipe:     criPipe,
	})
	return nil
}

// tomlString quotes s. The configs are written by hand because containerd reads mirrors in the order of the file.
func tomlString(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
