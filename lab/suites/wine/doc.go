// Package wine runs the shipped agent, the real kubelet.exe and the real containerd.exe under Wine.
// Its tests need the build tag wine: make test-windows.
package wine
