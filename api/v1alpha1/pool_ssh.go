package v1alpha1

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// SSH says how the configurators reach a pool's hosts.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.key) || self.key.matches('^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$') && !self.key.startsWith('previous-')`,message=`key must name a field of the Secret cloud-private-key, such as dmz.pem, that does not start with previous-`
type SSH struct {
	// Key is the field of the Secret cloud-private-key that holds the hosts' key. The default is private-key.pem.
	// During a rotation, the field of the same name after "previous-" holds the key that is being retired.
	// +kubebuilder:validation:MaxLength=200
	Key string `json:"key,omitempty"`
	// JumpHost carries every connection to the hosts, and resolves their names.
	JumpHost *JumpHost `json:"jumpHost,omitempty"`
}

// JumpHost is an SSH server that forwards TCP connections, as for OpenSSH's ProxyJump.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.key) || self.key.matches('^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$') && !self.key.startsWith('previous-')`,message=`key must name a field of the Secret cloud-private-key, such as jump.pem, that does not start with previous-`
// +kubebuilder:validation:XValidation:rule=`!has(self.hostKey) || !self.hostKey.contains('PRIVATE KEY')`,message=`hostKey is a private key; give the jump host's public key or its fingerprint`
type JumpHost struct {
	// Address is a DNS name or an IP address.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`isIP(self) || self.matches('^[a-zA-Z0-9][-._a-zA-Z0-9]*$') && !self.matches('^[0-9.]+$')`,message=`must be a DNS name or an IP address alone, such as jump.example.com; the user and the port have fields of their own`
	Address string `json:"address"`
	// Port defaults to 22.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// User needs no shell, only the right to forward connections.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[^[:space:][:cntrl:]:<]([^[:cntrl:]:]*[^[:space:][:cntrl:]:])?$')`,message=`must be an account's name alone, such as casement`
	User string `json:"user"`
	// HostKey is the jump host's public key, in authorized_keys or known_hosts form, or its SHA256: fingerprint.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=3000
	HostKey string `json:"hostKey"`
	// Key is the field of the Secret cloud-private-key that logs in to the jump host. It defaults to the hosts' key.
	// +kubebuilder:validation:MaxLength=200
	Key string `json:"key,omitempty"`
}

const previousPrefix = "previous-"

var keyField = regexp.MustCompile(`^[-_a-zA-Z0-9][-._a-zA-Z0-9]{0,199}$`)

// IsKeyField reports whether a pool may name this field of the key Secret. Such a name is also a plain file name.
func IsKeyField(name string) bool { return keyField.MatchString(name) && !IsPreviousKey(name) }

// PreviousKey is the field that holds a field's earlier key during a rotation.
func PreviousKey(field string) string { return previousPrefix + field }

// IsPreviousKey reports whether a field is one that PreviousKey names.
func IsPreviousKey(field string) bool { return strings.HasPrefix(field, previousPrefix) }

// KeyField is key or its default.
func (s SSH) KeyField() string { return cmp.Or(s.Key, PrivateKeyField) }

// JumpKeyField is jumpHost.key or its default. There must be a jump host.
func (s SSH) JumpKeyField() string { return cmp.Or(s.JumpHost.Key, s.KeyField()) }

// KeyFields lists the fields of the key Secret that the pool needs.
func (s SSH) KeyFields() []string {
	if s.JumpHost == nil {
		return []string{s.KeyField()}
	}
	return slices.Compact([]string{s.KeyField(), s.JumpKeyField()})
}

// PortOrDefault is port or its default.
func (j *JumpHost) PortOrDefault() int32 { return cmp.Or(j.Port, 22) }

// Destination is user@address:port.
func (j *JumpHost) Destination() string {
	return j.User + "@" + net.JoinHostPort(j.Address, strconv.Itoa(int(j.PortOrDefault())))
}

// SSHKeys lists the fields of the key Secret whose keys the host is known to accept, or may have been given.
func (h *WindowsHost) SSHKeys() []string {
	// A Machine boots with the default key, whatever its pool.
	if len(h.Status.SSHKeys) == 0 && (h.Status.HostID != "" || h.Annotations[AnnotationMachineKey] != "") {
		return []string{PrivateKeyField}
	}
	return h.Status.SSHKeys
}
