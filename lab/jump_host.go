package lab

import (
	"context"
	"net/netip"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/lab/dns"
	"github.com/casement-project/casement/lab/jumphost"
	"github.com/casement-project/casement/lab/link"
)

const jumpUser = "jump"

// JumpHost is a jump host for simulated hosts. It lasts until the lab stops.
type JumpHost struct {
	*jumphost.Server
	// Link is the path to its SSH port.
	Link *link.Link

	lab     *Lab
	address string
	names   *dns.Server
}

// AddJumpHost starts a jump host that accepts the lab's key, and knows no names yet.
func (l *Lab) AddJumpHost() (*JumpHost, error) {
	j := &JumpHost{lab: l, address: l.NewAddress()}
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	hostKey, err := ssh.ParsePrivateKey(key.Private)
	if err != nil {
		return nil, err
	}
	if j.names, err = dns.Listen(j.address + ":0"); err != nil {
		return nil, err
	}
	l.onStop(j.names.Close)
	ip := netip.MustParseAddr(j.address)
	j.Server = &jumphost.Server{Resolver: j.names.Resolver(), Network: netip.PrefixFrom(ip, 16)}
	j.Change(func(s *jumphost.Settings) {
		s.HostKey, s.User, s.AuthorizedKeys = hostKey, jumpUser, []ssh.PublicKey{l.Key.Public}
	})
	j.Link = link.New(link.Config{Address: netip.AddrPortFrom(ip, SSHPort), Dial: j.Dial})
	l.onStop(func() { _ = j.Link.Set(link.Refusing) })
	return j, j.Link.Set(link.Up)
}

// Spec is what a pool needs to use the jump host.
func (j *JumpHost) Spec() *v1alpha1.JumpHost {
	return &v1alpha1.JumpHost{Address: j.address, Port: SSHPort, User: jumpUser, HostKey: sshkey.Authorized(j.Settings().HostKey.PublicKey())}
}

// Hide moves hosts' names from the lab's DNS to the jump host's, so that an entry by name works only through it.
func (j *JumpHost) Hide(hosts ...*Host) {
	for _, h := range hosts {
		j.names.Set(h.DNSName, h.Address)
		j.lab.DNS.Set(h.DNSName)
	}
}

// EditKeys edits the fields of the key Secret.
func (l *Lab) EditKeys(ctx context.Context, edit func(fields map[string][]byte)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var secret corev1.Secret
		if err := l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: v1alpha1.KeySecret}, &secret); err != nil {
			return err
		}
		edit(secret.Data)
		return l.Client.Update(ctx, &secret)
	})
}
