package admin

import (
	"context"
	"crypto/x509"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/internal/text"
)

const maxUserName = 100

// callerName is the token's account and, as far as it is known, the person who borrowed it.
// What is verified comes first, so that nothing a caller says can pass for it.
func (s *server) callerName(ctx context.Context) string {
	account, _ := ctx.Value(accountKey{}).(string)
	if name := s.certifiedName(ctx); name != "" {
		return text.Line(name, maxUserName) + " as " + account
	}
	if name := text.Line(header(ctx, operate.UserHeader), maxUserName); name != "" && name != account {
		return account + " (unverified: " + name + ")"
	}
	return account
}

// certifiedName is the user in the connection's client certificate, if the API server would accept that certificate.
func (s *server) certifiedName(ctx context.Context) string {
	from, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	connection, _ := from.AuthInfo.(credentials.TLSInfo)
	chain := connection.State.PeerCertificates
	if len(chain) == 0 {
		return ""
	}
	var authentication corev1.ConfigMap
	if s.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "extension-apiserver-authentication"}, &authentication) != nil {
		return ""
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	options.Roots.AppendCertsFromPEM([]byte(authentication.Data["client-ca-file"]))
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return ""
	}
	return chain[0].Subject.CommonName
}
