package configurator

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/sshkey"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func (j *job) mayRotate() bool {
	return j.assignment.GetRotateKey() && (j.verb == probe || j.verb == stage || j.verb == activate)
}

// confirmed reports whether the host has said that it is the one that the job is for.
func (j *job) confirmed() bool {
	want, have := j.request.GetTarget(), j.outcome.GetFacts().GetStored()
	return want.GetHostId() != "" && want.GetHostId() == have.GetHostId() && want.GetClusterId() == have.GetClusterId()
}

// rotateKey retires the older keys after a verb has succeeded. Which of them the host still accepts
// was asked during the login, so a rotation resumes from any point, and a finished one costs no command.
func (j *job) rotateKey(ctx context.Context) error {
	if !j.mayRotate() || !j.confirmed() {
		return nil
	}
	if len(j.conn.Authorized()) == 0 {
		j.outcome.FormerKeysRetired = true
		return nil
	}
	err := j.retireKeys(ctx, j.conn.Authorized())
	j.metrics.rotated(err)
	switch {
	case err == nil:
		j.outcome.FormerKeysRetired = true
		j.work.Log.Info("rotated the SSH key", "key", j.outcome.GetLoginKey())
	case j.verb == probe && reason.Of(err, "").BlamesJumpHost():
		return err
	case j.verb == probe:
		return reason.KeyRotationFailed.Errorf("%w", err)
	default:
		j.work.Log.Warn("the SSH key is not rotated; the next probe tries again", "error", err)
	}
	return nil
}

func (j *job) retireKeys(ctx context.Context, older []ssh.PublicKey) error {
	current, inUse := j.keys.current.PublicKey(), j.conn.LoginKey()
	if !sameKey(inUse, current) {
		if err := j.changeKeys(&casementv1.KeyChange{Add: sshkey.Authorized(current), Beside: sshkey.Authorized(inUse)}); err != nil {
			return fmt.Errorf("cannot add the new key: %w", err)
		}
		if _, err := j.logInAgain(ctx, nil); err != nil {
			return fmt.Errorf("the new key was added but does not work, so the previous one stays: %w", err)
		}
		j.recordLogin(current)
	}
	for _, key := range older {
		if err := j.changeKeys(&casementv1.KeyChange{Remove: sshkey.Authorized(key)}); err != nil {
			return fmt.Errorf("cannot remove the previous key: %w", err)
		}
	}
	// sshd may read a file that the agent does not know of.
	left, err := j.logInAgain(ctx, older)
	if err != nil {
		return fmt.Errorf("cannot check that the previous key is gone: %w", err)
	}
	if len(left) > 0 {
		return fmt.Errorf("%s still accepts the previous key %s after it was removed", j.conn, ssh.FingerprintSHA256(left[0]))
	}
	return nil
}

func (j *job) changeKeys(change *casementv1.KeyChange) error {
	answer, err := j.inbox.Run(changeKeys, &casementv1.AgentRequest{Target: j.request.GetTarget(), Keys: change}, commandLimits[changeKeys])
	return cmp.Or(err, failureOf(answer.Result))
}

// logInAgain proves the current key on a new connection to the same machine, and asks about other keys if given any.
func (j *job) logInAgain(ctx context.Context, ask []ssh.PublicKey) (authorized []ssh.PublicKey, err error) {
	target := j.target
	if j.contact.IP.IsValid() {
		target.Address = j.contact.IP.String()
	}
	target.Pin, target.Keys, target.Ask = sshkey.PinOf(j.contact.HostKey), []ssh.Signer{j.keys.current.Signer}, ask
	conn, _, err := j.dialer.Dial(ctx, target)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Authorized(), nil
}
