// Package upgrade tests that today's Casement takes over from the last release, in whichever state that left its hosts.
// Run it with make test-upgrade.
package upgrade
