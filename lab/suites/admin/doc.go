// Package admin tests the admin API and the CLI against a lab, with the real grpcurl, kubectl and casement binaries.
package admin
