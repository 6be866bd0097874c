package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/internal/text"
)

// hostKeyTypes is in order of preference.
var hostKeyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}

var (
	errWrongHostKey = errors.New("wrong host key")
	errNoMoreKeys   = errors.New("no more keys")
	errOnlyAsking   = errors.New("only asking")
)

// try logs in at one address. A server shows one key per connection, so a fingerprint may take one for each type.
func (d Dialer) try(ctx context.Context, target Target, ip netip.Addr) attempt {
	types := slices.Clone(hostKeyTypes)
	if i := slices.Index(types, target.Pin.Type()); i > 0 {
		// The others stay, to learn what a host that has lost this type offers instead.
		types = slices.Insert(slices.Delete(types, i, i+1), 0, target.Pin.Type())
	}
	first := d.logIn(ctx, target, ip, types)
	for last := first; target.Pin.Type() == "" && reason.Of(last.err, "") == reason.HostKeyChanged; {
		seen := slices.Index(types, last.HostKey.Type())
		if types = types[seen+1:]; seen < 0 || len(types) == 0 {
			break
		}
		last = d.logIn(ctx, target, ip, types)
		if _, noneLeft := errors.AsType[*ssh.AlgorithmNegotiationError](last.err); !noneLeft && reason.Of(last.err, "") != reason.HostKeyChanged {
			return last
		}
	}
	return first
}

func algorithms(types []string) (all []string) {
	for _, t := range types {
		if t == ssh.KeyAlgoRSA { // As an algorithm, this name means SHA-1.
			all = append(all, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			all = append(all, t)
		}
	}
	return all
}

func (d Dialer) logIn(ctx context.Context, target Target, ip netip.Addr, types []string) attempt {
	peer := target.peer(ip)
	w, err := d.connect(ctx, target, ip)
	if err != nil {
		return attempt{err: err}
	}
	w.answered = target.Answered
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { w.fail(os.ErrDeadlineExceeded) })

	l := &login{target: target}
	client, channels, requests, err := ssh.NewClientConn(w, peer, &ssh.ClientConfig{
		User:              target.User,
		HostKeyAlgorithms: algorithms(types),
		HostKeyCallback:   l.checkHostKey,
		AuthCallback:      l.nextMethod,
	})
	keep()
	var a attempt
	if a.HostKey = l.offered(); a.HostKey != nil {
		a.IP = ip
	}
	if err != nil {
		a.err = l.explain(err, w, peer)
		return a
	}
	a.conn = &Conn{client: ssh.NewClient(client, channels, requests), wire: w, peer: peer, loginKey: l.trying, authorized: l.authorized}
	return a
}

// login follows one handshake, so that a failure is named by where it happened and not by its text.
type login struct {
	target     Target
	asked      int
	authorized []ssh.PublicKey
	tried      int
	trying     ssh.PublicKey

	mu      sync.Mutex // the key exchange has a goroutine of its own
	hostKey ssh.PublicKey
}

func (l *login) offered() ssh.PublicKey {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hostKey
}

// checkHostKey also runs when a long connection renews its keys, and the host's must not change then.
func (l *login) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hostKey == nil {
		l.hostKey = key
	}
	if !l.target.Pin.Matches(key) || !sshkey.PinOf(l.hostKey).Matches(key) {
		return errWrongHostKey
	}
	return nil
}

// nextMethod offers one key at a time, to know which one got in.
func (l *login) nextMethod(*ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if l.asked < len(l.target.Ask) {
		l.asked++
		return ssh.PublicKeys(question{l, l.target.Ask[l.asked-1]}), nil
	}
	// sshd hangs up after six refusals, so no key is offered a second time in vain.
	for l.tried < len(l.target.Keys) && l.wasRefused(l.target.Keys[l.tried].PublicKey()) {
		l.tried++
	}
	if l.tried == len(l.target.Keys) {
		return nil, errNoMoreKeys
	}
	key := l.target.Keys[l.tried]
	l.tried, l.trying = l.tried+1, key.PublicKey()
	return ssh.PublicKeys(key), nil
}

func (l *login) wasRefused(key ssh.PublicKey) bool {
	is := sshkey.PinOf(key).Matches
	return slices.ContainsFunc(l.target.Ask, is) && !slices.ContainsFunc(l.authorized, is)
}

func (l *login) explain(err error, w *wire, peer string) error {
	offered, broken := l.offered(), w.failure()
	negotiation, _ := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case offered != nil && !l.target.Pin.Matches(offered):
		return reason.HostKeyChanged.Errorf("%s has the host key %s, not the pinned %s", peer, ssh.FingerprintSHA256(offered), l.target.Pin.Fingerprint())
	case reason.Of(broken, "") != "": // The jump host's fault.
		return broken
	case negotiation != nil:
		return reason.ConnectionLost.Errorf("%s: %w", peer, noCommonAlgorithm{negotiation})
	case errors.Is(broken, os.ErrDeadlineExceeded) && l.trying != nil:
		return reason.LoginReset.Errorf("%s did not finish logging %s in within %s", peer, l.target.User, w.timeout)
	case errors.Is(broken, os.ErrDeadlineExceeded):
		return reason.Unreachable.Errorf("%s accepted the connection but did not finish the SSH handshake within %s", peer, w.timeout)
	case errors.Is(err, errNoMoreKeys) && broken == nil:
		return reason.KeyRefused.Errorf("%s refused the key %s for the user %s", peer, fingerprints(l.target.Keys), l.target.User)
	case l.trying != nil || l.asked > 0:
		return reason.LoginReset.Errorf("%s closed the connection while logging %s in", peer, l.target.User)
	case broken != nil:
		return closedEarly(peer)
	}
	return reason.ConnectionLost.Errorf("the SSH handshake with %s failed: %s", peer, text.Line(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), 200))
}

func fingerprints(keys []ssh.Signer) string {
	var all []string
	for _, key := range keys {
		all = append(all, sshkey.PinOf(key.PublicKey()).Fingerprint())
	}
	return strings.Join(all, " and ")
}

// noCommonAlgorithm leaves out the long lists that both sides offered.
type noCommonAlgorithm struct {
	cause *ssh.AlgorithmNegotiationError
}

func (e noCommonAlgorithm) Error() string {
	return "its SSH server offers no " + e.cause.What + " algorithm that Casement accepts"
}
func (e noCommonAlgorithm) Unwrap() error { return e.cause }

// question is a signer that never signs. A client is asked to sign only once the server has said that it would accept the key.
type question struct {
	*login
	key ssh.PublicKey
}

func (q question) PublicKey() ssh.PublicKey { return q.key }

func (q question) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	q.authorized = append(q.authorized, q.key)
	return nil, errOnlyAsking
}

func (q question) SignWithAlgorithm(rand io.Reader, data []byte, _ string) (*ssh.Signature, error) {
	return q.Sign(rand, data)
}
