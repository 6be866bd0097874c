package local

import "strings"

// MaxCredentialFile limits what is read of a kubeconfig, a certificate or a key file.
const MaxCredentialFile = 1 << 20

// MaxMessage limits the text that the agent reports.
const MaxMessage = 4 << 10

// Text makes the host's words fit a protobuf string, which must be UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s[:min(len(s), MaxMessage)], "\uFFFD") }
