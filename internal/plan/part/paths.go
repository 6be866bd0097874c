package part

// Paths and names that every part of a plan may rely on. They stay on C: whatever the data root.
const (
	Home      = `C:\ProgramData\Casement`
	ConfigDir = Home + `\config`
	CAPath    = ConfigDir + `\cluster-ca.crt`
	LogDir    = `C:\var\log`

	KubeletService = "kubelet"
	// KubeletHome holds the kubelet's credentials, so the node keeps its identity when the data root moves.
	KubeletHome    = `C:\var\lib\kubelet`
	KubeconfigPath = KubeletHome + `\kubeconfig`
)

// LogPath is where a binary's output goes.
func LogPath(binary string) string { return LogDir + `\` + binary + `\` + binary + ".log" }
