package jobs

import (
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// addAccess names the keys and the jump host.
func addAccess(a *casementv1.HostAssignment, h *v1alpha1.WindowsHost, ssh v1alpha1.SSH) {
	a.Key = ssh.KeyField()
	a.FormerKeys = slices.DeleteFunc(slices.Clone(h.SSHKeys()), func(field string) bool { return field == a.GetKey() })
	// Only a recorded operation may move a host to another key, since the status must learn of it.
	a.RotateKey = a.GetRotateKey() && len(a.GetFormerKeys()) == 0
	// On AWS, WMCO's user data puts the default key in place of all others at every boot.
	isNamed := a.GetKey() == v1alpha1.PrivateKeyField || slices.Contains(a.GetFormerKeys(), v1alpha1.PrivateKeyField)
	if h.Annotations[v1alpha1.AnnotationMachineKey] != "" && !isNamed {
		a.FormerKeys = append(a.FormerKeys, v1alpha1.PrivateKeyField)
	}
	if jump := ssh.JumpHost; jump != nil {
		a.JumpHost = &casementv1.JumpHost{
			Address: jump.Address, Port: uint32(jump.PortOrDefault()), User: jump.User, HostKey: jump.HostKey, Key: ssh.JumpKeyField(),
		}
	}
}

// allowKeyMove lets a host be given a key once its status lists it, so that no lost outcome can hide which key the host has.
func allowKeyMove(a *casementv1.HostAssignment, h *v1alpha1.WindowsHost) {
	a.RotateKey = a.GetRequest().GetTarget() != nil && slices.Contains(h.SSHKeys(), a.GetKey())
}
