package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	cloudKubeconfigPath = configDir + `\cloud-node-manager.kubeconfig`
	cloudTokenPath      = configDir + `\cloud-node-manager.token`

	// tokenSeparator ends the part of a live hash that all of a pool's hosts share. The rest describes the host's token.
	tokenSeparator = "#"
)

// The user comes last, so that its credential can be appended.
const cloudKubeconfigForm = `apiVersion: v1
kind: Config
clusters:
- name: cluster
  cluster:
    certificate-authority: %q
    server: %q
contexts:
- name: cloud-node-manager
  context:
    cluster: cluster
    user: cloud-node-manager
current-context: cloud-node-manager
users:
- name: cloud-node-manager
`

// CloudToken is one host's credential for Azure's cloud-node-manager.
type CloudToken struct {
	Value string
	// NodeUID is the Node that the token is bound to.
	NodeUID string
	RenewAt time.Time
}

// cloudFiles leaves cloud-node-manager anonymous, since a token can be bound only to a Node that exists.
// The binary waits in that state, whereas it exits on a token that is missing or invalid.
func cloudFiles(cluster Cluster) []File {
	if cluster.OpenShift == nil || cluster.OpenShift.Platform != PlatformAzure {
		return nil
	}
	return []File{{Path: cloudKubeconfigPath, Content: fmt.Sprintf(cloudKubeconfigForm, caPath, cluster.APIServer)}}
}

// NeedsCloudToken reports whether each host that has a Node must be given a CloudToken.
func (l *Live) NeedsCloudToken() bool {
	return slices.ContainsFunc(l.Files, func(f File) bool { return f.Path == cloudKubeconfigPath })
}

// TakesCloudToken is NeedsCloudToken for a live part as a plan carries it.
func TakesCloudToken(live *casementv1.Live) bool {
	return slices.ContainsFunc(live.GetFiles(), func(f *casementv1.File) bool { return f.GetPath() == cloudKubeconfigPath })
}

// Matches reports whether the live hash that a host reports is this live part's, whichever token the host has.
func (l *Live) Matches(reported, nodeIP string) bool {
	shared, _, _ := strings.Cut(reported, tokenSeparator)
	return shared == l.Hash(nodeIP)
}

// AddTo puts the token in a host's live part. The first one changes the kubeconfig, which restarts the binary.
// A renewal changes only the token's file, which the binary reads again by itself.
func (t CloudToken) AddTo(live *casementv1.Live) {
	for _, file := range live.GetFiles() {
		if file.GetPath() == cloudKubeconfigPath {
			file.Content = fmt.Appendf(file.Content, "  user:\n    tokenFile: %q\n", cloudTokenPath)
		}
	}
	live.Files = append(live.Files, &casementv1.File{Path: cloudTokenPath, Content: []byte(t.Value), Secret: true})
	live.Hash += fmt.Sprintf("%s%s@%d", tokenSeparator, t.NodeUID, t.RenewAt.Unix())
}

// CloudTokenRenewal returns when a host that reports this live hash is due a new token.
// That is the zero time if it has none for this Node.
func CloudTokenRenewal(reported, nodeUID string) time.Time {
	_, renewAt, _ := strings.Cut(reported, tokenSeparator+nodeUID+"@")
	seconds, err := strconv.ParseInt(renewAt, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}
