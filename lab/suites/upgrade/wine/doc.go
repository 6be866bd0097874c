// Package wine tests the upgrade from the last release with that release's casement-agent.exe and a real kubelet.
package wine
